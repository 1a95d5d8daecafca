//! Posting statuses, and keeping in the outbox those that GitHub did not take.

use std::collections::HashSet;
use std::time::{Duration, SystemTime};

use anyhow::Result;

use super::notify::Tries;
use super::{Engine, Project};
use crate::github::{GitHub, Rejection, Trouble};
use crate::model::{Destination, Run, Sha, Slug, Status, UnsentStatuses};
use crate::store::health::Health;
use crate::store::journal::Entry;
use crate::store::outbox::Outbox;
use crate::store::rate_limit::Quota;
use crate::sys::{Token, interrupt, test_hooks, wakeup};

/// GitHub asks for a second between writes in bulk. This many in a row are not bulk yet.
pub(super) const BURST: usize = 20;
const PAUSE: Duration = Duration::from_secs(1);

/// What came of sending the verdicts that waited.
#[derive(Debug, Clone, Copy, Default, serde::Serialize)]
pub struct Delivery {
    pub posted: usize,
    pub left: usize,
}

/// What came of sending one entry's statuses.
enum Sent {
    Posted,
    /// They were by hand, and a machine that polls has spoken.
    Withheld,
    Stopped(Trouble),
}

impl Engine<'_> {
    /// `local-ci post`. A running check does not hold it up.
    pub fn post(&self) -> Result<Delivery> {
        self.recover()?;
        self.or_warn("could not notify", self.send_notices(Tries::Any));
        self.post_backlog(|_| true)
    }

    /// Best effort, for statuses that a verdict will replace.
    pub(super) fn post_pending(
        &self,
        entry: &Entry,
        statuses: impl FnOnce(&Destination) -> Vec<Status>,
    ) {
        let Some(destination) = &entry.destination else { return };
        for status in statuses(destination).iter().take(BURST) {
            if let Err(rejection) = self.send_one(entry, destination, status) {
                // The verdict meets the same answer, and says so then.
                if rejection.trouble != Trouble::NotPushed && interrupt::pending().is_none() {
                    self.warn(&could_not_post(entry, "pending status", &rejection.cause));
                }
                return;
            }
        }
    }

    /// Says whether GitHub took this final status of a job. If not, it goes with the verdict.
    pub(super) fn post_early(&self, entry: &mut Entry, status: Status) -> Result<bool> {
        let outbox = self.store.open_outbox()?;
        let is_taken =
            entry.destination.as_ref().is_some_and(|to| self.send_one(entry, to, &status).is_ok());
        if is_taken {
            outbox.supersede(entry, std::slice::from_ref(&status))?;
            entry.posted_early.push(status);
        }
        Ok(is_taken)
    }

    /// Posts a run's final statuses and closes its entry, or leaves them in the outbox.
    pub(super) fn post_verdict(&self, entry: &mut Entry, mut statuses: Vec<Status>) -> Result<()> {
        let outbox = self.store.open_outbox()?;
        outbox.supersede(entry, &statuses)?;
        statuses.retain(|status| !entry.posted_early.contains(status));
        entry.unsent = Some(UnsentStatuses::new(statuses));
        self.send(&outbox, entry, &mut 0).map(drop)
    }

    /// Puts the commit's verdict in the outbox, for where the config sends it now.
    pub(super) fn post_again(&self, project: &Project<'_>, sha: &Sha, seen: &Health) -> Result<()> {
        // With the outbox open, any run that ends from now on posts after us.
        let (outbox, records) = (self.store.open_outbox()?, &project.records);
        let shows_pending = |entry: &Entry| {
            let Run { repo, posts, recheck, subject, .. } = &entry.run;
            *repo == records.name
                && entry.sha() == sha
                && *posts
                && recheck.is_none()
                && !subject.is_deploy()
        };
        let is_pending = self.store.live_entries()?.iter().any(shows_pending);
        let row = records.verdict_given(&records.results().attempts_of(sha)?, seen);
        let Some(run) = row.filter(|_| !is_pending).and_then(|row| records.record_of(&row)) else {
            return Ok(());
        };
        let Some(destination) = self.destination(project, Some(&run)) else { return Ok(()) };
        let mut statuses = destination.verdicts(&run);
        let mut entry = Entry::new(run, Token::new()?, Some(destination));
        outbox.supersede(&entry, &statuses)?;
        // The run has one entry, and what still waits in it ends a pending status.
        let is_own = |old: &Entry| (&old.run.repo, old.run.id) == (&entry.run.repo, entry.run.id);
        let waiting = outbox.waiting()?.into_iter().filter(is_own).filter_map(|old| old.unsent);
        statuses.extend(waiting.flat_map(|unsent| unsent.statuses));
        entry.unsent =
            Some(UnsentStatuses::because("the status on GitHub is out of date", statuses));
        outbox.update(&entry)
    }

    /// Sends what waits in the outbox. `is_urged` picks entries to try despite our back-off.
    pub(super) fn post_backlog(&self, is_urged: impl Fn(&Entry) -> bool) -> Result<Delivery> {
        let mut delivery = Delivery::default();
        if !self.store.has_unsent_statuses()? {
            return Ok(delivery);
        }
        let outbox = self.store.open_outbox()?;
        let (mut silent_hosts, mut sent) = (HashSet::new(), 0);
        for mut entry in outbox.waiting()? {
            // The fix for a refusal may have been to correct the slug.
            if let Some((destination, repo)) =
                entry.destination.as_mut().zip(self.config.find(&entry.run.repo))
            {
                destination.slug = repo.slug.clone();
            }
            let host = entry.destination.as_ref().map(|destination| destination.slug.host.clone());
            let is_due = is_urged(&entry)
                || entry.unsent.as_ref().is_some_and(|unsent| unsent.is_due(SystemTime::now()));
            if !self.posts
                || !is_due
                || silent_hosts.contains(&host)
                || interrupt::pending().is_some()
            {
                delivery.left += 1;
                continue;
            }
            match self.send(&outbox, &mut entry, &mut sent)? {
                Sent::Posted => {
                    let Run { repo, subject, .. } = &entry.run;
                    if entry.run.id > 0 {
                        self.progress(&format!(
                            "{repo}: posted the verdict on {}",
                            subject.short()
                        ));
                    }
                    delivery.posted += 1;
                }
                Sent::Withheld => {}
                Sent::Stopped(trouble) => {
                    if matches!(trouble, Trouble::Unreachable | Trouble::RateLimited(_)) {
                        silent_hosts.insert(host);
                    }
                    delivery.left += 1;
                }
            }
        }
        Ok(delivery)
    }

    /// Posts the entry's statuses in order.
    fn send(&self, outbox: &Outbox, entry: &mut Entry, sent: &mut usize) -> Result<Sent> {
        let (mut trouble, mut fate) = (None, Sent::Withheld);
        let Some(mut unsent) = entry.unsent.take() else { return Ok(fate) };
        while let Some((status, destination)) =
            unsent.statuses.first().zip(entry.destination.as_ref())
            && self.posts
            && trouble.is_none()
        {
            if *sent >= BURST {
                wakeup::pause(PAUSE)?;
            }
            *sent += 1;
            match self.send_one(entry, destination, status) {
                Ok(is_posted) => {
                    unsent.statuses.remove(0);
                    fate = if is_posted { Sent::Posted } else { fate };
                }
                Err(rejection) => {
                    trouble = Some(rejection.trouble);
                    note_rejection(&mut unsent, rejection);
                }
            }
        }
        test_hooks::crash_point("posted");
        if trouble.is_some() {
            let next = if unsent.is_hopeless() {
                "dropped after seven days"
            } else {
                "it stands, and waits to be posted"
            };
            self.warn(&format!("{} ({next})", could_not_post(entry, "verdict", &unsent.cause)));
        }
        entry.unsent = Some(unsent).filter(|unsent| !unsent.is_hopeless());
        outbox.update(entry)?;
        Ok(trouble.map_or(fate, Sent::Stopped))
    }

    /// False if it is withheld.
    pub(super) fn send_one(
        &self,
        entry: &Entry,
        destination: &Destination,
        status: &Status,
    ) -> Result<bool, Rejection> {
        let (slug, github) = (&destination.slug, self.github.marked(&entry.token));
        self.store.rate_limit(&slug.host, Quota::Rest).allow(|| {
            if !(destination.is_by_hand && is_polled(&github, slug, entry.sha(), status)?) {
                return github.post(slug, entry.sha(), status).map(|()| true);
            }
            if status.state.is_some() {
                self.progress(&format!(
                    "{}: {} has a `{}` status from a machine that polls, so this verdict is not posted",
                    entry.run.repo,
                    entry.run.subject.short(),
                    status.context
                ));
            }
            Ok(false)
        })
    }
}

/// Whether `status` would replace one that was not posted by hand.
fn is_polled(github: &GitHub, slug: &Slug, sha: &Sha, status: &Status) -> Result<bool, Rejection> {
    match github.description_of(slug, sha, &status.context) {
        // The post will tell whether it is the commit or the repo that is missing.
        Err(Rejection { trouble: Trouble::NotFound, .. }) => Ok(false),
        shown => Ok(shown?.is_some_and(|description| !Status::says_by_hand(&description))),
    }
}

fn note_rejection(unsent: &mut UnsentStatuses, rejection: Rejection) {
    unsent.awaits_push = rejection.trouble == Trouble::NotPushed;
    match rejection.trouble {
        Trouble::NotPushed | Trouble::NotFound | Trouble::Refused => {
            unsent.note_refusal(SystemTime::now());
        }
        Trouble::SignedOut => unsent.note_sign_out(SystemTime::now()),
        Trouble::Unreachable | Trouble::Server | Trouble::RateLimited(_) => {}
    }
    unsent.cause = rejection.cause;
}

fn could_not_post(entry: &Entry, what: &str, cause: &str) -> String {
    format!(
        "{}: could not post the {what} on {}: {cause}",
        entry.run.repo,
        entry.run.subject.short()
    )
}
