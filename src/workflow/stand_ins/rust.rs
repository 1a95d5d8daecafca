//! `dtolnay/rust-toolchain` and `Swatinem/rust-cache`.

use super::cache;
use super::errand::{Errand, Inputs, Stop};
use crate::model::Sha;
use crate::sys::copy;
use crate::text;
use crate::workflow::action::{Action, Root};
use crate::workflow::home::shims;
use crate::workflow::saved::CacheName;
use crate::workflow::search::Search;
use crate::workflow::supplies::Supplies;
use crate::workflow::toolchains::rust::RustWanted;
use crate::workflow::yaml::Node;

const PROGRAMS: [&str; 7] =
    ["rustc", "rustdoc", "rustfmt", "cargo-fmt", "cargo-clippy", "clippy-driver", "cargo-miri"];

/// Each branch of the action has another default, and most are named for it.
pub fn wanted(inputs: &Inputs, supplies: &Supplies) -> Result<RustWanted, Stop> {
    let words = |names: &[&str]| {
        names
            .iter()
            .flat_map(|name| inputs.list(name))
            .flat_map(str::split_whitespace)
            .map(String::from)
            .collect::<Vec<_>>()
    };
    let (mut components, targets) = (words(&["components"]), words(&["targets", "target"]));
    let channel = match (inputs.get("toolchain"), &*inputs.reference) {
        (Some(given), _) => given.to_owned(),
        (None, "master" | "v1") => inputs.required("toolchain")?.to_owned(),
        (None, tool @ ("clippy" | "miri")) => {
            components.extend(
                [tool].into_iter().chain((tool == "miri").then_some("rust-src")).map(String::from),
            );
            "nightly".to_owned()
        }
        (None, pinned) if pinned.parse::<Sha>().is_ok() => default_at(pinned, supplies)?,
        (None, branch) => branch.to_owned(),
    };
    let is_name = |word: &&String| {
        !word.starts_with('-')
            && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    if let Some(odd) =
        [&channel].into_iter().chain(&components).chain(&targets).find(|word| !is_name(word))
    {
        return Err(Stop::Lacking(format!("the Rust toolchain `{odd}`")));
    }
    Ok(RustWanted { channel, components, targets })
}

fn default_at(commit: &str, supplies: &Supplies) -> Result<String, Stop> {
    let repo = supplies.library.get("dtolnay/rust-toolchain", commit)?;
    let action = Action::load(&Root::Remote(repo.clone()), &repo.dir, "")?;
    let default = action
        .keys
        .get("inputs")
        .and_then(|it| it.get("toolchain")?.given("default"))
        .map(Node::text);
    default.ok_or_else(|| {
        Stop::Lacking("dtolnay/rust-toolchain by a commit with no `toolchain`".to_owned())
    })
}

pub fn set_up(errand: &mut Errand<'_>) -> Result<(), Stop> {
    let (wanted, toolchains, home) = (
        wanted(errand.inputs, errand.supplies)?,
        &errand.supplies.toolchains,
        errand.places.home(),
    );
    let found = toolchains.provide_rust(&wanted)?;
    errand.machine.note(&format!(
        "Rust {} is {} at {}",
        wanted.channel,
        found.version,
        found.dir.display()
    ))?;
    let name = format!(
        "{}-{}",
        wanted.channel.trim_end_matches(&found.host).trim_end_matches('-'),
        found.host
    );
    copy::link(&found.dir, &errand.resolve("~/.rustup/toolchains")?.join(&name))?;
    shims::set_default_toolchain(&home, Some(&name))?;
    let bin = toolchains.rustup_proxies().unwrap_or_else(|| found.dir.join("bin"));
    errand.link_programs(&format!("rust-{name}"), ("cargo", &bin.join("cargo")), &PROGRAMS)?;
    errand.output("name", wanted.channel);
    errand.output("cachekey", &text::digest([found.version, found.host])[..12]);
    Ok(())
}

/// A workspace keeps Cargo's dependencies by itself, so an entry is restored only where `target` is missing.
pub fn cache(errand: &mut Errand<'_>) -> Result<(), Stop> {
    let (inputs, workspace) = (errand.inputs, &errand.places.workspace);
    let projects = inputs
        .get("workspaces")
        .unwrap_or(".")
        .lines()
        .map(|it| it.split_once("->").unwrap_or((it, "target")));
    let targets = projects.map(|(project, target)| format!("{}/{}", project.trim(), target.trim()));
    let mut paths: Vec<String> =
        targets.filter(|_| inputs.get("cache-targets") != Some("false")).collect();
    // What the project's own packages were built into is of no use to another commit.
    let own = paths.iter().map(|target| format!("!{target}/**/incremental")).collect::<Vec<_>>();
    paths.extend(inputs.get("cache-directories").unwrap_or_default().lines().map(String::from));
    let is_wanted =
        !inputs.is_on("lookup-only") && paths.iter().any(|path| !workspace.join(path).exists());

    let job = inputs.get("shared-key").map_or_else(|| errand.github.text_at("job"), String::from);
    let start = format!(
        "{}-{}-{job}-",
        inputs.get("prefix-key").unwrap_or("v0-rust"),
        inputs.get("key").unwrap_or_default()
    );
    let manifests = ["**/Cargo.toml", "**/Cargo.lock", "rust-toolchain*", "!**/target"];
    let manifests = Search::new(manifests, workspace, workspace).map_err(Stop::failure)?.files();
    let contents = manifests
        .into_iter()
        .chain([errand.places.home().join(".rustup/settings.toml")])
        .map(|it| std::fs::read(it).unwrap_or_default());
    let name = CacheName {
        key: format!("{start}{}", &text::digest(contents)[..16]),
        paths: [paths, own].concat().join("\n"),
    };
    let is_hit = cache::look_up(errand, &name, &[&start], is_wanted)?.as_ref() == Some(&name.key);
    errand.output("cache-hit", is_hit);
    errand.caches.extend((!is_hit && inputs.get("save-if") != Some("false")).then_some(name));
    Ok(())
}
