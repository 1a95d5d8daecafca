//! `local-ci poll`: look at origins, then work through the queue for as long as a slot is to be had.
//!
//! Polls may overlap. `look.rs` is what each does even on a busy machine, and `turn.rs` checks one head.

mod listing;
mod look;
mod pulls;
mod stale;
mod turn;

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant, SystemTime};

use anyhow::Result;

use super::admission::claims_of;
use super::announce::Announced;
use super::deliver::BURST;
use super::{Engine, Project};
use crate::model::{Head, Occasion, Sha, Tier};
use crate::store::claims::Claim;
use crate::store::queue::SavedQueue;
use crate::sys::slots::Slot;
use crate::sys::workers::Workers;
use crate::sys::{interrupt, lock};

pub use pulls::is_author_allowed;
pub use turn::Turn;

/// Nothing tells a poll that another process has let go of its slot.
const LOOK_FOR_SLOT_EVERY: Duration = Duration::from_millis(100);
/// Some timers start no poll while one is running, and a long check must not leave the other slots idle.
const LOOK_BESIDE_WORKERS_EVERY: Duration = Duration::from_mins(1);

#[derive(Debug, Clone, Copy)]
pub struct PollOptions {
    /// Pull requests of every repo, and not only of those that set `prs`.
    pub prs: bool,
    /// The most checks to run.
    pub limit: Option<usize>,
}

/// It outlives each [`Engine`] that it works with, since a new config makes a new one.
pub struct Poll {
    options: PollOptions,
    began: SystemTime,
    /// The shared queue as we last saw it; `None` before the first look.
    seen: Option<SavedQueue>,
    /// Repos whose origins could not be reached, and when.
    unreachable: HashMap<String, Instant>,
    /// When each head had its turn. Another try is for a later poll.
    tried: HashMap<Try, SystemTime>,
    /// The same for repos that could begin no run.
    refused: HashMap<String, SystemTime>,
    workers: Workers<(Head, Vec<Claim>)>,
    checks: usize,
    announcements_left: usize,
    reported: HashSet<String>,
    is_in_order: bool,
}

/// A repo, a head's key and the base that it was to be merged into.
type Try = (String, (Sha, Occasion), Option<Sha>);

impl Poll {
    pub fn new(options: PollOptions) -> Self {
        Self {
            options,
            began: SystemTime::now(),
            seen: None,
            unreachable: HashMap::new(),
            tried: HashMap::new(),
            refused: HashMap::new(),
            workers: Workers::default(),
            checks: 0,
            announcements_left: if options.limit == Some(0) { 0 } else { BURST },
            reported: HashSet::new(),
            is_in_order: true,
        }
    }

    /// Says whether it is done. If not, the config has changed, and it must go on with the new one.
    pub fn work(&mut self, engine: &Engine<'_>) -> Result<bool> {
        if self.seen.is_none() {
            engine.is_quiet.set(!engine.slots().has_free());
            self.look(engine);
            if !engine.is_quiet.get() {
                engine.prune_daily();
            }
        }
        while interrupt::signal().is_none() {
            let next = self.next_turn(engine)?;
            if engine.config.has_changed() {
                return Ok(false);
            }
            let has_begun = next.is_some();
            if let Some((head, slot)) = next {
                engine.is_quiet.set(false);
                self.begin(engine, head, slot)?;
            } else {
                self.tend_waiting(engine);
            }
            if !has_begun && !self.await_room(engine)? {
                break;
            }
            if !self.has_reached_limit() && !engine.config.has_changed() {
                self.catch_up(engine);
            }
        }
        Ok(true)
    }

    /// Waits for the checks that are still running, and says whether every repo could be polled.
    pub fn finish(mut self) -> Result<bool> {
        while !self.workers.is_empty() {
            match self.workers.next_ended()? {
                Some(((head, _), status)) => self.note_turn(&head, Turn::of_worker(status)),
                None => self.workers.pause(LOOK_FOR_SLOT_EVERY)?,
            }
        }
        Ok(self.is_in_order)
    }

    fn next_turn(&mut self, engine: &Engine<'_>) -> Result<Option<(Head, Slot)>> {
        // The queue that is left from another config may hold heads that are no longer watched.
        if self.seen.as_ref().is_some_and(|seen| seen.config != engine.config.digest()) {
            self.look(engine);
        }
        let Some(head) = self.next_head(engine).cloned() else { return Ok(None) };
        Ok(engine.slots().try_take_last()?.map(|slot| (head, slot)))
    }

    /// With one slot the check runs in this process, and else each has its own.
    fn begin(&mut self, engine: &Engine<'_>, head: Head, slot: Slot) -> Result<()> {
        self.checks += 1;
        self.tried.insert(try_of(&head), SystemTime::now());
        if engine.config.slots > 1 {
            let args = turn::worker_args(&head, &slot, engine.posts);
            let claims = claims_for(engine, &head);
            return Ok(self.workers.start((head, claims), &args, slot)?);
        }
        let turn = engine.take_turn(&head, &slot, || self.tend_waiting(engine));
        self.note_turn(&head, turn);
        Ok(())
    }

    fn note_turn(&mut self, head: &Head, turn: Turn) {
        let now = SystemTime::now();
        self.tried.insert(try_of(head), now);
        self.checks -= usize::from(!matches!(turn, Turn::Checked | Turn::CutOff));
        self.is_in_order &= !matches!(turn, Turn::Refused | Turn::CutOff);
        match turn {
            Turn::Skipped => drop(self.tried.remove(&try_of(head))),
            Turn::Refused => drop(self.refused.insert(head.repo.clone(), now)),
            Turn::Checked | Turn::CutOff => {}
        }
    }

    /// Those in the queue that are this poll's to check, in order.
    fn waiting(&self) -> impl Iterator<Item = &Head> {
        let newest_poll = self.seen.as_ref().and_then(|seen| seen.newest_poll);
        let is_by_now = move |time: Option<&SystemTime>| {
            // If the clock is set back, this poll must still not count as a later one.
            time.is_some_and(|&time| newest_poll <= Some(time.max(self.began)))
        };
        self.seen.iter().flat_map(|seen| seen.queue.heads()).filter(move |head| {
            !is_by_now(self.tried.get(&try_of(head))) && !is_by_now(self.refused.get(&head.repo))
        })
    }

    /// The first that no running check stands in the way of.
    fn next_head(&self, engine: &Engine<'_>) -> Option<&Head> {
        if self.has_reached_limit() || engine.config.slots > 1 && !Workers::<Head>::can_start() {
            return None;
        }
        let is_taken = |claim: &Claim| {
            // A worker takes its claims a moment after it starts.
            self.workers.tasks().any(|(_, own)| own.contains(claim))
                || engine.store.is_claimed(claim)
        };
        let only_follows = self.waiting().next()?.tier == Tier::Follow;
        (self.waiting().filter(|head| only_follows || head.tier != Tier::Follow))
            .find(|head| !claims_for(engine, head).iter().any(is_taken))
    }

    /// Lets GitHub show which heads have to wait, and clears their way of runs that only follow a base.
    fn tend_waiting(&mut self, engine: &Engine<'_>) {
        let waiting = || self.waiting().filter(|head| head.tier != Tier::Follow);
        if waiting().next().is_some() {
            engine.stop_follow_runs(waiting().count(), |_| true);
        }
        let mut left = self.announcements_left;
        for (head, repo) in waiting().filter_map(|it| Some((it, engine.config.find(&it.repo)?))) {
            if left == 0 || !engine.posts || interrupt::signal().is_some() {
                break;
            }
            left = match engine.or_warn("could not update the queue", engine.announce(repo, head)) {
                Some(Announced::NeedNotBe) => left,
                Some(Announced::Now) => left - 1,
                Some(Announced::Rejected) | None => 0,
            };
        }
        self.announcements_left = left;
    }

    /// Waits until a worker has ended, or a slot is free for a head that waits. False if this poll has
    /// nothing to wait for.
    fn await_room(&mut self, engine: &Engine<'_>) -> Result<bool> {
        let wants_slot = self.checks > 0 && self.next_head(engine).is_some();
        // A poll that has lost its slot to `run --wait` goes on afterwards. One such is enough.
        let standing_by = engine.store.root().join(".standing-by.lock");
        let place = wants_slot.then(|| lock::try_exclusive(&standing_by)).transpose()?.flatten();
        let since = Instant::now();
        while (place.is_some() || !self.workers.is_empty()) && interrupt::signal().is_none() {
            if let Some(((head, _), status)) = self.workers.next_ended()? {
                self.note_turn(&head, Turn::of_worker(status));
                self.is_in_order &= engine.recover()?;
                return Ok(true);
            }
            if wants_slot && engine.slots().has_free()
                || !self.workers.is_empty() && since.elapsed() > LOOK_BESIDE_WORKERS_EVERY
            {
                return Ok(true);
            }
            self.workers.pause(LOOK_FOR_SLOT_EVERY)?;
        }
        Ok(false)
    }

    fn has_reached_limit(&self) -> bool {
        self.options.limit.is_some_and(|limit| self.checks >= limit)
    }
}

fn try_of(head: &Head) -> Try {
    (head.repo.clone(), head.key(), head.subject.base_sha().cloned())
}

fn claims_for(engine: &Engine<'_>, head: &Head) -> Vec<Claim> {
    let project = engine.config.find(&head.repo).map(|it| Project::configured(&engine.store, it));
    project.map(|project| claims_of(&project, &head.subject)).unwrap_or_default()
}
