//! The commits that GitHub shows as queued. Unlike the queue, these notes must not be lost: each
//! stays until a run or an entry in the outbox has taken over its pending status.

use std::path::PathBuf;
use std::time::SystemTime;

use anyhow::Result;
use fs_err as fs;
use serde::{Deserialize, Serialize};

use super::outbox::Outbox;
use super::{Store, versioned};
use crate::model::time::utc;
use crate::model::{Destination, Head, Sha};
use crate::sys::files::{self, Durability};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Announcement {
    pub head: Head,
    pub destination: Destination,
    /// The config that has the repo. Another one may share the state folder.
    pub config: String,
    #[serde(with = "utc")]
    pub since: SystemTime,
}

impl Store {
    pub fn announcements(&self) -> Vec<Announcement> {
        versioned::read_all(&self.announced())
    }

    pub fn announcement(&self, repo: &str, sha: &Sha) -> Option<Announcement> {
        versioned::read(&self.announcement_path(repo, sha)).ok()?
    }

    /// These change only while the outbox is open, which puts them in order with the posts.
    pub fn save_announcement(&self, _: &Outbox, note: &Announcement) -> Result<()> {
        let path = self.announcement_path(&note.head.repo, note.head.sha());
        versioned::write(&path, note, Durability::Synced)
    }

    pub fn drop_announcement(&self, _: &Outbox, note: &Announcement) -> Result<()> {
        let path = self.announcement_path(&note.head.repo, note.head.sha());
        Ok(files::if_present(fs::remove_file(path)).map(drop)?)
    }

    fn announcement_path(&self, repo: &str, sha: &Sha) -> PathBuf {
        self.announced().join(format!("{repo}.{sha}.json"))
    }

    fn announced(&self) -> PathBuf {
        self.journal().dir().join("announced")
    }
}
