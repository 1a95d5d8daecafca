//! Where things are: the user's folders, and programs on PATH.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::Environment;
use crate::error::Problem;

pub fn home() -> Result<PathBuf> {
    Ok(dirs::home_dir().ok_or(Problem::refused("there is no home folder", "set HOME"))?)
}

/// An XDG base folder, with the same default on macOS as on Linux.
pub fn xdg(variable: &str, under_home: &str) -> Result<PathBuf> {
    match env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute()) {
        Some(path) => Ok(path),
        None => Ok(home()?.join(under_home)),
    }
}

/// Expands a leading `~`, and reads a relative path from `base`.
pub fn resolve(path: &Path, base: &Path) -> Result<PathBuf> {
    Ok(match path.strip_prefix("~") {
        Ok(rest) => home()?.join(rest),
        Err(_) => base.join(path),
    }
    .components()
    .collect())
}

/// `path` with the links resolved in as much of it as exists.
pub fn real(path: &Path) -> PathBuf {
    let resolve = |above: &Path| {
        Some(above.canonicalize().ok()?.iter().chain(path.strip_prefix(above).ok()?).collect())
    };
    path.ancestors().find_map(resolve).unwrap_or_else(|| path.to_owned())
}

/// Where `program` is, as a shell started in `dir` would find it.
pub fn find_program(program: &str, dir: &Path) -> Option<PathBuf> {
    Environment::inherited().find_program(program, dir)
}
