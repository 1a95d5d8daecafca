//! Which submodules a recursive clone brings.

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::Result;

use crate::git::Git;
use crate::model::Sha;

pub struct Submodule {
    name: String,
    pub path: PathBuf,
    pub sha: Sha,
}

impl Submodule {
    /// The whole name of one of its settings.
    pub fn key(&self, setting: &str) -> String {
        format!("submodule.{}.{setting}", self.name)
    }
}

/// Those in the index of `git` that `.gitmodules` lists and does not mark `update = none`.
pub fn wanted(git: &Git) -> Result<Vec<Submodule>> {
    if !git.dir().join(".gitmodules").exists() {
        return Ok(Vec::new());
    }
    let listing = git.cmd(["config", "--null", "--file", ".gitmodules", "--list"]).text()?;
    let settings: HashMap<&str, &str> =
        listing.split('\0').filter_map(|setting| setting.split_once('\n')).collect();
    let name_of = |path: &PathBuf| {
        let at_path = settings.iter().filter(|(_, value)| path.as_os_str() == **value);
        at_path.filter_map(|(key, _)| key.strip_prefix("submodule.")?.strip_suffix(".path")).max()
    };
    let mut wanted = Vec::new();
    for entry in git.tracked()?.into_iter().filter(crate::git::survey::Tracked::is_submodule) {
        let Some(name) = name_of(&entry.path) else { continue };
        let submodule =
            Submodule { name: name.to_owned(), path: entry.path, sha: entry.id.parse()? };
        if settings.get(&*submodule.key("update")) != Some(&"none") {
            wanted.push(submodule);
        }
    }
    Ok(wanted)
}
