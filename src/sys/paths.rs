//! Where things are: the user's folders, and programs on PATH.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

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

/// Adds folders to PATH, for this process and all that it starts.
///
/// Call it before any thread is started.
#[allow(unsafe_code)]
pub fn extend_path(before: &[PathBuf], after: &[PathBuf]) -> Result<()> {
    if before.is_empty() && after.is_empty() {
        return Ok(());
    }
    let inherited = env::var_os("PATH").unwrap_or_else(|| "/usr/bin:/bin".into());
    let folders =
        before.iter().cloned().chain(env::split_paths(&inherited)).chain(after.iter().cloned());
    let path = env::join_paths(folders).context("a folder in `path` cannot go on PATH")?;
    // SAFETY: no other thread exists yet that could read the environment.
    unsafe { env::set_var("PATH", path) };
    Ok(())
}
