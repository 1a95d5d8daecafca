//! A job under way: all that its steps so far have left for the next.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use super::frame::{self, Frame, Texts};
use super::ready::ReadyJob;
use super::shell::ScriptShell;
use crate::model::Outcome;
use crate::sys::deadline::Deadline;
use crate::workflow::action::{Action, Root};
use crate::workflow::answers::Answers;
use crate::workflow::expression::{Course, Scope, Value};
use crate::workflow::machine::{Machine, Places};
use crate::workflow::saved::CacheName;
use crate::workflow::stand_ins::{Inputs, StandIn};

/// How long the steps that tidy up have, once a job is cancelled or overdue.
const TIME_TO_TIDY_UP: Duration = Duration::from_mins(5);

pub struct JobRunner<'a> {
    pub machine: &'a mut dyn Machine,
    pub job: &'a ReadyJob,
    pub places: &'a Places,
    pub env: Texts,
    /// What steps have put before `PATH`, the latest first.
    pub path: Vec<String>,
    /// The config's, and what steps have had masked.
    pub secrets: Vec<String>,
    /// `job.status`.
    pub status: Course,
    /// `job.services`.
    pub services: Value,
    pub deadline: Option<Deadline>,
    /// What each action has saved for its later stages, by its step's lineage.
    pub states: HashMap<Vec<usize>, Texts>,
    /// What is left to do when the steps have run, the last first.
    pub posts: Vec<Prepared>,
    /// The job's own copy of each repository that it has used an action of.
    pub copies: HashMap<PathBuf, PathBuf>,
    pub commands: usize,
    pub steps_run: usize,
}

/// A step that is to run, with its expressions filled in.
pub struct Prepared {
    pub name: String,
    pub lineage: Vec<usize>,
    /// The step's own, with that of the steps that it is inside.
    pub env: Texts,
    pub scope: Scope,
    pub work: Work,
    /// Its own, or that of a step that it is inside.
    pub deadline: Option<Deadline>,
    pub may_fail: bool,
}

pub enum Work {
    Script {
        text: String,
        shell: ScriptShell,
        dir: String,
    },
    StandIn(&'static StandIn, Inputs),
    /// `stage` is `pre`, `main` or `post`. A composite action has only the second.
    Action {
        root: Root,
        action: Arc<Action>,
        inputs: Texts,
        stage: &'static str,
    },
    Save(CacheName),
}

impl JobRunner<'_> {
    /// What the expressions of a step in `frame` see, given its own `env`.
    pub fn scope(&self, frame: &Frame, env: &Texts) -> Scope {
        let job = Value::object([
            ("status", frame::word_for(self.status).into()),
            ("services", self.services.clone()),
        ]);
        let mut all = self.env.clone();
        all.extend(env.clone());
        let mut scope = frame
            .scope
            .with("env", Value::of_texts(&all))
            .with("steps", frame.steps.clone())
            .with("job", job);
        scope.course = frame.course;
        scope
    }

    /// Adds the step's outputs to `outputs`.
    pub fn take_in(&mut self, answers: Answers, lineage: &[usize], outputs: &mut Texts) {
        self.env.extend(answers.env);
        for folder in answers.path {
            self.path.retain(|own| *own != folder);
            self.path.insert(0, folder);
        }
        if !answers.state.is_empty() {
            self.states.entry(lineage.to_vec()).or_default().extend(answers.state);
        }
        outputs.extend(answers.outputs);
    }

    pub fn holds_secret(&self, text: &str) -> bool {
        self.secrets.iter().any(|secret| !secret.trim().is_empty() && text.contains(secret))
    }

    /// Why the job is to end early, unless it has been cancelled already.
    pub fn new_cancellation(&self) -> Option<Outcome> {
        let reason = self.machine.cancellation().or(self.deadline.and_then(Deadline::overrun));
        reason.filter(|_| self.status != Course::Cancelled)
    }

    /// For a step that did not go well.
    pub fn turn(&mut self, frame: &mut Frame, course: Course, outcome: &Outcome) {
        frame.turn(course, outcome);
        if frame.is_the_jobs() {
            if frame.course == Course::Cancelled && self.status != Course::Cancelled {
                self.deadline = Deadline::after(Some(TIME_TO_TIDY_UP));
            }
            self.status = frame.course;
        }
    }
}
