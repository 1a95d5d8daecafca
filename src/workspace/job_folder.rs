//! The folder that a workflow's job works in. It is empty until the job asks for a checkout.
//!
//! It has the workspace's own path, so that compilers stay warm. Meanwhile the files of the last
//! checkout are parked beside it.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use fs_err as fs;

use super::clean::Workspace;
use crate::store::RepoStore;
use crate::store::caches::WorkspaceId;
use crate::sys::{files, paths};

pub struct JobFolder {
    workspace: Workspace,
    /// Where the checkout is, while it is not parked.
    checkout: Option<PathBuf>,
}

impl JobFolder {
    pub fn open(records: &RepoStore, id: WorkspaceId) -> Result<Self> {
        let workspace = Workspace::new(records, id)?;
        workspace.unpark()?;
        workspace.sweep_beside()?;
        if files::is_real_dir(&workspace.top) {
            files::open_up(&workspace.top, &fs::metadata(&workspace.top)?)?;
            fs::rename(&workspace.top, workspace.parked())?;
        }
        files::discard(&workspace.top)?;
        fs::create_dir(&workspace.top)?;
        Ok(Self { workspace, checkout: None })
    }

    /// Absolute, with no links in it.
    pub fn path(&self) -> &Path {
        &self.workspace.top
    }

    pub fn has_checkout(&self) -> bool {
        self.checkout.is_some()
    }

    /// Removes what is at `place` in the folder, for a checkout that is not the parked one.
    pub fn make_room(&self, place: &Path) -> Result<PathBuf> {
        let top: PathBuf = self.path().join(place).components().collect();
        make_room_for(&top)?;
        Ok(top)
    }

    /// Has `clean` make the parked files a fresh clone, and puts that at `place` in the folder, or in
    /// place of the folder. What was there goes.
    pub fn check_out(&mut self, place: &Path, clean: impl FnOnce() -> Result<()>) -> Result<()> {
        let top = &self.workspace.top;
        let held = top.with_file_name(".held");
        files::discard(&held)?;
        fs::rename(top, &held)?;
        self.workspace.unpark()?;
        self.checkout = Some(top.clone());
        clean()?;
        if place.as_os_str().is_empty() {
            return files::discard(&held);
        }
        let inside = held.join(place);
        make_room_for(&inside)?;
        fs::rename(top, inside)?;
        self.checkout = Some(top.join(place));
        Ok(fs::rename(held, top)?)
    }
}

/// If this fails, the next checkout has more to write, and that is all.
impl Drop for JobFolder {
    fn drop(&mut self) {
        if let Some(checkout) = self.checkout.as_ref().filter(|path| is_reached_by_no_link(path)) {
            let _ = fs::rename(checkout, self.workspace.parked());
        }
        let _ = self.workspace.unpark();
    }
}

fn make_room_for(checkout: &Path) -> Result<()> {
    let parent = checkout.parent().unwrap_or(checkout);
    ensure!(paths::real(parent) == parent, "`path` leads through a link");
    fs::create_dir_all(parent)?;
    files::remove_tree(checkout)
}

fn is_reached_by_no_link(path: &Path) -> bool {
    path.canonicalize().is_ok_and(|real| real == path)
}
