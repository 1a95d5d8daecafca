//! File operations that survive a crash and lose nothing.

use std::ffi::OsString;
use std::fs::{DirEntry, Metadata, Permissions};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use fs_err as fs;
use walkdir::WalkDir;

use super::Cmd;
use crate::model::{Fault, Outcome};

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

/// Whether `path` is a folder, and not a link to one.
pub fn is_real_dir(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|found| found.is_dir())
}

/// What can be listed of `dir`. One that is missing or closed to us is empty.
pub fn entries(dir: &Path) -> impl Iterator<Item = DirEntry> + use<> {
    dir.read_dir().into_iter().flatten().flatten()
}

/// The paths of its [`entries`].
pub fn paths_in(dir: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    entries(dir).map(|entry| entry.path())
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

/// Removes whatever of ours is at `path`, even if a check left parts of it read-only.
pub fn remove_tree(path: &Path) -> Result<()> {
    let Some(found) = if_present(path.symlink_metadata())? else { return Ok(()) };
    if !found.is_dir() {
        fs::remove_file(path)?;
    } else if fs::remove_dir_all(path).is_err() {
        make_writable(path);
        fs::remove_dir_all(path)?;
    }
    Ok(())
}

/// Frees the name `path` at once, then removes what was there as far as we may. What a container
/// left under another user's name stays beside it, and is tried again next time.
pub fn discard(path: &Path) -> Result<()> {
    let name = format!(".{}.discarded", path.file_name().unwrap_or_default().display());
    let bin = path.with_file_name(name);
    if let Some(found) = if_present(path.symlink_metadata())? {
        if found.is_dir() {
            open_up(path, &found)?;
        }
        fs::create_dir_all(&bin)?;
        fs::rename(path, free_name(&bin.join("old")))?;
    }
    let _ = remove_tree(&bin);
    Ok(())
}

/// Whether `path` is what [`discard`] could not remove.
pub fn is_discarded(path: &Path) -> bool {
    path.extension() == Some("discarded".as_ref())
}

/// Gives the owner full rights on `dir` and each folder in it, as far as they are ours to give.
pub fn make_writable(dir: &Path) {
    if let Ok(found) = dir.symlink_metadata()
        && found.is_dir()
    {
        let _ = open_up(dir, &found);
        for entry in entries(dir).filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()))
        {
            make_writable(&entry.path());
        }
    }
}

/// Lets the owner list, change and move the folder.
pub fn open_up(dir: &Path, found: &Metadata) -> io::Result<()> {
    match found.permissions().mode() {
        mode if mode & 0o700 == 0o700 => Ok(()),
        mode => fs::set_permissions(dir, Permissions::from_mode(mode | 0o700)),
    }
}

/// Gives each file below `from` a second name below `to`, if that is free. Links and the like are left out.
pub fn link_tree(from: &Path, to: &Path) -> Result<()> {
    for entry in WalkDir::new(from).follow_root_links(false) {
        let entry = entry?;
        let copy = to.join(entry.path().strip_prefix(from)?);
        if entry.file_type().is_dir() {
            fs::create_dir_all(copy)?;
        } else if entry.file_type().is_file() && !is_taken(&copy) {
            fs::hard_link(entry.path(), copy)?;
        }
    }
    Ok(())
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

/// Whether `has` holds for any piece of `source`. Each piece repeats the last `overlap` bytes of the one before.
pub fn any_piece(
    mut source: impl Read,
    overlap: usize,
    has: impl Fn(&[u8]) -> bool,
) -> io::Result<bool> {
    const PIECE: u64 = 256 << 10;
    let mut window = Vec::new();
    while source.by_ref().take(PIECE).read_to_end(&mut window)? > 0 {
        if has(&window) {
            return Ok(true);
        }
        window.drain(..window.len().saturating_sub(overlap));
    }
    Ok(false)
}

/// The outcome for one of our own errors.
pub fn machine_fault(error: &anyhow::Error) -> Outcome {
    let fault = if is_out_of_room(error) { Fault::DiskFull } else { Fault::Machine };
    Outcome::Fault { fault, cause: crate::error::explain(error) }
}

/// Whether one of our own writes failed for lack of room.
pub fn is_out_of_room(error: &anyhow::Error) -> bool {
    let mut kinds =
        error.chain().filter_map(|cause| Some(cause.downcast_ref::<io::Error>()?.kind()));
    kinds.any(|kind| matches!(kind, ErrorKind::StorageFull | ErrorKind::QuotaExceeded))
}
