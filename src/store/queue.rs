//! `.queue.json`: the queue that all polls share. It is a cache, which any poll can make anew.

use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{Store, versioned};
use crate::model::{Queue, Subject};
use crate::sys::files::Durability;
use crate::sys::lock;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct SavedQueue {
    pub queue: Queue,
    /// The digest of the config that it was made by.
    pub config: String,
    /// When origins were last asked; `None` if they must be asked again.
    pub listed: Option<SystemTime>,
    /// When the latest poll that filled it began.
    pub newest_poll: Option<SystemTime>,
    /// Whether its pull requests are there by `--prs`, so that any poll must see them through.
    pub has_extra_pulls: bool,
}

impl Store {
    /// One that cannot be read is as good as none.
    pub fn saved_queue(&self) -> Option<SavedQueue> {
        versioned::read(&self.queue_path()).ok()?
    }

    /// One process edits it at a time. `edit` is called even if its work cannot be saved.
    pub fn edit_queue(&self, edit: impl FnOnce(&mut SavedQueue)) -> Result<()> {
        let turn = lock::exclusive(&self.root.join(".queue.lock"), Duration::from_secs(5));
        let mut saved = self.saved_queue().unwrap_or_default();
        edit(&mut saved);
        let _turn = turn?;
        versioned::write(&self.queue_path(), &saved, Durability::Cached)
    }

    /// Takes out any head that waited for a run of `subject`.
    pub fn leave_queue(&self, repo: &str, subject: &Subject) -> Result<()> {
        let has_it = |saved: SavedQueue| saved.queue.heads().any(|it| it.waits_for(repo, subject));
        if self.saved_queue().is_some_and(has_it) {
            self.edit_queue(|saved| saved.queue.retain(|head| !head.waits_for(repo, subject)))?;
        }
        Ok(())
    }

    fn queue_path(&self) -> PathBuf {
        self.root.join(".queue.json")
    }
}
