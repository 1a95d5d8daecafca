//! Hands what happens to a job's steps to each part that has to know.

use anyhow::Result;

use super::Engine;
use super::edits::EditRule;
use super::fixes::FixTracker;
use super::recorder::Recorder;
use super::reuse::StepReuse;
use crate::exec::{Admission, Ending, Review, StepObserver};
use crate::model::{Command, Event, Kind, Label, Outcome, Plan, StepId, StepRecord};
use crate::sys::interrupt;

pub(super) struct JobObserver<'j, 'a, 'p> {
    pub engine: &'a Engine<'a>,
    pub plan: &'p Plan,
    pub recorder: &'j mut Recorder<'a>,
    pub reuse: &'j mut StepReuse<'p>,
    pub fixes: &'j mut FixTracker,
    /// Only a commit's files must stay as they are.
    pub edits: Option<EditRule>,
}

impl JobObserver<'_, '_, '_> {
    pub fn job_ended(self) -> Result<()> {
        if let Some(edits) = self.edits.filter(|_| interrupt::pending().is_none())
            && let Some(outcome) = edits.unclaimed()?
        {
            self.recorder.run_mut().steps.push(StepRecord::ended(Label::bare("edits"), outcome));
        }
        Ok(())
    }
}

impl StepObserver for JobObserver<'_, '_, '_> {
    fn admit(&mut self, id: StepId, command: &Command) -> Admission {
        self.reuse.admit(id, command)
    }

    fn started(&mut self, id: StepId, command: &Command) -> Result<()> {
        if self.plan[id].kind == Some(Kind::Fix) {
            let noted = self.fixes.before(&self.plan[id]);
            self.engine.or_warn("cannot tell what the fixer changes", noted);
        }
        self.edits.iter_mut().for_each(|edits| edits.started(id));
        self.recorder.started(id, Some(command.line()))
    }

    fn output(&mut self, bytes: &[u8]) {
        self.engine.listener.hear(Event::Output(bytes));
    }

    fn review(&mut self, id: StepId, outcome: &Outcome) -> Result<Review> {
        self.recorder.exited(id);
        self.engine.or_warn("cannot tell what the fixer changed", self.fixes.after());
        let review = match self.edits.as_mut().filter(|_| interrupt::pending().is_none()) {
            Some(edits) => edits.review(id, &self.plan[id], outcome)?,
            None => Review::Stands,
        };
        self.reuse.files_may_have_changed();
        if matches!(review, Review::Repeat) {
            let label = &self.plan[id].label;
            self.engine.progress(&format!(
                "{label} runs again, alone: tracked files were edited while it ran beside others"
            ));
            self.reuse.repeats(id);
        }
        Ok(review)
    }

    fn ended(&mut self, id: StepId, ending: Ending) -> Result<()> {
        self.reuse.ended(id, &ending);
        self.recorder.ended(id, ending)
    }
}
