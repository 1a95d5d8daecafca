//! Keeps a run's record as it goes, and tells the listener.

use std::fs::File;
use std::io;
use std::time::Instant;

use anyhow::Result;

use crate::exec::{Ending, SecretMask};
use crate::model::{Event, Listener, Outcome, Plan, Run, StepId, StepRecord};
use crate::store::artifacts::COMBINED_LOG;
use crate::store::{OpenRun, RepoStore, RunFolder};

pub struct Recorder<'a> {
    listener: &'a dyn Listener,
    records: &'a RepoStore,
    open: OpenRun,
    mask: SecretMask,
    clock: Instant,
}

impl<'a> Recorder<'a> {
    pub fn open(
        listener: &'a dyn Listener,
        records: &'a RepoStore,
        run: Run,
        mask: SecretMask,
    ) -> Result<Self> {
        Ok(Self { listener, records, open: records.open_run(run)?, mask, clock: Instant::now() })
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
        self.open.run.source = plan.source;
        self.open.run.steps = plan.steps().iter().map(StepRecord::planned).collect();
        hide_secrets(&self.mask, &mut self.open.run.steps);
        self.open.note_run()
    }

    /// For a row that no plan could know of.
    pub fn add(&mut self, mut step: StepRecord) -> Result<StepId> {
        let id = StepId(self.open.run.steps.len());
        hide_secrets(&self.mask, [&mut step]);
        self.open.run.steps.push(step);
        self.open.note_step(id).map(|()| id)
    }

    pub fn started(&mut self, id: StepId, command: Option<String>) -> Result<()> {
        let Self { listener, records, open, mask, clock } = self;
        let record = &mut open.run.steps[id];
        (record.started, record.offset) = (true, clock.elapsed());
        (record.command, record.outcome) = (command, None);
        hide_secrets(mask, [record]);
        open.note_step(id)?;
        if let Some(sha) = open.run.subject.commit().filter(|_| open.run.is_one_command()) {
            // So that `tail -f` on the path that a status will name works from the start.
            open.folder.write_whole_log(&open.run, sha)?;
            records.point_log(&open.run.subject, &open.folder)?;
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
        hide_secrets(&self.mask, [record]);
        self.listener.hear(Event::StepEnded(&self.open.run, id));
        // A step may have added the first value.
        if !self.open.run.masks && !self.mask.is_empty() {
            self.open.run.masks = true;
            return self.open.note_run();
        }
        self.open.note_step(id)
    }

    /// Gives the run as it is to be saved. `halt` is the stage and outcome that ended it outside its steps.
    pub fn close(&mut self, halt: Option<(&str, Outcome)>) -> Run {
        (self.open.run.duration, self.open.run.running) = (self.clock.elapsed(), false);
        let mut run = self.open.run.clone();
        halt.inspect(|(stage, outcome)| run.halt(stage, outcome));
        hide_secrets(&self.mask, &mut run.steps);
        run
    }

    /// Notes which artifacts hold no secret. Until then none is published.
    pub fn search_artifacts(&self) -> Result<()> {
        let OpenRun { folder, run, .. } = &self.open;
        for id in run.step_ids().filter(|&id| run.masks && folder.step_output(id).is_dir()) {
            folder.note_publishable(run, id, |path| {
                let file = folder.step_output(id).join(path);
                let is_found = || {
                    Ok::<_, io::Error>(
                        self.mask.finds_in(path.as_bytes())?
                            || path != COMBINED_LOG
                                && file.is_file()
                                && self.mask.finds_in(File::open(&file)?)?,
                    )
                };
                is_found().is_ok_and(|is_found| !is_found)
            })?;
        }
        Ok(())
    }
}

fn hide_secrets<'a>(mask: &SecretMask, steps: impl IntoIterator<Item = &'a mut StepRecord>) {
    for step in steps {
        step.edit_texts(|text| mask.hide(text));
    }
}
