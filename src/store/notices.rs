//! What `notify` has yet to be told, and what it has been told already.

use std::path::PathBuf;
use std::time::SystemTime;

use anyhow::Result;
use fs_err as fs;
use serde::{Deserialize, Serialize};

use super::{RepoStore, Store, versioned};
use crate::model::Notice;
use crate::model::time::utc;
use crate::sys::files::{self, Durability};
use crate::sys::lock;
use crate::text;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct UnsentNotice {
    pub notice: Notice,
    /// Why the last try failed.
    pub cause: Option<String>,
}

/// Something of a repo's that is either well or not.
#[derive(Debug, Clone, Copy)]
pub enum Matter<'a> {
    Branch(&'a str),
    Polling,
    Posting,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Condition {
    pub is_bad: bool,
    #[serde(with = "utc")]
    pub since: SystemTime,
    /// Whether a notice has been made of it.
    pub is_told: bool,
}

impl Store {
    /// Oldest first.
    pub fn unsent_notices(&self) -> Vec<UnsentNotice> {
        let all =
            files::paths_in(&self.notices()).filter(|it| it.extension() == Some("json".as_ref()));
        let mut all: Vec<UnsentNotice> =
            all.filter_map(|path| versioned::read(&path).ok()?).collect();
        all.sort_by_key(|it| (it.notice.run.as_ref().map(|run| run.id), it.notice.time));
        all
    }

    /// Saving the same notice twice makes one.
    pub fn save_notice(&self, unsent: &UnsentNotice) -> Result<()> {
        versioned::write(&self.notice_path(&unsent.notice), unsent, Durability::Synced)
    }

    pub fn drop_notice(&self, notice: &Notice) -> Result<()> {
        Ok(fs::remove_file(self.notice_path(notice))?)
    }

    /// `None` while another process is sending them.
    pub fn take_turn_to_notify(&self) -> Result<Option<fs::File>> {
        Ok(lock::try_exclusive(&self.notices().with_extension("lock"))?)
    }

    fn notice_path(&self, notice: &Notice) -> PathBuf {
        let parts = [notice.message.clone(), text::timestamp(notice.time)];
        let run = notice.run.as_ref().map_or(0, |run| run.id);
        self.notices().join(format!("{}.{run}.{}.json", notice.repo, &text::digest(parts)[..16]))
    }

    fn notices(&self) -> PathBuf {
        self.journal().dir().join("notices")
    }
}

impl RepoStore {
    pub fn condition(&self, matter: Matter<'_>) -> Option<Condition> {
        versioned::read(&self.condition_path(matter)).ok()?
    }

    pub fn note_condition(&self, matter: Matter<'_>, condition: Condition) -> Result<()> {
        versioned::write(&self.condition_path(matter), &condition, Durability::Synced)
    }

    fn condition_path(&self, matter: Matter<'_>) -> PathBuf {
        self.dir.join("conditions").join(match matter {
            Matter::Branch(name) => format!("branch-{}", &text::digest([name])[..16]),
            Matter::Polling => "polling".to_owned(),
            Matter::Posting => "posting".to_owned(),
        })
    }
}
