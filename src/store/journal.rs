//! The journal: one entry for each commit run that is not yet both recorded and posted.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, ensure};
use fs_err as fs;
use serde::{Deserialize, Serialize};

use super::{RunFolder, Store, versioned};
use crate::model::{Destination, Run, RunId, Sha, Status, UnsentStatuses};
use crate::sys::Token;
use crate::sys::files::{self, Durability};
use crate::sys::lock;
use crate::text;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Entry {
    /// The run as it was when its last pending status went out. Its id is 0 if the commit left the
    /// queue with no run.
    pub run: Run,
    pub token: Token,
    /// `None` if nothing is to be posted.
    pub destination: Option<Destination>,
    /// `None` until the run is recorded.
    #[serde(rename = "debt")]
    pub unsent: Option<UnsentStatuses>,
    /// The final statuses of jobs that GitHub took while the run went on.
    #[serde(skip)]
    pub posted_early: Vec<Status>,
}

impl Entry {
    pub fn new(run: Run, token: Token, destination: Option<Destination>) -> Self {
        Self { run, token, destination, unsent: None, posted_early: Vec::new() }
    }

    /// Whether it is for a run of this commit that is not recorded yet.
    pub fn is_open_on(&self, repo: &str, sha: &Sha) -> bool {
        self.unsent.is_none() && self.run.repo == repo && self.sha() == sha
    }

    /// Whether it is for a deploy of the repo that is not recorded yet.
    pub fn is_open_deploy_of(&self, repo: &str) -> bool {
        self.unsent.is_none() && self.run.repo == repo && self.run.subject.is_deploy()
    }

    pub fn sha(&self) -> &Sha {
        self.run.subject.commit().expect("the journal holds only runs of commits")
    }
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

    /// The commit runs that a living process is working on, oldest first.
    pub fn live_entries(&self) -> Result<Vec<Entry>> {
        let (mut entries, _) = self.journal().entries()?;
        entries.retain(|entry| entry.unsent.is_none() && self.folder_of(entry).is_running());
        Ok(entries)
    }

    /// Whether the entry's process has died and left its run unsettled.
    pub fn is_cut_off(&self, entry: &Entry) -> bool {
        // The entry closes before the lock goes, so it is read once more.
        entry.unsent.is_none()
            && !self.folder_of(entry).is_running()
            && self.journal().is_unsettled(entry)
    }

    pub fn folder_of(&self, entry: &Entry) -> RunFolder {
        self.repo(&entry.run.repo).run(entry.run.id)
    }
}

impl Journal {
    /// Every entry, oldest first.
    pub fn entries(&self) -> Result<(Vec<Entry>, Vec<Unreadable>)> {
        let (mut entries, mut unreadable) = (Vec::<Entry>::new(), Vec::new());
        for file in files::if_present(fs::read_dir(&self.dir))?.into_iter().flatten() {
            let path = file?.path();
            if path.extension().is_some_and(|extension| extension == "json") {
                match read_entry(&path) {
                    Ok(entry) => entries.extend(entry),
                    Err(error) => unreadable.push(Unreadable { path, error }),
                }
            }
        }
        entries.sort_by_key(|entry| (entry.run.started, entry.run.id));
        Ok((entries, unreadable))
    }

    /// One process at a time settles the runs of dead ones.
    pub fn take_turn_to_recover(&self) -> Result<fs::File> {
        lock::unless_stopped(&self.dir.join("recovery.lock"), Duration::from_mins(5))
    }

    pub(super) fn dir(&self) -> &Path {
        &self.dir
    }

    /// Whether, as of now, the entry is still there and its run not recorded.
    pub fn is_unsettled(&self, entry: &Entry) -> bool {
        is_open(&self.path_of(entry))
    }

    /// The same, by the run's name.
    pub fn is_run_open(&self, repo: &str, id: RunId) -> bool {
        is_open(&self.dir.join(format!("{repo}.{id}.json")))
    }

    /// Whether a run of the commit is under way, or cut off and yet to be settled.
    pub fn has_open_entry(&self, repo: &str, sha: &Sha) -> Result<bool> {
        Ok(self.entries()?.0.iter().any(|entry| entry.is_open_on(repo, sha)))
    }

    pub fn save(&self, entry: &Entry) -> Result<()> {
        versioned::write(&self.path_of(entry), entry, Durability::Synced)
    }

    pub fn close(&self, entry: &Entry) -> Result<()> {
        files::if_present(fs::remove_file(self.path_of(entry)))?;
        // An entry that came back after a power cut could post over a newer verdict.
        Ok(fs::File::open(&self.dir)?.sync_all()?)
    }

    /// The repo and run that an entry's file is for.
    pub fn run_named_by(path: &Path) -> Option<(&str, RunId)> {
        let (repo, id) = path.file_stem()?.to_str()?.rsplit_once('.')?;
        Some((repo, id.parse().ok()?))
    }

    fn path_of(&self, entry: &Entry) -> PathBuf {
        let name = match (entry.run.id, &entry.destination) {
            (0, Some(to)) => format!("{}-{}", entry.sha(), &text::digest([&to.context])[..8]),
            (id, _) => id.to_string(),
        };
        self.dir.join(format!("{}.{name}.json", entry.run.repo))
    }
}

fn is_open(path: &Path) -> bool {
    matches!(versioned::read(path), Ok(Some(Entry { unsent: None, .. })))
}

fn read_entry(path: &Path) -> Result<Option<Entry>> {
    let entry: Option<Entry> = versioned::read(path)?;
    let names_a_commit = entry.as_ref().is_none_or(|entry| entry.run.subject.commit().is_some());
    ensure!(names_a_commit, "{} is damaged: it names no commit", path.display());
    Ok(entry)
}
