//! What the last run left in a workspace. Its caches go back in, and the rest is removed.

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
    dir: PathBuf,
    cargo_targets: Vec<PathBuf>,
}

impl SetAside {
    pub fn new(top: &Path, dir: PathBuf) -> Result<Self> {
        files::discard(&dir)?;
        Ok(Self { top: top.to_owned(), dir, cargo_targets: Vec::new() })
    }

    pub fn take(&mut self, path: PathBuf) -> Result<()> {
        let (from, to) = self.both_places(&path);
        files::create_parent(&to)?;
        move_any(&from, &to)?;
        self.cargo_targets.extend(cargo::is_target_folder(&to).then_some(path));
        Ok(())
    }

    pub fn has_cargo_target(&self) -> bool {
        !self.cargo_targets.is_empty()
    }

    /// `declared` is the repo's `cache`.
    pub fn bring_back_caches(self, declared: &PathGlobs) -> Result<()> {
        if !declared.patterns.is_empty() && is_real_dir(&self.dir) {
            self.bring_back_below(Path::new(""), declared)?;
        }
        for target in self.cargo_targets.iter().filter(|target| !declared.covers(target)) {
            let (place, kept) = self.both_places(target);
            let has_home =
                place.parent().is_some_and(|dir| dir.canonicalize().is_ok_and(|it| it == dir));
            if has_home
                && !files::is_taken(&place)
                && is_ignored(&place)?
                && cargo::keep_only_dependencies(&kept, &self.top).unwrap_or(false)
            {
                self.bring_back(target)?;
            }
        }
        files::discard(&self.dir)
    }

    /// The commit's own files always win, and nothing is put back through a link.
    fn bring_back_below(&self, folder: &Path, declared: &PathGlobs) -> Result<()> {
        let (_, kept) = self.both_places(folder);
        // What a container left under another user's name may be closed to us.
        let _ = files::open_up(&kept, &kept.symlink_metadata()?);
        let entries = kept.read_dir().into_iter().flatten().flatten();
        for entry in entries.filter(|entry| entry.file_name() != ".git") {
            let path = folder.join(entry.file_name());
            let place = self.top.join(&path);
            let is_free = !files::is_taken(&place);
            if is_free && declared.covers(&path) {
                self.bring_back(&path)?;
            } else if entry.file_type()?.is_dir() && (is_free || is_real_dir(&place)) {
                self.bring_back_below(&path, declared)?;
            }
        }
        Ok(())
    }

    /// Build tools go by dates, so to them an output from the future is never out of date.
    fn bring_back(&self, path: &Path) -> Result<()> {
        let ((place, kept), now) = (self.both_places(path), SystemTime::now());
        let all = WalkDir::new(&kept).follow_root_links(false).into_iter().flatten();
        if all.filter_map(|entry| entry.metadata().ok()?.modified().ok()).all(|time| time <= now) {
            files::create_parent(&place)?;
            move_any(&kept, &place)?;
        }
        Ok(())
    }

    fn both_places(&self, path: &Path) -> (PathBuf, PathBuf) {
        (self.top.iter().chain(path).collect(), self.dir.iter().chain(path).collect())
    }
}

/// Moving a folder takes the right to write to it.
fn move_any(from: &Path, to: &Path) -> Result<()> {
    let found = fs::symlink_metadata(from)?;
    if found.is_dir() {
        files::open_up(from, &found)?;
    }
    Ok(fs::rename(from, to)?)
}

fn is_real_dir(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|found| found.is_dir())
}

/// One that is not would show in `git status` before any step has run.
fn is_ignored(folder: &Path) -> Result<bool> {
    let Some(top) = Checkout::top_above(folder) else { return Ok(false) };
    let ask = Git::at(top).cmd(["check-ignore", "--quiet", "--"]).arg(folder.join(""));
    Ok(ask.answer()?.is_some())
}
