//! The pipeline, and the commands that send targets through it. Start at `pipeline/mod.rs`.

mod admission;
mod announce;
pub mod bisect;
pub mod check;
mod deliver;
mod deploy;
mod edits;
mod estimates;
pub mod fixes;
mod history;
mod markers;
mod notify;
mod observer;
mod pipeline;
mod planning;
pub mod poll;
mod project;
pub mod prune;
mod recorder;
mod recovery;
mod reuse;
mod run;
pub mod select;
mod settle;
mod step_statuses;
mod surroundings;
mod target;
pub mod wait;
mod workflows;

use std::cell::Cell;

use anyhow::Result;

use crate::config::Config;
use crate::error;
use crate::github::GitHub;
use crate::model::{Event, Listener};
use crate::store::Store;

pub use deliver::Delivery;
pub use pipeline::Checked;
pub use planning::Preview;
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
    /// Set while a poll finds every slot taken.
    is_quiet: Cell<bool>,
    has_notify_failed: Cell<bool>,
}

impl<'a> Engine<'a> {
    pub fn new(config: &'a Config, listener: Box<dyn Listener + 'a>, posts: bool) -> Result<Self> {
        let store = Store::create(config.state())?;
        let github = GitHub::new(config.network_timeout());
        Ok(Self {
            config,
            store,
            github,
            listener,
            posts,
            is_quiet: Cell::new(false),
            has_notify_failed: Cell::new(false),
        })
    }

    pub fn store(&self) -> &Store {
        &self.store
    }

    fn progress(&self, message: &str) {
        self.tell(Event::Progress(message));
    }

    fn warn(&self, message: &str) {
        self.tell(Event::Warning(message));
    }

    fn tell(&self, event: Event<'_>) {
        if !self.is_quiet.get() {
            self.listener.hear(event);
        }
    }

    /// For work whose failure must not stop what follows it.
    fn or_warn<T>(&self, what: &str, result: Result<T>) -> Option<T> {
        result.inspect_err(|error| self.warn(&format!("{what}: {}", error::explain(error)))).ok()
    }
}
