//! A throwaway home folder for a workflow's job, in which downloads stay warm and mirrors still apply.

use std::fmt::Write as _;
use std::path::{Path, PathBuf};

use anyhow::Result;
use fs_err as fs;

use crate::config::Repo;
use crate::git::{self, Git};
use crate::github;
use crate::sys::{Environment, files};

/// Variables that say where a part of the home folder really is.
const MOVED: [(&str, &str); 6] = [
    ("XDG_CACHE_HOME", ".cache"),
    ("XDG_CONFIG_HOME", ".config"),
    ("XDG_DATA_HOME", ".local/share"),
    ("XDG_STATE_HOME", ".local/state"),
    ("CARGO_HOME", ".cargo"),
    ("GOPATH", "go"),
];

/// Folders of downloads, which their tools check before they use them. Each may have files beside it
/// by which its users take turns.
const CACHES: [(&str, &[&str]); 14] = [
    (".cargo/registry", &[".package-cache", ".package-cache-mutate"]),
    (".cargo/git", &[]),
    (".cache/pip", &[]),
    (".cache/uv", &[]),
    (".cache/go-build", &[]),
    (".cache/composer", &[]),
    (".cache/yarn", &[]),
    (".cache/pnpm", &[]),
    (".cache/node", &[]),
    (".cache/ms-playwright", &[]),
    (".local/share/pnpm/store", &[]),
    (".npm/_cacache", &[]),
    (".yarn/berry/cache", &[]),
    ("go/pkg/mod", &[]),
];

/// Files that may name a mirror or a proxy. A job gets copies.
const SETTINGS: [&str; 18] = [
    ".bundle/config",
    ".bunfig.toml",
    ".cargo/config",
    ".cargo/config.toml",
    ".condarc",
    ".config/composer/config.json",
    ".config/go/env",
    ".config/pip/pip.conf",
    ".config/pnpm/rc",
    ".config/uv/uv.toml",
    ".curlrc",
    ".gemrc",
    ".npmrc",
    ".pip/pip.conf",
    ".tool-versions",
    ".wgetrc",
    ".yarnrc",
    ".yarnrc.yml",
];

/// Where the managers of toolchains keep theirs, which their shims on `PATH` must still find.
const TOOLCHAINS: [(&str, &str); 6] = [
    ("RUSTUP_HOME", ".rustup"),
    ("MISE_DATA_DIR", ".local/share/mise"),
    ("MISE_CONFIG_DIR", ".config/mise"),
    ("UV_PYTHON_INSTALL_DIR", ".local/share/uv/python"),
    ("ASDF_DATA_DIR", ".asdf"),
    ("VOLTA_HOME", ".volta"),
];

/// What the homes of one run's jobs are made from.
pub struct Homes {
    /// What a job gets, less `HOME`.
    environment: Environment,
    /// By their paths in a home.
    links: Vec<(PathBuf, PathBuf)>,
    copies: Vec<(&'static str, Vec<u8>)>,
}

impl Homes {
    /// `real` is what other steps get. A cache that the user lacks, or that a wrapper may hide, is kept
    /// in `spare`. The repo's secrets are no variables here, since a workflow asks for each by name.
    pub fn new(real: &Environment, repo: Option<&Repo>, spare: &Path) -> Result<Self> {
        let mut links = Vec::new();
        for (cache, locks) in CACHES {
            let is_wrapped = repo.is_some_and(|repo| !repo.wrapper.is_empty());
            let place = in_real_home(real, cache).filter(|it| !is_wrapped && it.is_dir());
            let place = place.unwrap_or_else(|| spare.join(cache));
            if !place.is_dir() {
                fs::create_dir_all(&place)?;
            }
            links.extend(
                locks
                    .iter()
                    .map(|it| (Path::new(cache).with_file_name(it), place.with_file_name(it))),
            );
            links.push((cache.into(), place));
        }
        let copy = |name| Some((name, std::fs::read(in_real_home(real, name)?).ok()?));
        let mut copies: Vec<_> = SETTINGS.into_iter().filter_map(copy).collect();
        copies.push((".gitconfig", network_settings_of_git()?.into_bytes()));

        let mut environment = real.clone();
        let secrets = repo.iter().flat_map(|repo| repo.secrets.keys()).map(String::as_str);
        let names = MOVED
            .iter()
            .map(|(name, _)| *name)
            .chain(["GIT_CONFIG_GLOBAL"])
            .chain(github::TOKEN_VARIABLES);
        let is_meant = |name: &&str| {
            repo.is_some_and(|it| {
                it.env.0.contains_key(*name) || it.pass_env.iter().any(|it| it == name)
            })
        };
        for name in names.filter(|name| !is_meant(name)).chain(secrets) {
            environment.0.remove(std::ffi::OsStr::new(name));
        }
        for (name, folder) in TOOLCHAINS.into_iter().filter(|(name, _)| real.get(name).is_none()) {
            environment.0.extend(
                in_real_home(real, folder)
                    .filter(|it| it.is_dir())
                    .map(|it| (name.into(), it.into())),
            );
        }
        Ok(Self { environment, links, copies })
    }

    /// Makes the folder `home`, and gives the variables of a job that lives in it.
    pub fn furnish(&self, home: &Path) -> Result<Environment> {
        for (path, place) in &self.links {
            files::create_parent(&home.join(path))?;
            fs::os::unix::fs::symlink(place, home.join(path))?;
        }
        for (path, content) in &self.copies {
            files::create_parent(&home.join(path))?;
            fs::write(home.join(path), content)?;
        }
        let mut environment = self.environment.clone();
        environment.set("HOME", home);
        Ok(environment)
    }
}

fn in_real_home(real: &Environment, path: &str) -> Option<PathBuf> {
    let moved = |(name, folder): &(&str, &str)| {
        Some(Path::new(real.get(name)?).join(Path::new(path).strip_prefix(folder).ok()?))
    };
    MOVED.iter().find_map(moved).or_else(|| Some(Path::new(real.get("HOME")?).join(path)))
}

/// The user's own, less any that signs in. On GitHub a job has no name, hook or alias of theirs either.
fn network_settings_of_git() -> Result<String> {
    let ask =
        Git::at(Path::new("/")).cmd(["config", "--global", "--includes", "--null", "--get-regexp"]);
    let listing = ask.arg(r"^(url|http|protocol|safe)\.").answer()?.unwrap_or_default();
    let mut content = String::new();
    for (key, value) in listing.split('\0').filter_map(|setting| setting.split_once('\n')) {
        let Some((section, name)) = key.rsplit_once('.') else { continue };
        let (section, url) = section.split_once('.').unwrap_or((section, ""));
        if git::without_credentials(url) == url && !matches!(name, "extraheader" | "cookiefile") {
            let url =
                if url.is_empty() { String::new() } else { format!(" {}", git::config_text(url)) };
            writeln!(content, "[{section}{url}]\n\t{name} = {}", git::config_text(value))?;
        }
    }
    Ok(content)
}
