//! The journal: one entry for each commit run that is not yet both recorded and posted.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::Result;
use fs_err as fs;
use serde::{Deserialize, Serialize};

use super::{Store, versioned};
use crate::model::time::utc;
use crate::model::{Destination, Run, RunId, Status};
use crate::sys::files::{self, Durability};
use crate::sys::{Token, lock};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Entry {
    /// The run as it was when its last pending status went out.
    pub run: Run,
    pub token: Token,
    /// `None` if nothing is to be posted.
    pub destination: Option<Destination>,
    /// `None` until the run is recorded.
    pub debt: Option<Debt>,
}

/// Statuses that GitHub has yet to accept.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Debt {
    pub statuses: Vec<Status>,
    /// Why the last try failed.
    pub cause: String,
    /// GitHub did not have the commit, so the time to try again is when origin does.
    pub awaits_push: bool,
    pub refusals: Option<Refusals>,
}

/// A run of 4xx answers.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Refusals {
    pub count: u32,
    #[serde(with = "utc")]
    pub first: SystemTime,
    #[serde(with = "utc")]
    pub last: SystemTime,
}

pub struct Journal {
    dir: PathBuf,
}

/// An entry that could not be read.
pub struct Unreadable {
    pub path: PathBuf,
    pub error: anyhow::Error,
}

impl Store {
    pub fn journal(&self) -> Journal {
        Journal { dir: self.root.join(".journal") }
    }
}

impl Journal {
    /// Every entry, oldest first.
    pub fn entries(&self) -> Result<(Vec<Entry>, Vec<Unreadable>)> {
        let (mut entries, mut unreadable) = (Vec::<Entry>::new(), Vec::new());
        for file in files::if_present(fs::read_dir(&self.dir))?.into_iter().flatten() {
            let path = file?.path();
            if path.extension().is_some_and(|extension| extension == "json") {
                match versioned::read(&path) {
                    Ok(entry) => entries.extend(entry),
                    Err(error) => unreadable.push(Unreadable { path, error }),
                }
            }
        }
        entries.sort_by_key(|entry| (entry.run.started, entry.run.id));
        Ok((entries, unreadable))
    }

    /// Whether, as of now, the entry is still there and its run not recorded.
    pub fn is_unsettled(&self, entry: &Entry) -> bool {
        matches!(versioned::read(&self.path_of(entry)), Ok(Some(Entry { debt: None, .. })))
    }

    pub fn save(&self, entry: &Entry) -> Result<()> {
        versioned::write(&self.path_of(entry), entry, Durability::Synced)
    }

    pub fn close(&self, entry: &Entry) -> Result<()> {
        files::if_present(fs::remove_file(self.path_of(entry)))?;
        // An entry that came back after a power cut could post over a newer verdict.
        Ok(fs::File::open(&self.dir)?.sync_all()?)
    }

    /// Held while posting, so that `post` beside a running check cannot put an old verdict last.
    pub fn posting_lock(&self) -> Result<fs::File> {
        fs::create_dir_all(&self.dir)?;
        Ok(lock::exclusive(&self.dir.join("posting.lock"), Duration::from_mins(5))?)
    }

    /// When `host` will take calls again, if it has told us to wait.
    pub fn rate_limit(&self, host: &str) -> Option<SystemTime> {
        let epoch = std::fs::read_to_string(self.limit_path(host)).ok()?.trim().parse().ok()?;
        let until = SystemTime::UNIX_EPOCH.checked_add(Duration::from_secs(epoch))?;
        (until > SystemTime::now()).then_some(until)
    }

    pub fn note_rate_limit(&self, host: &str, until: SystemTime) -> Result<()> {
        let epoch = until.duration_since(SystemTime::UNIX_EPOCH)?.as_secs() + 1;
        fs::create_dir_all(&self.dir)?;
        Ok(fs::write(self.limit_path(host), format!("{epoch}\n"))?)
    }

    fn limit_path(&self, host: &str) -> PathBuf {
        self.dir.join(format!("{host}.limit"))
    }

    /// The repo and run that an entry's file is for.
    pub fn run_named_by(path: &Path) -> Option<(&str, RunId)> {
        let (repo, id) = path.file_stem()?.to_str()?.rsplit_once('.')?;
        Some((repo, id.parse().ok()?))
    }

    fn path_of(&self, entry: &Entry) -> PathBuf {
        self.dir.join(format!("{}.{}.json", entry.run.repo, entry.run.id))
    }
}
