//! Copying files and links as they are.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use fs_err as fs;
use walkdir::WalkDir;

use super::files;

/// Copies a file with its mode and its date less `older_by`, or a link as a link. It replaces what
/// is at `to`, and passes over anything else, such as a socket.
pub fn entry(from: &Path, to: &Path, older_by: Duration) -> Result<()> {
    let found = fs::symlink_metadata(from)?;
    files::create_parent(to)?;
    files::remove_tree(to)?;
    if found.is_symlink() {
        fs::os::unix::fs::symlink(fs::read_link(from)?, to)?;
    } else if found.is_file() {
        fs::copy(from, to)?;
        fs::File::open(to)?.file().set_modified(found.modified()? - older_by)?;
    }
    Ok(())
}

/// Copies each file and link below `from` to the same place below `to`.
pub fn tree(from: &Path, to: &Path) -> Result<()> {
    for found in WalkDir::new(from) {
        let found = found?;
        if !found.file_type().is_dir() {
            entry(found.path(), &to.join(found.path().strip_prefix(from)?), Duration::ZERO)?;
        }
    }
    Ok(())
}

/// Writes a new file that can be run.
pub fn write_program(path: &Path, content: &str) -> Result<()> {
    files::create_parent(path)?;
    fs::write(path, content)?;
    Ok(fs::set_permissions(path, Permissions::from_mode(0o755))?)
}

/// Makes `link` lead to `target`, in place of anything that is there.
pub fn link(target: &Path, link: &Path) -> Result<()> {
    if fs::os::unix::fs::symlink(target, link).is_err() {
        files::create_parent(link)?;
        files::remove_tree(link)?;
        fs::os::unix::fs::symlink(target, link)?;
    }
    Ok(())
}
