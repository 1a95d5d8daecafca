//! `local-ci poll`: check each watched head that has no verdict.

mod listing;
mod order;
mod pulls;

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use anyhow::Result;

use self::listing::{Head, Lister};
use self::order::Turns;
use super::target::Target;
use super::{Engine, Project};
use crate::error;
use crate::model::{Occasion, Sha};
use crate::sys::lock::MachineLock;
use crate::sys::{interrupt, parallel, test_hooks};
use crate::workspace::CommitSource;

const LISTING_LIFE: Duration = Duration::from_secs(10);
/// A hanging origin must not slow every listing, nor wait out a backlog of hours.
const REST_FOR_BROKEN: Duration = Duration::from_mins(10);

#[derive(Debug, Clone, Copy)]
pub struct PollOptions {
    /// Pull requests of every repo, and not only of those that set `prs`.
    pub prs: bool,
    /// The most checks to run.
    pub limit: Option<usize>,
}

struct Poll<'a> {
    engine: &'a Engine<'a>,
    options: PollOptions,
    /// Last is next.
    queue: Vec<Head>,
    /// Repos, by index, that could not be polled, and when.
    broken: HashMap<usize, Instant>,
    /// The heads that this poll has checked. Another try is for a later poll.
    checked: HashSet<(usize, (Sha, Occasion))>,
    turns: Turns,
    reported: HashSet<String>,
    is_in_order: bool,
}

impl Engine<'_> {
    /// Says whether every repo could be polled. A busy machine is no fault.
    pub fn poll(&self, options: PollOptions) -> Result<bool> {
        let Some(lock) = MachineLock::try_take(self.store.root())? else { return Ok(true) };
        let mut poll = Poll {
            engine: self,
            options,
            queue: Vec::new(),
            broken: HashMap::new(),
            checked: HashSet::new(),
            turns: Turns::default(),
            reported: HashSet::new(),
            is_in_order: self.recover(&lock)?,
        };
        self.prune_daily();
        poll.work_through_heads(&lock)?;
        Ok(poll.is_in_order)
    }
}

impl Poll<'_> {
    fn work_through_heads(&mut self, lock: &MachineLock) -> Result<()> {
        let listing_life = test_hooks::duration("LOCAL_CI_LISTING_LIFE", LISTING_LIFE);
        let mut listed = self.list();
        while interrupt::signal().is_none()
            && !self.has_reached_limit()
            && let Some(head) = self.queue.pop()
        {
            self.check(lock, &head);
            if interrupt::signal().is_none()
                && !self.has_reached_limit()
                && (self.engine.give_way(lock)? || listed.elapsed() > listing_life)
            {
                listed = self.list();
            }
        }
        Ok(())
    }

    fn has_reached_limit(&self) -> bool {
        self.options.limit.is_some_and(|limit| self.checked.len() >= limit)
    }

    /// Fills the queue afresh, sends what waits to be posted, and says when it had done so.
    fn list(&mut self) -> Instant {
        let Engine { config, store, github, .. } = self.engine;
        self.broken.retain(|_, since| since.elapsed() < REST_FOR_BROKEN);
        let wanted: Vec<usize> =
            (0..config.repos.len()).filter(|repo| !self.broken.contains_key(repo)).collect();
        let lister = Lister { config, store, github, prs: self.options.prs };
        let listings = parallel::map(&wanted, |&repo| lister.list(repo));
        if interrupt::signal().is_some() {
            return Instant::now();
        }
        self.engine.or_warn("could not note the poll", store.last_poll().touch());
        self.queue.clear();
        let mut pushed = HashSet::new();
        for listing in listings {
            for fault in &listing.faults {
                self.report(listing.repo, fault);
            }
            if listing.is_unreachable {
                self.broken.insert(listing.repo, Instant::now());
            }
            let project = Project::configured(store, &config.repos[listing.repo]);
            // In this order, a kill in between only has the verdicts posted twice.
            let noted = (listing.renamed.into_iter())
                .try_for_each(|run| self.engine.post_again(&project, run))
                .and_then(|()| {
                    listing.changed_health.iter().try_for_each(|it| project.records.save_health(it))
                });
            self.engine.or_warn("could not note the poll", noted);
            self.queue.extend(listing.due);
            pushed.extend(listing.settled);
        }
        self.queue.retain(|head| !self.checked.contains(&(head.repo, head.key())));
        self.queue = self.turns.in_order(std::mem::take(&mut self.queue));
        self.queue.reverse();

        let sent = self.engine.post_backlog(|entry| {
            entry.unsent.as_ref().is_some_and(|unsent| unsent.awaits_push)
                && pushed.contains(entry.sha())
        });
        self.is_in_order &= self.engine.or_warn("could not post what waits", sent).is_some();
        Instant::now()
    }

    fn check(&mut self, lock: &MachineLock, head: &Head) {
        let (Engine { config, store, .. }, index) = (self.engine, head.repo);
        let project = Project::configured(store, &config.repos[index]);
        let source = CommitSource::of_repo(config, &config.repos[index], project.records.clone());
        match self.engine.run_target(Target::of_commit(
            lock,
            &project,
            head.subject.clone(),
            source,
        )) {
            Ok(_) => {
                self.turns.note(head);
                self.checked.insert((index, head.key()));
            }
            Err(_) if interrupt::signal().is_some() => {}
            Err(error) => {
                let (fault, mut health) = (error::explain(&error), project.records.health());
                self.report(index, &fault);
                health.problems.push(fault);
                self.engine
                    .or_warn("could not note the problem", project.records.save_health(&health));
                self.broken.insert(index, Instant::now());
                self.queue.retain(|head| head.repo != index);
            }
        }
    }

    fn report(&mut self, repo: usize, fault: &str) {
        let message = format!("{}: {fault}", self.engine.config.repos[repo].name());
        self.is_in_order = false;
        if self.reported.insert(message.clone()) {
            self.engine.warn(&message);
        }
    }
}
