//! What the last run left in a workspace. Its caches go back in, and the rest is removed.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;
use fs_err as fs;
use walkdir::WalkDir;

use super::cargo;
use crate::config::values::PathGlobs;
use crate::git::{Checkout, Git};
use crate::sys::files;

/// Paths count from the workspace's top, and are the same below `dir`.
pub struct SetAside {
    top: PathBuf,
    /// Holds the other two.
    folder: PathBuf,
    dir: PathBuf,
    /// Lists the files of the commit that was there. Without it, nothing in `dir` is trusted.
    seal: PathBuf,
}

impl SetAside {
    /// What is already there stays, so that a checkout that fails costs no cache.
    pub fn new(top: &Path, folder: PathBuf) -> Self {
        Self {
            top: top.to_owned(),
            dir: folder.join("files"),
            seal: folder.join("tracked"),
            folder,
        }
    }

    pub fn clear(&self) -> Result<()> {
        files::discard(&self.folder)
    }

    pub fn take(&self, path: &Path) -> Result<()> {
        let (from, to) = self.both_places(path);
        files::create_parent(&to)?;
        move_any(&from, &to)
    }

    /// For when all has been taken. `tracked` has the commit's paths, each ended by a NUL.
    pub fn seal(&self, tracked: &[u8]) -> Result<()> {
        if files::is_real_dir(&self.dir) {
            files::write_atomic(&self.seal, tracked, files::Durability::Cached)?;
        }
        Ok(())
    }

    pub fn cargo_targets(&self) -> Vec<PathBuf> {
        cargo::target_folders_in(&self.dir)
    }

    /// `declared` is the repo's `cache`.
    pub fn bring_back_caches(self, declared: &PathGlobs) -> Result<()> {
        let Some(tracked) = files::if_present(fs::read(&self.seal))? else { return self.clear() };
        fs::remove_file(&self.seal)?;
        if !declared.patterns.is_empty() {
            let tracked =
                tracked.split(|&byte| byte == 0).map(|path| Path::new(OsStr::from_bytes(path)));
            let sources = tracked.filter(|path| declared.covers(path)).flat_map(Path::ancestors);
            self.bring_back_below(Path::new(""), declared, &sources.collect())?;
        }
        for target in self.cargo_targets().iter().filter(|target| !declared.covers(target)) {
            let (place, kept) = self.both_places(target);
            // The nearest thing that is there must be a real folder above it.
            let has_home =
                (place.ancestors().find(|path| files::is_taken(path))).is_some_and(|dir| {
                    dir != place && dir.is_dir() && dir.canonicalize().is_ok_and(|real| real == dir)
                });
            if has_home
                && is_ignored(&place)?
                && cargo::keep_only_dependencies(&kept, &self.top).unwrap_or(false)
            {
                self.bring_back(target)?;
            }
        }
        self.clear()
    }

    /// The commit's own files always win, and nothing is put back through a link. `sources` are the
    /// last commit's files and their folders: one that has been deleted since is no cache.
    fn bring_back_below(
        &self,
        folder: &Path,
        declared: &PathGlobs,
        sources: &HashSet<&Path>,
    ) -> Result<()> {
        let (_, kept) = self.both_places(folder);
        // What a container left under another user's name may be closed to us.
        let _ = files::open_up(&kept, &kept.symlink_metadata()?);
        for entry in files::entries(&kept).filter(|entry| entry.file_name() != ".git") {
            let path = folder.join(entry.file_name());
            let place = self.top.join(&path);
            let is_free = !files::is_taken(&place);
            if is_free && declared.covers(&path) && !sources.contains(&*path) {
                self.bring_back(&path)?;
            } else if entry.file_type()?.is_dir() && (is_free || files::is_real_dir(&place)) {
                self.bring_back_below(&path, declared, sources)?;
            }
        }
        Ok(())
    }

    fn bring_back(&self, path: &Path) -> Result<()> {
        let (place, kept) = self.both_places(path);
        if !is_dated_in_the_future(&kept) {
            files::create_parent(&place)?;
            move_any(&kept, &place)?;
        }
        Ok(())
    }

    fn both_places(&self, path: &Path) -> (PathBuf, PathBuf) {
        (self.top.iter().chain(path).collect(), self.dir.iter().chain(path).collect())
    }
}

/// Build tools go by dates, so to them an output from the future is never out of date.
pub fn is_dated_in_the_future(cache: &Path) -> bool {
    let all = WalkDir::new(cache).follow_root_links(false).into_iter().flatten();
    let now = SystemTime::now();
    all.filter_map(|entry| entry.metadata().ok()?.modified().ok()).any(|time| time > now)
}

/// Moving a folder takes the right to write to it.
fn move_any(from: &Path, to: &Path) -> Result<()> {
    let found = fs::symlink_metadata(from)?;
    if found.is_dir() {
        files::open_up(from, &found)?;
    }
    Ok(fs::rename(from, to)?)
}

/// One that is not would show in `git status` before any step has run.
fn is_ignored(folder: &Path) -> Result<bool> {
    let Some(top) = Checkout::top_above(folder) else { return Ok(false) };
    let ask = Git::at(top).cmd(["check-ignore", "--quiet", "--"]).arg(folder.join(""));
    Ok(ask.answer()?.is_some())
}
