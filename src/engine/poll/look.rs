//! What every poll does, even on a busy machine: recover, list, update the queue, stop what is
//! superseded, and send what waits.

use std::collections::HashSet;
use std::time::{Duration, Instant, SystemTime};

use anyhow::Result;

use super::Poll;
use super::listing::{Lister, Listing, OpenPulls, PullsWanted};
use crate::config::Repo;
use crate::engine::notify::Tries;
use crate::engine::{Engine, Project};
use crate::model::{Head, Sha, Tier};
use crate::store::queue::SavedQueue;
use crate::sys::{interrupt, lock, parallel, test_hooks};

const LISTING_LIFE: Duration = Duration::from_secs(10);
/// A hanging origin must not slow every listing, nor wait out a backlog of hours.
const REST_FOR_UNREACHABLE: Duration = Duration::from_mins(10);
/// After this a poll looks without its turn, so that one which is suspended stops no other.
const WAIT_FOR_TURN: Duration = Duration::from_secs(45);

impl Poll {
    /// Takes the shared queue as it is now, which another poll may have filled, and looks if that is old.
    pub(super) fn catch_up(&mut self, engine: &Engine<'_>) {
        let life = test_hooks::duration("LOCAL_CI_LISTING_LIFE", LISTING_LIFE);
        let is_fresh = |saved: &SavedQueue| {
            saved.config == engine.config.digest()
                && saved.listed.is_some_and(|time| time.elapsed().is_ok_and(|age| age < life))
        };
        match engine.store.saved_queue().filter(is_fresh) {
            Some(saved) => self.seen = Some(saved),
            None if interrupt::signal().is_some() => {}
            None => self.look(engine),
        }
    }

    pub(super) fn look(&mut self, engine: &Engine<'_>) {
        let turn = lock::unless_stopped(&engine.store.root().join(".look.lock"), WAIT_FOR_TURN);
        let recovered = engine.or_warn("could not read the journal", engine.recover());
        // A run that begins later may be of a head that is newer than our listing.
        let running = engine.store.live_entries().unwrap_or_default();
        let (listed, listings) = (SystemTime::now(), self.list(engine));
        if interrupt::signal().is_some() {
            return;
        }
        for listing in &listings {
            self.report_faults(engine, listing);
            engine.or_warn("could not note the poll", note_listing(engine, listing, listed));
        }
        engine.or_warn("could not note the poll", engine.store.last_poll().touch());
        self.refill_queue(engine, &listings);
        engine.stop_superseded(&running, &listings);
        let finished = engine.finish_dropped(&listings);
        drop(turn);

        let pushed: HashSet<&Sha> = listings.iter().flat_map(|listing| &listing.settled).collect();
        let sent = finished.and(engine.post_backlog(|entry| {
            entry.unsent.as_ref().is_some_and(|unsent| unsent.awaits_push)
                && pushed.contains(entry.sha())
        }));
        let is_sent = engine.or_warn("could not post what waits", sent).is_some();
        let faults = listings.iter().map(|listing| (listing.repo.name(), listing.faults.first()));
        let noticed = engine.notice_lasting_problems(faults);
        engine.or_warn("could not notify", noticed.and(engine.send_notices(Tries::Any)));
        self.is_in_order &= engine.is_quiet.get() || recovered == Some(true) && is_sent;
    }

    fn list<'a>(&mut self, engine: &Engine<'a>) -> Vec<Listing<'a>> {
        let Engine { config, store, github, .. } = engine;
        self.unreachable.retain(|_, since| since.elapsed() < REST_FOR_UNREACHABLE);
        let is_wanted = |repo: &&Repo| !self.unreachable.contains_key(repo.name());
        let repos: Vec<&Repo> = config.repos.iter().filter(is_wanted).collect();
        let extra = store.saved_queue().filter(|saved| saved.has_extra_pulls).unwrap_or_default();
        let (lister, prs) = (Lister { config, store, github }, self.options.prs);
        parallel::map(&repos, |repo| {
            let own = extra.queue.heads().filter(|head| head.repo == repo.name());
            let queued: Vec<u64> = own.filter_map(|head| head.subject.pull_request()).collect();
            let pulls = match queued {
                _ if prs || repo.prs => PullsWanted::All,
                queued if queued.is_empty() => PullsWanted::None,
                queued => PullsWanted::Only(queued),
            };
            lister.list(repo, &pulls)
        })
    }

    fn report_faults(&mut self, engine: &Engine<'_>, listing: &Listing<'_>) {
        let name = listing.repo.name();
        if listing.refs.is_none() {
            self.unreachable.insert(name.to_owned(), Instant::now());
        }
        // `status` shows them, and so does the next poll that has a slot.
        for fault in listing.faults.iter().filter(|_| !engine.is_quiet.get()) {
            self.is_in_order = false;
            let message = format!("{name}: {fault}");
            if self.reported.insert(message.clone()) {
                engine.warn(&message);
            }
        }
    }

    fn refill_queue(&mut self, engine: &Engine<'_>, listings: &[Listing<'_>]) {
        let config = engine.config;
        // What this look could not see keeps its place.
        let is_unseen = |head: &&Head| match listings.iter().find(|it| it.repo.name() == head.repo)
        {
            None => config.find(&head.repo).is_some(),
            Some(listing) => {
                matches!(listing.pulls, OpenPulls::Unknown) && head.subject.pull_request().is_some()
            }
        };
        let is_extra = |head: &Head| {
            head.subject.pull_request().is_some()
                && config.find(&head.repo).is_some_and(|it| !it.prs)
        };
        let saved = engine.store.edit_queue(|saved| {
            let listed =
                listings.iter().flat_map(|listing| listing.deploys.iter().chain(&listing.due));
            let mut due: Vec<Head> =
                saved.queue.heads().filter(is_unseen).chain(listed).cloned().collect();
            for entry in engine.store.live_entries().unwrap_or_default() {
                due.retain(|head| !head.waits_for(&entry.run.repo, &entry.run.subject));
            }
            saved.has_extra_pulls = due.iter().any(is_extra);
            saved.queue.refill(due);
            (saved.config, saved.listed) = (config.digest(), Some(SystemTime::now()));
            // A time that is yet to come is from before the clock was set back.
            let newest = saved.newest_poll.filter(|time| time.elapsed().is_ok());
            saved.newest_poll = newest.max(Some(self.began));
            self.seen = Some(saved.clone());
        });
        engine.or_warn("could not save the queue", saved);
    }
}

/// In this order, a kill in between only has the verdicts posted twice.
fn note_listing(engine: &Engine<'_>, listing: &Listing<'_>, listed: SystemTime) -> Result<()> {
    let project = Project::configured(&engine.store, listing.repo);
    listing
        .outdated
        .iter()
        .try_for_each(|sha| engine.post_again(&project, sha, &listing.health))?;
    if listing.has_health_changed {
        project.records.save_health(&listing.health)?;
    }
    for head in listing.branches.iter().filter(|head| head.tier == Tier::NamedBranch) {
        engine.notice_head(&project.records, &head.subject.reference, head.sha(), listed)?;
    }
    if listing.due.is_empty() && listing.deploys.is_empty() {
        project.records.note_refusal(None)?;
    }
    Ok(())
}
