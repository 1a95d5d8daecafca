//! `workdir.json`: there while a workdir holds changes that are ours to undo.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;
use fs_err as fs;
use serde::{Deserialize, Serialize};

use super::{RepoStore, versioned};
use crate::model::{RunId, Sha};
use crate::sys::files::{self, Durability};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RestorePoint {
    pub workdir: PathBuf,
    /// It is for a clone that local-ci made, where nothing is worth putting back.
    #[serde(default, skip_serializing)]
    pub is_owned: bool,
    /// The run whose folder takes what is moved aside.
    pub run: RunId,
    /// The commit to go back to; `None` if there was none yet.
    pub sha: Option<Sha>,
    /// The untracked files and folders that were there before the run.
    pub untracked: BTreeSet<String>,
}

impl RepoStore {
    pub fn restore_point(&self) -> Result<Option<RestorePoint>> {
        versioned::read(&self.restore_point_path())
    }

    pub fn save_restore_point(&self, point: &RestorePoint) -> Result<()> {
        versioned::write(&self.restore_point_path(), point, Durability::Synced)
    }

    pub fn drop_restore_point(&self) -> Result<()> {
        Ok(files::if_present(fs::remove_file(self.restore_point_path())).map(drop)?)
    }

    fn restore_point_path(&self) -> PathBuf {
        self.dir.join("workdir.json")
    }
}
