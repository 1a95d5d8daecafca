//! File operations that survive a crash and lose nothing.

use std::ffi::OsString;
use std::fs::Permissions;
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use fs_err as fs;

use super::Cmd;

/// Whether a write must be on the disk before the caller goes on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Durability {
    Synced,
    Cached,
}

/// Turns "no such file" into `None`.
pub fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(None)
        }
        other => other.map(Some),
    }
}

/// Whether anything is at `path`, a dangling link included.
pub fn is_taken(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

/// Makes `dir` if need be, and closes it to other users.
pub fn create_private_dir(dir: &Path) -> Result<()> {
    let made = std::fs::DirBuilder::new().recursive(true).mode(0o700).create(dir);
    made.with_context(|| format!("could not make {}", dir.display()))?;
    if fs::metadata(dir)?.permissions().mode() & 0o077 != 0 {
        fs::set_permissions(dir, Permissions::from_mode(0o700))?;
    }
    Ok(())
}

/// Readers see the old content or the new, never a part. The file keeps its permissions.
pub fn write_atomic(path: &Path, content: &[u8], durability: Durability) -> io::Result<()> {
    let draft = draft_of(path);
    let write = || {
        let mut file = fs::File::create(&draft)?;
        if let Ok(old) = path.metadata() {
            file.set_permissions(old.permissions())?;
        }
        file.write_all(content)?;
        if durability == Durability::Synced {
            file.sync_all()?;
        }
        fs::rename(&draft, path)
    };
    write().inspect_err(|_| drop(std::fs::remove_file(&draft)))?;
    match path.parent() {
        Some(parent) if durability == Durability::Synced => fs::File::open(parent)?.sync_all(),
        _ => Ok(()),
    }
}

/// Rewrites one of the user's own files, through any link that a dotfile manager put there.
pub fn rewrite_users_file(path: &Path, content: &[u8]) -> io::Result<()> {
    let real = if_present(fs::canonicalize(path))?.unwrap_or_else(|| path.to_owned());
    create_parent(&real)?;
    write_atomic(&real, content, Durability::Synced)
}

/// Points the symlink `link` at `target`, with no moment at which it is missing.
pub fn repoint(link: &Path, target: &Path) -> io::Result<()> {
    let draft = draft_of(link);
    if_present(fs::remove_file(&draft))?;
    fs::os::unix::fs::symlink(target, &draft)?;
    fs::rename(&draft, link)
}

fn draft_of(path: &Path) -> PathBuf {
    let mut name = OsString::from(".");
    name.push(path.file_name().unwrap_or_default());
    name.push(format!(".{}.tmp", std::process::id()));
    path.with_file_name(name)
}

pub fn create_parent(path: &Path) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)
}

/// `path`, or a numbered name beside it if that is taken.
pub fn free_name(path: &Path) -> PathBuf {
    let (mut free, mut number) = (path.to_owned(), 1);
    while is_taken(&free) {
        number += 1;
        free = path.with_added_extension(number.to_string());
    }
    free
}

/// Moves a file or folder to the [`free_name`] for `to`.
pub fn move_aside(from: &Path, to: &Path) -> Result<()> {
    create_parent(to)?;
    let free = free_name(to);
    match fs::rename(from, &free) {
        Err(error) if error.kind() == ErrorKind::CrossesDevices => {
            Cmd::new("mv").arg("--").arg(from).arg(free).run()
        }
        moved => Ok(moved?),
    }
}

/// Removes a folder of ours, even if a check left parts of it read-only.
pub fn remove_tree(dir: &Path) -> Result<()> {
    if if_present(fs::remove_dir_all(dir)).is_err() {
        make_writable(dir)?;
        fs::remove_dir_all(dir)?;
    }
    Ok(())
}

pub fn make_writable(dir: &Path) -> Result<()> {
    Cmd::new("chmod").args(["-R", "u+rwX"]).arg(dir).output().map(drop)
}

/// At most the last `bytes` of a file.
pub fn tail(path: &Path, bytes: u64) -> io::Result<Vec<u8>> {
    let mut file = fs::File::open(path)?;
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(bytes)))?;
    let mut end = Vec::new();
    file.take(bytes).read_to_end(&mut end)?;
    Ok(end)
}

pub fn ends_mid_line(path: &Path) -> io::Result<bool> {
    Ok(tail(path, 1)?.last().is_some_and(|&byte| byte != b'\n'))
}

/// The bytes that can still be written to the disk that holds `path`; 0 if it is out of inodes.
#[allow(clippy::useless_conversion, reason = "the counts are narrower on macOS")]
pub fn free_space(path: &Path) -> io::Result<u64> {
    let disk = nix::sys::statvfs::statvfs(path)?;
    if disk.files() > 0 && disk.files_available() == 0 {
        return Ok(0);
    }
    Ok(u64::from(disk.blocks_available()).saturating_mul(disk.fragment_size().into()))
}

/// Whether an error, ours or one that a program printed, comes down to a full disk.
pub fn tells_of_full_disk(message: &str) -> bool {
    let message = message.to_lowercase();
    ["no space left on device", "quota exceeded", "enospc"]
        .iter()
        .any(|sign| message.contains(sign))
}
