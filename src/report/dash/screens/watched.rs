//! The run that a screen shows.

use std::time::Duration;

use anyhow::{Context, Result};

use super::ChosenRun;
use crate::model::{Outcome, Run, RunId, RunStatus, StepRecord};
use crate::report::out::{self, DIM, PLAIN};
use crate::report::table::Cell;
use crate::store::overview::Brief;
use crate::store::{RepoStore, RunFolder};
use crate::text;

/// A run's record, which is read again for as long as the run goes on.
#[derive(Clone)]
pub struct Watched {
    records: RepoStore,
    pub folder: RunFolder,
    pub run: Run,
}

impl Watched {
    pub fn load(records: RepoStore, id: RunId) -> Result<Self> {
        let folder = records.run(id);
        let run = folder.load()?.with_context(|| format!("run {id} has no record"))?;
        Ok(Self { records, folder, run })
    }

    pub fn refresh(&mut self) -> Result<()> {
        if self.run.running {
            *self = Self::load(self.records.clone(), self.folder.id)?;
        }
        Ok(())
    }

    pub fn chosen_run(&self) -> ChosenRun {
        ChosenRun { records: self.records.clone(), brief: Brief::of_run(&self.run) }
    }

    /// A step's grade, label and time, and anything more that its outcome says.
    pub fn describe(&self, step: &StepRecord) -> [Cell; 4] {
        let took = |duration: Duration| match duration {
            _ if !step.started => String::new(),
            _ if step.outcome.is_none() => text::duration(duration),
            _ => text::precise_duration(duration),
        };
        let (grade, time, words) = if self.run.running && step.outcome.is_none() {
            let running = (out::style_of_status(RunStatus::Running), "RUN".to_owned());
            let grade = if step.started { running } else { (DIM, "WAIT".to_owned()) };
            (grade, took(self.run.elapsed().saturating_sub(step.offset)), String::new())
        } else {
            let outcome = step.outcome_or_interrupted();
            let grade = self.run.policy.grade(step.kind, outcome);
            let words =
                if *outcome == Outcome::Passed { String::new() } else { outcome.to_string() };
            ((out::style_of_grade(grade), grade.to_string()), took(step.duration), words)
        };
        [
            (grade.0.bold(), grade.1),
            (PLAIN, format!("{}{}", step.indent(), step.label)),
            (DIM, time),
            (PLAIN, words),
        ]
    }
}
