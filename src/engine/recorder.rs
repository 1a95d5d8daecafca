//! Follows a plan's execution: keeps the run's record, and tells the listener.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::Engine;
use super::checkout::Workdir;
use super::edits::EditWatch;
use super::fixes::{FixTracker, Fixes};
use super::reuse::{ReuseMode, StepReuse};
use crate::exec::{Admission, Ending, Execution, Launcher, Limits, StepObserver};
use crate::model::{Event, Kind, Run, Step, StepRecord};
use crate::store::{OpenRun, RepoStore, RunFolder};
use crate::sys::interrupt;

pub struct Recorder<'a> {
    engine: &'a Engine<'a>,
    records: &'a RepoStore,
    open: OpenRun,
    clock: Instant,
    fixes: FixTracker,
    edits: Option<EditWatch>,
}

struct Following<'r, 'a> {
    recorder: &'r mut Recorder<'a>,
    steps: &'r [Step],
    reuse: StepReuse<'r>,
    /// The step that runs last and alone, if one does.
    last: Option<usize>,
}

impl<'a> Recorder<'a> {
    pub fn open(engine: &'a Engine<'a>, records: &'a RepoStore, run: Run) -> Result<Self> {
        let open = records.open_run(run)?;
        let fixes = FixTracker::new(open.folder.clone());
        Ok(Self { engine, records, open, clock: Instant::now(), fixes, edits: None })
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

    pub fn plan(&mut self, steps: &[Step]) -> Result<()> {
        self.open.run.steps = steps.iter().map(StepRecord::planned).collect();
        self.open.note_run()
    }

    /// For a commit's workdir, where an edit by one step must not help another.
    pub fn forbid_edits(&mut self, workdir: Workdir) {
        self.edits = Some(EditWatch::new(workdir, &self.open.run.subject.sha));
    }

    pub fn execute(
        &mut self,
        steps: &[Step],
        launcher: &Launcher,
        limits: Limits,
        mode: ReuseMode,
    ) -> Result<()> {
        let (engine, records, folder) = (self.engine, self.records, self.folder().clone());
        let estimates = self.estimates(steps, limits);
        let reuse = StepReuse::new(engine, records, self.run(), steps, launcher, mode);
        let execution =
            Execution { steps, estimates: &estimates, folder: &folder, launcher, limits };
        let last = steps.iter().rposition(|step| step.command().is_some());
        let last = last.filter(|&index| limits.overlap.runs_alone(&steps[index]));
        execution.run(&mut Following { recorder: self, steps, reuse, last })
    }

    pub fn stop_the_clock(&mut self) {
        (self.open.run.duration, self.open.run.running) = (self.clock.elapsed(), false);
    }

    /// What the fixers changed.
    pub fn take_fixes(&mut self) -> Vec<Fixes> {
        self.fixes.take()
    }

    /// How long each step took when it last ran, where that can change the order.
    fn estimates(&self, steps: &[Step], limits: Limits) -> Vec<Duration> {
        const RUNS_CONSULTED: usize = 4;
        let is_free = |step: &&Step| step.command().is_some() && !limits.overlap.runs_alone(step);
        let mut known: HashMap<&str, Option<Duration>> =
            steps.iter().filter(is_free).map(|step| (step.label.as_str(), None)).collect();
        let mut earlier = self.records.runs().take(RUNS_CONSULTED);
        while known.len() > 1
            && known.values().any(Option::is_none)
            && let Some(folder) = earlier.next()
        {
            let run = folder.load_finished().ok().flatten();
            for step in run.iter().flat_map(|run| &run.steps).filter(|step| step.started) {
                known.get_mut(step.label.as_str()).map(|took| took.get_or_insert(step.duration));
            }
        }
        let took =
            |step: &Step| known.get(step.label.as_str()).copied().flatten().unwrap_or_default();
        steps.iter().map(took).collect()
    }
}

impl StepObserver for Following<'_, '_> {
    fn admit(&mut self, index: usize) -> Admission {
        self.reuse.admit(index)
    }

    fn started(&mut self, index: usize) -> Result<()> {
        let Recorder { engine, records, open, clock, fixes, .. } = self.recorder;
        let step = &self.steps[index];
        if step.kind == Some(Kind::Fix) {
            engine.or_warn("cannot tell what the fixer changes", fixes.before(step));
        }
        open.run.steps[index] =
            StepRecord { started: true, offset: clock.elapsed(), ..StepRecord::planned(step) };
        open.note_step(index)?;
        if open.run.is_one_command() && !open.run.subject.working_dir {
            // So that `tail -f` on the path that a status will name works from the start.
            open.folder.write_whole_log(&open.run)?;
            records.point_commit_log(&open.run.subject.sha, &open.folder)?;
        }
        engine.listener.hear(Event::StepStarted(&open.run, index));
        Ok(())
    }

    fn output(&mut self, bytes: &[u8]) {
        self.recorder.engine.listener.hear(Event::Output(bytes));
    }

    fn ended(&mut self, index: usize, mut ending: Ending) -> Result<()> {
        let Recorder { engine, open, clock, fixes, edits, .. } = self.recorder;
        let (record, now) = (&mut open.run.steps[index], clock.elapsed());
        if record.started {
            record.duration = now.saturating_sub(record.offset);
            engine.or_warn("cannot tell what the fixer changed", fixes.after());
            if let Some(edits) = edits.as_mut().filter(|_| interrupt::pending().is_none())
                && let Some(failure) = edits.judge(&self.steps[index], self.last == Some(index))?
                && ending.outcome.is_clear()
            {
                ending.outcome = failure;
            }
            self.reuse.ran(index, &ending);
        } else {
            record.offset = now;
        }
        (record.outcome, record.artifacts) = (Some(ending.outcome), ending.artifacts);
        engine.listener.hear(Event::StepEnded(&open.run, index));
        open.note_step(index)
    }
}
