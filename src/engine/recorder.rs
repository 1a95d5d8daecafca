//! Keeps a run's record as it goes, and tells the listener.

use std::time::Instant;

use anyhow::Result;

use crate::exec::Ending;
use crate::model::{Command, Event, Listener, Plan, Run, StepId, StepRecord};
use crate::store::{OpenRun, RepoStore, RunFolder};

pub struct Recorder<'a> {
    listener: &'a dyn Listener,
    records: &'a RepoStore,
    open: OpenRun,
    clock: Instant,
}

impl<'a> Recorder<'a> {
    pub fn open(listener: &'a dyn Listener, records: &'a RepoStore, run: Run) -> Result<Self> {
        Ok(Self { listener, records, open: records.open_run(run)?, clock: Instant::now() })
    }

    pub fn run(&self) -> &Run {
        &self.open.run
    }

    pub fn run_mut(&mut self) -> &mut Run {
        &mut self.open.run
    }

    pub fn folder(&self) -> &RunFolder {
        &self.open.folder
    }

    pub fn plan(&mut self, plan: &Plan) -> Result<()> {
        self.open.run.steps = plan.steps().iter().map(StepRecord::planned).collect();
        self.open.note_run()
    }

    pub fn started(&mut self, id: StepId, command: &Command) -> Result<()> {
        let Self { listener, records, open, clock } = self;
        let record = &mut open.run.steps[id];
        (record.started, record.offset) = (true, clock.elapsed());
        (record.command, record.outcome) = (Some(command.line()), None);
        open.note_step(id)?;
        if let Some(sha) = open.run.subject.commit().filter(|_| open.run.is_one_command()) {
            // So that `tail -f` on the path that a status will name works from the start.
            open.folder.write_whole_log(&open.run, sha)?;
            records.point_commit_log(sha, &open.folder)?;
        }
        listener.hear(Event::StepStarted(&open.run, id));
        Ok(())
    }

    /// The step's own time ends here, whatever is still to be looked at.
    pub fn exited(&mut self, id: StepId) {
        let record = &mut self.open.run.steps[id];
        record.duration = self.clock.elapsed().saturating_sub(record.offset);
    }

    pub fn ended(&mut self, id: StepId, ending: Ending) -> Result<()> {
        let record = &mut self.open.run.steps[id];
        if !record.started {
            record.offset = self.clock.elapsed();
        }
        (record.outcome, record.artifacts) = (Some(ending.outcome), ending.artifacts);
        self.listener.hear(Event::StepEnded(&self.open.run, id));
        self.open.note_step(id)
    }

    pub fn stop_the_clock(&mut self) {
        (self.open.run.duration, self.open.run.running) = (self.clock.elapsed(), false);
    }
}
