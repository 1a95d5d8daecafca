//! What `notify` has yet to be told, and what it has been told already.

use std::path::PathBuf;
use std::time::SystemTime;

use anyhow::Result;
use fs_err as fs;
use serde::{Deserialize, Serialize};

use super::{RepoStore, Store, versioned};
use crate::model::time::utc;
use crate::model::{Notice, Sha};
use crate::sys::files::{self, Durability};
use crate::sys::lock;
use crate::text;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct UnsentNotice {
    pub notice: Notice,
    /// What tells it from the repo's other notices.
    pub occasion: String,
    /// Why the last try failed.
    pub cause: Option<String>,
}

/// How a named branch stood when it was last judged.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct BranchCondition {
    pub is_red: bool,
    pub sha: Sha,
    #[serde(with = "utc")]
    pub since: SystemTime,
}

#[derive(Debug, Clone, Copy)]
pub enum Work {
    Polling,
    Posting,
}

/// A time in which some work has kept failing.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Outage {
    #[serde(with = "utc")]
    pub since: SystemTime,
    /// Whether a notice has been made of it.
    pub is_told: bool,
}

impl Store {
    /// Oldest first.
    pub fn unsent_notices(&self) -> Vec<UnsentNotice> {
        let mut all: Vec<UnsentNotice> = versioned::read_all(&self.notices());
        all.sort_by_key(|it| it.notice.time);
        all
    }

    /// Saving the same notice twice makes one.
    pub fn save_notice(&self, unsent: &UnsentNotice) -> Result<()> {
        versioned::write(&self.notice_path(unsent), unsent, Durability::Synced)
    }

    pub fn drop_notice(&self, unsent: &UnsentNotice) -> Result<()> {
        Ok(fs::remove_file(self.notice_path(unsent))?)
    }

    /// `None` while another process is sending them.
    pub fn take_turn_to_notify(&self) -> Result<Option<fs::File>> {
        Ok(lock::try_exclusive(&self.notices().with_extension("lock"))?)
    }

    fn notice_path(&self, UnsentNotice { notice, occasion, .. }: &UnsentNotice) -> PathBuf {
        self.notices().join(format!("{}.{}.json", notice.repo, &text::digest([occasion])[..16]))
    }

    fn notices(&self) -> PathBuf {
        self.journal().dir().join("notices")
    }
}

impl RepoStore {
    pub fn branch_condition(&self, branch: &str) -> Option<BranchCondition> {
        versioned::read(&self.branch_path(branch)).ok()?
    }

    pub fn note_branch_condition(&self, branch: &str, condition: &BranchCondition) -> Result<()> {
        let is_news = self.branch_condition(branch).is_some_and(|it| it.is_red != condition.is_red);
        let durability = if is_news { Durability::Synced } else { Durability::Cached };
        versioned::write(&self.branch_path(branch), condition, durability)
    }

    pub fn outage(&self, work: Work) -> Option<Outage> {
        versioned::read(&self.outage_path(work)).ok()?
    }

    /// `None` ends it.
    pub fn note_outage(&self, work: Work, outage: Option<Outage>) -> Result<()> {
        match outage {
            Some(outage) => versioned::write(&self.outage_path(work), &outage, Durability::Synced),
            None => Ok(files::if_present(fs::remove_file(self.outage_path(work))).map(drop)?),
        }
    }

    fn branch_path(&self, branch: &str) -> PathBuf {
        self.dir.join(format!("conditions/branch-{}", &text::digest([branch])[..16]))
    }

    fn outage_path(&self, work: Work) -> PathBuf {
        self.dir.join(match work {
            Work::Polling => "conditions/polling",
            Work::Posting => "conditions/posting",
        })
    }
}
