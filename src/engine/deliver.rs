//! Posting statuses, and keeping in the journal those that GitHub did not take.

use std::collections::HashSet;
use std::time::{Duration, SystemTime};

use anyhow::Result;

use super::Engine;
use crate::github::{Rejection, Trouble};
use crate::model::{Destination, Run, State, Status};
use crate::store::journal::{Debt, Entry, Refusals};
use crate::sys::lock::MachineLock;
use crate::sys::{crash, interrupt, wakeup};

/// GitHub asks for a second between writes in bulk. This many in a row are not bulk yet.
const BURST: usize = 20;
const PAUSE: Duration = Duration::from_secs(1);
const FIRST_BACK_OFF: Duration = Duration::from_mins(5);
const LONGEST_BACK_OFF: Duration = Duration::from_hours(6);
const GIVE_UP_AFTER: Duration = Duration::from_hours(7 * 24);

/// What came of sending the verdicts that waited.
#[derive(Debug, Clone, Copy, Default, serde::Serialize)]
pub struct Delivery {
    pub posted: usize,
    pub left: usize,
}

impl Engine<'_> {
    /// `local-ci post`. A running check does not hold it up.
    pub fn post(&self) -> Result<Delivery> {
        let (entries, unreadable) = self.store.journal().entries()?;
        if (!unreadable.is_empty() || entries.iter().any(|entry| entry.debt.is_none()))
            && let Some(lock) = MachineLock::try_take(self.store.root())?
        {
            self.recover(&lock)?;
        }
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
            if let Err(rejection) = self.send(entry, destination, status) {
                // The verdict meets the same answer, and says so then.
                if rejection.trouble != Trouble::NotPushed && interrupt::pending().is_none() {
                    self.warn(&could_not_post(entry, "pending status", &rejection.cause));
                }
                return;
            }
        }
    }

    /// Posts a run's final statuses and closes its entry, or leaves them there as a debt.
    pub(super) fn post_verdict(&self, entry: &mut Entry, statuses: Vec<Status>) -> Result<()> {
        let journal = self.store.journal();
        let _posting = journal.posting_lock()?;
        self.supersede(entry, &statuses)?;
        let cause = "posting was switched off".to_owned();
        entry.debt = Some(Debt { statuses, cause, awaits_push: false, refusals: None });
        self.pay(entry, &mut 0).map(drop)
    }

    /// Sends what waits in the journal. `is_urged` picks entries to try despite our back-off.
    pub(super) fn post_backlog(&self, is_urged: impl Fn(&Entry) -> bool) -> Result<Delivery> {
        let (journal, mut delivery) = (self.store.journal(), Delivery::default());
        let debts = || {
            Ok::<_, anyhow::Error>(
                journal.entries()?.0.into_iter().filter(|entry| entry.debt.is_some()),
            )
        };
        if debts()?.next().is_none() {
            return Ok(delivery);
        }
        let _posting = journal.posting_lock()?;
        let (mut silent_hosts, mut sent) = (HashSet::new(), 0);
        for mut entry in debts()? {
            // The mend for a refusal may have been to correct the slug.
            if let Some((destination, repo)) =
                entry.destination.as_mut().zip(self.config.find(&entry.run.repo))
            {
                destination.slug = repo.slug.clone();
            }
            let host = entry.destination.as_ref().map(|destination| destination.slug.host.clone());
            let is_due = is_urged(&entry) || entry.debt.as_ref().is_some_and(is_due);
            if !self.posts
                || !is_due
                || silent_hosts.contains(&host)
                || interrupt::pending().is_some()
            {
                delivery.left += 1;
                continue;
            }
            let Some(trouble) = self.pay(&mut entry, &mut sent)? else {
                self.progress(&format!(
                    "{}: posted the verdict on {}",
                    entry.run.repo,
                    entry.run.subject.short()
                ));
                delivery.posted += 1;
                continue;
            };
            if matches!(trouble, Trouble::Unreachable | Trouble::RateLimited { .. }) {
                silent_hosts.insert(host);
            }
            delivery.left += 1;
        }
        Ok(delivery)
    }

    /// After a red run that is not to be posted, an older green must not go out either. Its pending
    /// status still has to end.
    pub(super) fn withdraw_green(&self, red: &Run) -> Result<()> {
        let journal = self.store.journal();
        let _posting = journal.posting_lock()?;
        let is_same_commit =
            |older: &Entry| older.run.repo == red.repo && older.run.subject.sha == red.subject.sha;
        for mut older in journal.entries()?.0.into_iter().filter(is_same_commit) {
            let Some(debt) = &mut older.debt else { continue };
            for status in
                debt.statuses.iter_mut().filter(|status| status.state == Some(State::Success))
            {
                (status.state, status.description) =
                    (Some(State::Error), "superseded by a later check".to_owned());
            }
            journal.save(&older)?;
        }
        Ok(())
    }

    /// Takes out of older debts what `statuses` are about to replace.
    fn supersede(&self, newer: &Entry, statuses: &[Status]) -> Result<()> {
        let journal = self.store.journal();
        let slug_of =
            |entry: &Entry| entry.destination.as_ref().map(|destination| destination.slug.clone());
        // A repo's slug may have been corrected since, and two repos may share one.
        let is_same_commit = |older: &Entry| {
            older.run.subject.sha == newer.run.subject.sha
                && (older.run.repo == newer.run.repo || slug_of(older) == slug_of(newer))
        };
        for mut older in journal.entries()?.0.into_iter().filter(is_same_commit) {
            let Some(debt) = &mut older.debt else { continue };
            debt.statuses.retain(|old| !statuses.iter().any(|new| new.shares_context_with(old)));
            if debt.statuses.is_empty() { journal.close(&older)? } else { journal.save(&older)? }
        }
        Ok(())
    }

    /// Posts the entry's debt in order, and says what stopped it, if anything did.
    fn pay(&self, entry: &mut Entry, sent: &mut usize) -> Result<Option<Trouble>> {
        let (journal, mut trouble) = (self.store.journal(), None);
        let Some(mut debt) = entry.debt.take() else { return Ok(None) };
        while let Some((status, destination)) =
            debt.statuses.first().zip(entry.destination.as_ref())
            && self.posts
            && trouble.is_none()
        {
            if *sent >= BURST {
                wakeup::pause(PAUSE)?;
            }
            *sent += 1;
            match self.send(entry, destination, status) {
                Ok(()) => drop(debt.statuses.remove(0)),
                Err(rejection) => {
                    trouble = Some(rejection.trouble);
                    note_rejection(&mut debt, rejection);
                }
            }
        }
        crash::point("posted");
        let is_hopeless = (debt.refusals.as_ref()).is_some_and(|refusals| {
            refusals.last.duration_since(refusals.first).is_ok_and(|span| span >= GIVE_UP_AFTER)
        });
        if trouble.is_some() {
            let fate = if is_hopeless {
                "dropped after seven days"
            } else {
                "it stands, and waits to be posted"
            };
            self.warn(&format!("{} ({fate})", could_not_post(entry, "verdict", &debt.cause)));
        }
        if debt.statuses.is_empty() || is_hopeless {
            journal.close(entry)?;
        } else {
            entry.debt = Some(debt);
            journal.save(entry)?;
        }
        Ok(trouble)
    }

    fn send(
        &self,
        entry: &Entry,
        destination: &Destination,
        status: &Status,
    ) -> Result<(), Rejection> {
        let (slug, github) = (&destination.slug, self.github.marked(&entry.token));
        within_rate_limit(&self.store, &slug.host, || {
            github.post(slug, &entry.run.subject.sha, status)
        })
    }
}

/// Makes a call to `host` unless it has told us to wait, and takes note if it does so now.
pub(super) fn within_rate_limit<T>(
    store: &crate::store::Store,
    host: &str,
    call: impl FnOnce() -> Result<T, Rejection>,
) -> Result<T, Rejection> {
    let journal = store.journal();
    if let Some(until) = journal.rate_limit(host) {
        return Err(Rejection::rate_limited(until));
    }
    call().inspect_err(|rejection| {
        if let Trouble::RateLimited { until } = rejection.trouble {
            // If this is lost, the next call is refused in the same way.
            let _ = journal.note_rate_limit(host, until);
        }
    })
}

fn note_rejection(debt: &mut Debt, rejection: Rejection) {
    debt.awaits_push = rejection.trouble == Trouble::NotPushed;
    if matches!(rejection.trouble, Trouble::NotPushed | Trouble::SignedOut | Trouble::Refused) {
        let now = SystemTime::now();
        let refusals = debt.refusals.get_or_insert(Refusals { count: 0, first: now, last: now });
        (refusals.count, refusals.last) = (refusals.count + 1, now);
        // One status that GitHub will not have must not hold up the others for ever.
        debt.statuses.rotate_left(1);
    }
    debt.cause = rejection.cause;
}

fn is_due(debt: &Debt) -> bool {
    debt.refusals.as_ref().is_none_or(|refusals| {
        let back_off =
            FIRST_BACK_OFF.saturating_mul(2_u32.saturating_pow(refusals.count.saturating_sub(1)));
        // A clock that has been set back makes it due, too.
        !refusals.last.elapsed().is_ok_and(|waited| waited < back_off.min(LONGEST_BACK_OFF))
    })
}

fn could_not_post(entry: &Entry, what: &str, cause: &str) -> String {
    format!(
        "{}: could not post the {what} on {}: {cause}",
        entry.run.repo,
        entry.run.subject.short()
    )
}
