//! Ending the runs and the `queued` statuses of commits that are no longer heads.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;

use super::listing::{Listing, OpenPulls};
use crate::engine::Engine;
use crate::model::{Outcome, Status, Subject, Tier, Trigger};
use crate::store::announced::Announcement;
use crate::store::journal::Entry;

const LONGEST_DOUBT: Duration = Duration::from_hours(1);

impl Engine<'_> {
    /// A named branch's run is left to finish, since its check may deploy. So is one that a person asked for.
    pub(super) fn stop_superseded(&self, running: &[Entry], listings: &[Listing<'_>]) {
        for entry in running {
            let subject = &entry.run.subject;
            if matches!(subject.trigger(), Some(Trigger::PullRequest(_) | Trigger::TopicBranch))
                && entry.run.is_polled
                && let Some(listing) = listings.iter().find(|it| it.repo.name() == entry.run.repo)
                && let Some(superseded) = listing.supersession_of(subject)
            {
                self.store.folder_of(entry).cancel(&superseded);
            }
        }
    }

    pub(super) fn finish_dropped(&self, listings: &[Listing<'_>]) -> Result<()> {
        let is_ours = |note: &Announcement| {
            note.config == self.config.file.to_string_lossy() || !Path::new(&note.config).exists()
        };
        for note in self.store.announcements().into_iter().filter(is_ours) {
            let listing = listings.iter().find(|it| it.repo.name() == note.head.repo);
            let is_watched = self.config.find(&note.head.repo).is_some();
            if !is_watched || listing.is_some_and(|listing| self.has_dropped(listing, &note)) {
                self.finish_announcement(&note, || self.last_word_on(&note, listing))?;
            }
        }
        Ok(())
    }

    /// During an outage it gets the benefit of the doubt for a while.
    fn has_dropped(&self, listing: &Listing<'_>, note: &Announcement) -> bool {
        let is_pull = note.head.subject.pull_request().is_some();
        let is_known =
            listing.refs.is_some() && !(is_pull && matches!(listing.pulls, OpenPulls::Unknown));
        let is_due = listing.due.iter().any(|head| head.sha() == note.head.sha());
        let has_moved = (self.destination_while_queued(listing.repo))
            .is_some_and(|now| !now.is_same_status_as(&note.destination));
        let has_waited_long = || !note.since.elapsed().is_ok_and(|age| age < LONGEST_DOUBT);
        !is_due && (is_known || has_waited_long())
            || has_moved
            || self.store.repo(&note.head.repo).refusal().is_some()
    }

    /// The commit's verdict if it is still a head that needs no other, or one that a named branch has
    /// left behind. Else, why it has none.
    fn last_word_on(
        &self,
        note: &Announcement,
        listing: Option<&Listing<'_>>,
    ) -> Result<Vec<Status>> {
        let Announcement { head, destination, .. } = note;
        let (records, sha) = (self.store.repo(&head.repo), head.sha());
        // A topic's green is no answer for a pull request that this poll has not seen closed.
        let is_settled = listing.is_some_and(|listing| {
            (listing.settled.contains(sha)
                || head.tier == Tier::NamedBranch
                    && listing.supersession_of(&head.subject).is_some())
                && listing.due.iter().all(|head| head.sha() != sha)
                && (head.subject.pull_request().is_none()
                    || matches!(listing.pulls, OpenPulls::Listed(_)))
        });
        let verdict = is_settled.then(|| records.verdict_of(sha)).transpose()?.flatten();
        if let Some(run) = verdict.and_then(|row| records.record_of(&row)).filter(|run| run.posts) {
            return Ok(self.linked_verdicts(destination, &run));
        }
        let reason = match listing.and_then(|listing| listing.supersession_of(&head.subject)) {
            Some(superseded) => superseded.headline(),
            None if records.refusal().is_some() => {
                "no check can start; see `local-ci status`".into()
            }
            None => "taken off the queue with no verdict".to_owned(),
        };
        Ok(vec![destination.dropped(&reason)])
    }
}

impl Listing<'_> {
    /// `None` while the commit is the head of anything that the same run would answer for.
    fn supersession_of(&self, subject: &Subject) -> Option<Outcome> {
        let is_same = |head: &Subject| head.needs_same_run_as(subject);
        match (subject.pull_request(), &self.pulls) {
            (Some(_), OpenPulls::Listed(open)) if open.iter().any(is_same) => None,
            (Some(number), OpenPulls::Listed(open)) => {
                let now = open.iter().find(|pull| pull.pull_request() == Some(number));
                let by = now.and_then(Subject::commit).filter(|&it| Some(it) != subject.commit());
                Some(Outcome::Superseded { by: by.cloned() })
            }
            _ if self.branches.iter().any(|head| is_same(&head.subject)) => None,
            _ => self.refs.as_ref()?.supersession_of(subject),
        }
    }
}
