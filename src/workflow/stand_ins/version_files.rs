//! Reading a tool's version from a file of the project's.

use std::path::Path;

use serde_json::Value;

use super::errand::{Inputs, Stop};
use crate::config::json;
use crate::workflow::toolchains::Wanted;
use crate::workflow::toolchains::tools::Tool;

/// The versions in `NAME-version`, or else in the file that `NAME-version-file` names, or else in the
/// first of the `usual` files that is there.
pub fn wanted(
    tool: &'static Tool,
    inputs: &Inputs,
    dir: &Path,
    usual: &[&str],
) -> Result<Vec<Wanted>, Stop> {
    let (input, files) = (format!("{}-version", tool.name), format!("{}-version-file", tool.name));
    let versions = match (inputs.get(&input), inputs.get(&files)) {
        (Some(given), _) => {
            given.lines().map(|it| it.trim().to_owned()).filter(|it| !it.is_empty()).collect()
        }
        (None, Some(file)) => required_in(tool, dir, file)?,
        (None, None) => usual
            .iter()
            .map(|file| in_file(tool, &dir.join(file)))
            .find(|all| !all.is_empty())
            .unwrap_or_default(),
    };
    Ok(versions.into_iter().map(|version| Wanted { tool, version }).collect())
}

/// The same for an action that takes the newest version if none is named.
pub fn wanted_or_latest(
    tool: &'static Tool,
    inputs: &Inputs,
    dir: &Path,
    usual: &[&str],
) -> Result<Vec<Wanted>, Stop> {
    let named = wanted(tool, inputs, dir, usual)?;
    Ok(if named.is_empty() { vec![Wanted { tool, version: "latest".to_owned() }] } else { named })
}

pub fn required_in(tool: &Tool, dir: &Path, file: &str) -> Result<Vec<String>, Stop> {
    let versions = in_file(tool, &dir.join(file));
    if versions.is_empty() {
        Err(Stop::failure(format!("{file} is missing, or names no version of {}", tool.name)))
    } else {
        Ok(versions)
    }
}

pub fn in_file(tool: &Tool, path: &Path) -> Vec<String> {
    let (name, source) = (tool.name, json::read(path, "").ok().flatten().unwrap_or_default());
    let lines = || {
        source
            .lines()
            .map(|it| it.split('#').next().unwrap_or_default().trim())
            .filter(|it| !it.is_empty())
    };
    let after = |words: &[&str]| {
        let rest = |word: &&str| {
            lines().find_map(|line| line.split_once([' ', '\t']).filter(|(first, _)| first == word))
        };
        words
            .iter()
            .find_map(rest)
            .and_then(|(_, rest)| Some(rest.split_whitespace().next()?.to_owned()))
    };
    let first_of = |tree: Value, places: &[String]| {
        places.iter().find_map(|it| tree.pointer(it)?.as_str().map(String::from))
    };
    let found = match path.file_name().and_then(|it| it.to_str()).unwrap_or_default() {
        "go.mod" | "go.work" => after(&["toolchain", "go"]),
        ".tool-versions" => after(&[name, &format!("{name}js"), &format!("{name}lang")]),
        file if file.to_lowercase().ends_with(".json") => {
            let tree: Value = serde_json::from_str(&source).unwrap_or_default();
            let manager = tree["packageManager"]
                .as_str()
                .and_then(|it| it.strip_prefix(&format!("{name}@")))
                .map(String::from);
            let places =
                ["/volta", "/engines", "/config/platform"].map(|above| format!("{above}/{name}"));
            manager.or_else(|| first_of(tree, &places).filter(|_| name != "pnpm"))
        }
        file if file.to_lowercase().ends_with(".toml") => {
            let own: &[&str] = match name {
                "python" => &["/project/requires-python", "/tool/poetry/dependencies/python"],
                "uv" => &["/tool/uv/required-version", "/required-version"],
                _ => &[],
            };
            let places: Vec<String> =
                own.iter().map(|it| (*it).to_owned()).chain([format!("/tools/{name}")]).collect();
            first_of(toml::from_str(&source).unwrap_or_default(), &places)
        }
        _ => return lines().map(String::from).collect(),
    };
    found.into_iter().collect()
}
