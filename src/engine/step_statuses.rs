//! The statuses that `step_statuses` posts while a run goes on. Its verdict brings all that is left.

use anyhow::Result;

use super::Engine;
use crate::model::{Recheck, Run, StepId};
use crate::store::journal::Entry;

pub struct StepStatuses<'a> {
    engine: &'a Engine<'a>,
    /// `None` if there is nothing to post, or once GitHub has not taken a status.
    entry: Option<&'a mut Entry>,
}

impl<'a> StepStatuses<'a> {
    pub fn new(engine: &'a Engine<'a>, entry: Option<&'a mut Entry>) -> Self {
        let is_wanted = |entry: &&mut Entry| {
            entry.destination.as_ref().is_some_and(|to| to.step_statuses)
                && entry.run.recheck != Some(Recheck::Follow)
        };
        Self { engine, entry: entry.filter(is_wanted) }
    }

    /// Shows the rows from `first` on as pending.
    pub fn announce(&mut self, run: &Run, first: StepId) -> Result<()> {
        if let Some(entry) = self.entry.as_mut().filter(|_| first.0 < run.steps.len()) {
            // Recovery must know of each pending status before GitHub does.
            entry.run = run.clone();
            self.engine.store.journal().save(entry)?;
            self.engine.post_pending(entry, |destination| destination.pending_steps(run, first));
        }
        Ok(())
    }

    /// Posts the final status of a row that has ended.
    pub fn conclude(&mut self, run: &Run, id: StepId) {
        let Some(entry) = &mut self.entry else { return };
        let status = entry.destination.as_ref().and_then(|to| to.step_verdict(run, &run.steps[id]));
        if status.is_some_and(|status| !self.engine.post_early(entry, status).unwrap_or(false)) {
            self.entry = None;
        }
    }
}
