//! The outbox: the journal's entries whose runs are recorded and whose statuses still wait.

use std::time::Duration;

use anyhow::Result;
use fs_err as fs;

use super::Store;
use super::journal::{Entry, Journal};
use crate::model::{Run, State, Status};
use crate::sys::lock;

/// One process has it at a time, so that `post` beside a check cannot put an old verdict last.
pub struct Outbox {
    journal: Journal,
    _lock: fs::File,
}

impl Store {
    /// It takes no lock.
    pub fn has_unsent_statuses(&self) -> Result<bool> {
        Ok(!waiting_in(&self.journal())?.is_empty())
    }

    pub fn open_outbox(&self) -> Result<Outbox> {
        let journal = self.journal();
        fs::create_dir_all(journal.dir())?;
        let lock = lock::exclusive(&journal.dir().join("posting.lock"), Duration::from_mins(5))?;
        Ok(Outbox { journal, _lock: lock })
    }
}

impl Outbox {
    /// Oldest first.
    pub fn waiting(&self) -> Result<Vec<Entry>> {
        waiting_in(&self.journal)
    }

    /// Keeps the entry for as long as it has statuses to send.
    pub fn update(&self, entry: &Entry) -> Result<()> {
        match &entry.unsent {
            Some(unsent) if !unsent.statuses.is_empty() => self.journal.save(entry),
            _ => self.journal.close(entry),
        }
    }

    /// Takes out of older entries what `statuses` are about to replace.
    pub fn supersede(&self, newer: &Entry, statuses: &[Status]) -> Result<()> {
        let slug_of = |entry: &Entry| entry.destination.as_ref().map(|to| to.slug.clone());
        // A repo's slug may have been corrected since, and two repos may share one.
        let is_same_commit = |older: &Entry| {
            older.sha() == newer.sha()
                && (older.run.repo == newer.run.repo || slug_of(older) == slug_of(newer))
        };
        self.revise(is_same_commit, |old| {
            old.retain(|old| !statuses.iter().any(|new| new.shares_context_with(old)));
        })
    }

    /// After a red run that is not to be posted, an older green must not go out either. Its pending
    /// status still has to end.
    pub fn withdraw_green(&self, red: &Run) -> Result<()> {
        let is_same_commit = |older: &Entry| {
            older.run.repo == red.repo && older.run.subject.log_name() == red.subject.log_name()
        };
        self.revise(is_same_commit, |statuses| {
            for green in statuses.iter_mut().filter(|status| status.state == Some(State::Success)) {
                (green.state, green.description) =
                    (Some(State::Error), "superseded by a later check".to_owned());
            }
        })
    }

    fn revise(
        &self,
        is_meant: impl Fn(&Entry) -> bool,
        edit: impl Fn(&mut Vec<Status>),
    ) -> Result<()> {
        for mut entry in self.waiting()?.into_iter().filter(is_meant) {
            entry.unsent.iter_mut().for_each(|unsent| edit(&mut unsent.statuses));
            self.update(&entry)?;
        }
        Ok(())
    }
}

fn waiting_in(journal: &Journal) -> Result<Vec<Entry>> {
    Ok(journal.entries()?.0.into_iter().filter(|entry| entry.unsent.is_some()).collect())
}
