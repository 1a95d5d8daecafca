//! Doing what an artifact's action says.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use fs_err as fs;

use crate::model::ArtifactAction;
use crate::sys::{desktop, files};

pub enum Done {
    /// The desktop has it.
    Opened(PathBuf),
    /// A copy is at this path.
    Saved(PathBuf),
    /// There is no desktop, so the user needs this path.
    OnlyPath(PathBuf),
}

pub fn act_on(path: &Path, action: ArtifactAction) -> Result<Done> {
    let index = path.join("index.html");
    let shown = match action {
        _ if !desktop::is_present() => return Ok(Done::OnlyPath(path.to_owned())),
        ArtifactAction::Download if path.is_file() => return download(path).map(Done::Saved),
        ArtifactAction::Reveal if path.is_file() => path.parent().unwrap_or(path),
        ArtifactAction::Open if index.is_file() && !index.is_symlink() => &index,
        _ => path,
    };
    desktop::open(shown)?;
    Ok(Done::Opened(shown.to_owned()))
}

fn download(path: &Path) -> Result<PathBuf> {
    let folder =
        dirs::download_dir().filter(|dir| dir.is_dir()).map_or_else(std::env::current_dir, Ok)?;
    let copy =
        files::free_name(&folder.join(path.file_name().context("the artifact has no name")?));
    fs::copy(path, &copy)?;
    Ok(copy)
}
