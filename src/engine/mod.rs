//! The pipeline, and the commands that send targets through it. Start at `pipeline.rs`.

pub mod bisect;
pub mod check;
mod deliver;
mod edits;
mod estimates;
pub mod fixes;
mod history;
mod markers;
mod observer;
mod pipeline;
pub mod poll;
mod project;
pub mod prune;
mod recorder;
mod recovery;
mod reuse;
mod run;
pub mod select;
mod settle;
mod surroundings;
mod target;
pub mod wait;

use anyhow::{Result, bail};

use crate::config::Config;
use crate::error::{self, Problem, ProblemKind};
use crate::github::GitHub;
use crate::model::{Event, Listener};
use crate::store::Store;
use crate::sys::lock::MachineLock;

pub use deliver::Delivery;
pub use pipeline::Checked;
pub use project::{LocalProject, Project, missing_requirements};
pub use reuse::ReuseMode;
pub use run::{RunOptions, Wanted};

pub struct Engine<'a> {
    config: &'a Config,
    store: Store,
    github: GitHub,
    listener: Box<dyn Listener + 'a>,
    /// Whether this invocation may post at all.
    posts: bool,
}

impl<'a> Engine<'a> {
    pub fn new(config: &'a Config, listener: Box<dyn Listener + 'a>, posts: bool) -> Result<Self> {
        let store = Store::create(config.state())?;
        Ok(Self { config, store, github: GitHub::new(config.network_timeout()), listener, posts })
    }

    pub fn store(&self) -> &Store {
        &self.store
    }

    /// Takes the machine, waiting for it if told to, and settles what a dead process left.
    fn take_machine(&self, wait: bool) -> Result<MachineLock> {
        if wait && MachineLock::is_held_by_our_parent(self.store.root()) {
            bail!(Problem::new(
                ProblemKind::Busy,
                "the machine is busy with the check that started this command",
                "inside a check, use `local-ci check`",
            ));
        }
        let lock = if wait {
            let waiting = || self.progress("another check is running; waiting for it to finish");
            MachineLock::take(self.store.root(), waiting)?
        } else {
            MachineLock::try_take(self.store.root())?.ok_or_else(|| {
                let fix = "add --wait to go next, or see `local-ci status`";
                Problem::new(
                    ProblemKind::Busy,
                    "the machine is busy: another check is running",
                    fix,
                )
            })?
        };
        self.recover(&lock)?;
        Ok(lock)
    }

    /// Lets those who wait for the machine go first, and says whether any did.
    fn give_way(&self, lock: &MachineLock) -> Result<bool> {
        let gave_way = lock.give_way()?;
        if gave_way {
            self.recover(lock)?;
        }
        Ok(gave_way)
    }

    fn progress(&self, message: &str) {
        self.listener.hear(Event::Progress(message));
    }

    fn warn(&self, message: &str) {
        self.listener.hear(Event::Warning(message));
    }

    /// For work whose failure must not stop what follows it.
    fn or_warn<T>(&self, what: &str, result: Result<T>) -> Option<T> {
        result.inspect_err(|error| self.warn(&format!("{what}: {}", error::explain(error)))).ok()
    }
}
