//! LFS files, which a workspace shares with the mirror by hard links.
//!
//! git-lfs believes whatever is under an object's name, and a check can write through a link. So
//! the mirror's files have one mode and one date, and a file that has another is dropped.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::Result;
use fs_err as fs;
use walkdir::WalkDir;

use super::mirror::Mirror;
use crate::sys::files;

const OBJECTS: &str = "lfs/objects";
const READ_ONLY: u32 = 0o444;
/// A date that every kind of disk can hold, as the time since 1970.
const DATE: Duration = Duration::from_secs(1_000_000_000);

/// Gives `git_dir` those of the mirror's files that nothing has touched.
pub fn link_files(mirror: &Mirror, git_dir: &Path) -> Result<()> {
    for name in objects_of(mirror.dir()) {
        let kept = mirror.dir().join(&name);
        let found = fs::metadata(&kept)?;
        if found.permissions().mode() & 0o777 == READ_ONLY
            && found.modified()? == SystemTime::UNIX_EPOCH + DATE
        {
            link(&kept, &git_dir.join(name))?;
        } else {
            fs::remove_file(kept)?;
        }
    }
    Ok(())
}

/// Gives the mirror what git-lfs has brought to `git_dir`. That may be a link to a file of the user's
/// or of a local origin's, so a copy takes its place.
pub fn keep_new_files(git_dir: &Path, mirror: &Mirror) -> Result<()> {
    for name in objects_of(git_dir) {
        let (new, kept) = (git_dir.join(&name), mirror.dir().join(&name));
        if !files::is_taken(&kept) {
            files::create_parent(&kept)?;
            fs::copy(&new, &kept)?;
            fs::set_permissions(&kept, Permissions::from_mode(READ_ONLY))?;
            fs::File::open(&kept)?.file().set_modified(SystemTime::UNIX_EPOCH + DATE)?;
            fs::remove_file(&new)?;
            link(&kept, &new)?;
        }
    }
    Ok(())
}

/// Their paths from `git_dir`.
fn objects_of(git_dir: &Path) -> Vec<PathBuf> {
    let all = WalkDir::new(git_dir.join(OBJECTS)).into_iter().flatten();
    all.filter(|entry| entry.file_type().is_file())
        .filter_map(|file| Some(file.path().strip_prefix(git_dir).ok()?.to_owned()))
        .collect()
}

fn link(from: &Path, to: &Path) -> Result<()> {
    files::create_parent(to)?;
    Ok(fs::hard_link(from, to)?)
}
