//! The `queued` status of a head that has to wait, from its posting to its end.
//!
//! An announcement is saved before the journal is read, and a run's entry is saved before the
//! announcement is looked for. So one of the two always sees the other, and `queued` never comes last.

use std::time::SystemTime;

use anyhow::Result;

use super::history::{self, Need};
use super::{Engine, Project};
use crate::config::Repo;
use crate::model::{Destination, Head, Policy, Run, Status, UnsentStatuses};
use crate::store::announced::Announcement;
use crate::store::claims::Claim;
use crate::store::journal::Entry;
use crate::sys::{Token, test_hooks};

pub(super) enum Announced {
    Now,
    NeedNotBe,
    /// GitHub may have the status all the same, so the note stays.
    Rejected,
}

impl Engine<'_> {
    pub(super) fn announce(&self, repo: &Repo, head: &Head) -> Result<Announced> {
        let is_announced = || self.store.announcement(&head.repo, head.sha()).is_some();
        let (project, mut entry) = (Project::configured(&self.store, repo), entry_for(head)?);
        let is_new = || history::need_now(repo, &project.records, head).map(|it| it == Need::Check);
        let is_claimed =
            self.store.is_claimed(&Claim::Commit(head.repo.clone(), head.sha().clone()));
        if head.subject.is_deploy()
            || is_claimed
            || is_announced()
            || project.records.refusal().is_some()
            || !is_new()?
        {
            return Ok(Announced::NeedNotBe);
        }
        let outbox = self.store.open_outbox()?;
        let Some(destination) = self.destination_while_queued(repo).filter(|_| !is_announced())
        else {
            return Ok(Announced::NeedNotBe);
        };
        let (status, config) = (destination.queued(), self.config.file.display().to_string());
        let note =
            Announcement { head: head.clone(), destination, config, since: SystemTime::now() };
        self.store.save_announcement(&outbox, &note)?;
        if self.has_open_entry(head)? || !is_new()? {
            self.store.drop_announcement(&outbox, &note)?;
            return Ok(Announced::NeedNotBe);
        }
        // What still waits for this commit, such as an earlier `superseded`, is no news any more.
        entry.destination = Some(note.destination.clone());
        outbox.supersede(&entry, std::slice::from_ref(&status))?;
        let sent = self.send_one(&entry, &note.destination, &status);
        test_hooks::crash_point("queued");
        Ok(if sent.is_ok() { Announced::Now } else { Announced::Rejected })
    }

    pub(super) fn destination_while_queued(&self, repo: &Repo) -> Option<Destination> {
        self.destination(&Project::configured(&self.store, repo), None)
    }

    /// From here on it is the run's entry that sees the commit's pending status finished.
    pub(super) fn take_over_announcement(&self, entry: &Entry) -> Result<()> {
        let note = self.store.announcement(&entry.run.repo, entry.sha());
        match note.zip(entry.destination.as_ref()) {
            Some((note, own)) if own.is_same_status_as(&note.destination) => {
                self.store.drop_announcement(&self.store.open_outbox()?, &note)
            }
            _ => Ok(()),
        }
    }

    /// Puts in the outbox what ends the pending status of a head that has left the queue with no run.
    pub(super) fn finish_announcement(
        &self,
        note: &Announcement,
        statuses: impl FnOnce() -> Result<Vec<Status>>,
    ) -> Result<()> {
        let (outbox, head) = (self.store.open_outbox()?, &note.head);
        if self.store.announcement(&head.repo, head.sha()).is_none() || self.has_open_entry(head)? {
            return Ok(());
        }
        let (statuses, mut entry) = (statuses()?, entry_for(head)?);
        entry.destination = Some(note.destination.clone());
        outbox.supersede(&entry, &statuses)?;
        entry.unsent = Some(UnsentStatuses::because("it has left the queue", statuses));
        outbox.update(&entry)?;
        self.store.drop_announcement(&outbox, note)
    }

    fn has_open_entry(&self, head: &Head) -> Result<bool> {
        self.store.journal().has_open_entry(&head.repo, head.sha())
    }
}

fn entry_for(head: &Head) -> Result<Entry> {
    let run = Run::new(&head.repo, head.subject.clone(), Policy::Commit);
    Ok(Entry::new(run, Token::new()?, None))
}
