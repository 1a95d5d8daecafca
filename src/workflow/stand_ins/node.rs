//! `actions/setup-node`, `pnpm/action-setup` and `oven-sh/setup-bun`.

use std::io::Write;
use std::path::Path;

use fs_err as fs;

use super::errand::{Errand, Inputs, Stop};
use super::version_files;
use crate::workflow::home::NPM_PREFIX;
use crate::workflow::toolchains::Wanted;
use crate::workflow::toolchains::tools::{BUN, NODE, PNPM};

const LOCK_FILES: [(&str, &str); 3] = [
    ("npm", "package-lock.json\nnpm-shrinkwrap.json\nyarn.lock"),
    ("yarn", "yarn.lock"),
    ("pnpm", "pnpm-lock.yaml"),
];

pub fn wanted(inputs: &Inputs, dir: &Path) -> Result<Vec<Wanted>, Stop> {
    version_files::wanted(&NODE, inputs, dir, &[])
}

pub fn set_up(errand: &mut Errand<'_>) -> Result<(), Stop> {
    let (inputs, places) = (errand.inputs, errand.places);
    if let Some(node) = errand.put_on_path(&wanted(inputs, &places.workspace)?)? {
        errand.output("node-version", format!("v{}", node.version));
        // So that `npm install -g npm` takes effect.
        errand.add_to_path(&places.home().join(NPM_PREFIX).join("bin"));
    }
    errand.require_lock_file(&LOCK_FILES)?;
    // For the public registry, the machine's mirror still applies.
    if let Some(url) = inputs
        .get("registry-url")
        .map(|it| it.trim_end_matches('/'))
        .filter(|it| !it.ends_with("//registry.npmjs.org"))
    {
        let scope = inputs
            .get("scope")
            .map(|it| format!("@{}:", it.trim_start_matches('@')))
            .unwrap_or_default();
        let mut settings =
            fs::File::options().create(true).append(true).open(errand.resolve("~/.npmrc")?)?;
        let address = url.split_once(':').map_or(url, |(_, rest)| rest);
        writeln!(
            settings,
            "\n{address}/:_authToken=${{NODE_AUTH_TOKEN?}}\n{scope}registry={url}/"
        )?;
    }
    errand.output("cache-hit", false);
    Ok(())
}

pub fn wanted_pnpm(inputs: &Inputs, dir: &Path) -> Result<Vec<Wanted>, Stop> {
    let file = inputs.get("package_json_file").unwrap_or("package.json");
    let pinned = version_files::in_file(&PNPM, &dir.join(file)).pop();
    if let Some((given, pinned)) = inputs.get("version").zip(pinned.as_deref())
        && inputs.major_version().is_none_or(|it| it >= 4)
        && ![pinned, pinned.split('+').next().unwrap_or_default()].contains(&given)
    {
        return Err(Stop::failure(format!("`version` is {given}, but {file} names pnpm {pinned}")));
    }
    let versions = inputs.get("version").map_or_else(
        || version_files::required_in(&PNPM, dir, file),
        |it| Ok(vec![it.to_owned()]),
    )?;
    Ok(versions.into_iter().map(|version| Wanted { tool: &PNPM, version }).collect())
}

pub fn set_up_pnpm(errand: &mut Errand<'_>) -> Result<(), Stop> {
    errand.put_on_path(&wanted_pnpm(errand.inputs, &errand.places.workspace)?)?;
    let global = errand.places.home().join(".local/share/pnpm");
    errand.set("PNPM_HOME", global.display());
    errand.add_to_path(&global);
    errand
        .script
        .extend(errand.inputs.is_on("run_install").then(|| "pnpm install --recursive".to_owned()));
    Ok(())
}

pub fn wanted_bun(inputs: &Inputs, dir: &Path) -> Result<Vec<Wanted>, Stop> {
    version_files::wanted_or_latest(&BUN, inputs, dir, &["package.json"])
}

pub fn set_up_bun(errand: &mut Errand<'_>) -> Result<(), Stop> {
    if let Some(bun) = errand.put_on_path(&wanted_bun(errand.inputs, &errand.places.workspace)?)? {
        errand.output("bun-version", bun.version);
        errand.output("bun-path", bun.program.display());
    }
    errand.add_to_path(&errand.places.home().join(".bun/bin"));
    Ok(())
}
