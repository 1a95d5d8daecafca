//! One row of a run's record: a step, or a workflow's job.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::time::millis;
use super::{Artifact, Command, Grade, Kind, Label, Outcome, Policy, Step, StepId};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct StepRecord {
    pub label: Label,
    pub kind: Option<Kind>,
    pub command: Option<String>,
    /// Whether it is a workflow's job, whose steps have rows of their own.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_job: bool,
    /// The row of the job that it is a step of.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub job: Option<StepId>,
    /// Whether its command was started.
    pub started: bool,
    /// Its start, counted from the run's.
    #[serde(with = "millis", rename = "offset_ms")]
    pub offset: Duration,
    #[serde(with = "millis", rename = "duration_ms")]
    pub duration: Duration,
    /// `None` until it ends.
    pub outcome: Option<Outcome>,
    /// The artifacts that its manifest names.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub artifacts: Vec<Artifact>,
}

impl StepRecord {
    pub fn planned(step: &Step) -> Self {
        Self {
            kind: step.kind,
            command: step.command().map(Command::line),
            ..Self::waiting(step.label.clone())
        }
    }

    /// A step that had no command to run.
    pub fn ended(label: Label, outcome: Outcome) -> Self {
        Self { outcome: Some(outcome), ..Self::waiting(label) }
    }

    pub fn waiting(label: Label) -> Self {
        Self {
            label,
            kind: None,
            command: None,
            is_job: false,
            job: None,
            started: false,
            offset: Duration::ZERO,
            duration: Duration::ZERO,
            outcome: None,
            artifacts: Vec::new(),
        }
    }

    pub fn grade(&self, policy: Policy) -> Option<Grade> {
        self.outcome.as_ref().map(|outcome| policy.grade(self.kind, outcome))
    }

    /// The outcome in a run that is over.
    pub fn outcome_or_interrupted(&self) -> &Outcome {
        self.outcome.as_ref().unwrap_or(&Outcome::Interrupted)
    }

    pub fn is_under_way(&self) -> bool {
        self.started && self.outcome.is_none()
    }

    /// Whether it ended badly by itself, not through another step.
    pub fn went_wrong(&self) -> bool {
        (self.outcome.as_ref()).is_some_and(|outcome| {
            !outcome.is_clear() && !matches!(outcome, Outcome::Blocked { .. })
        })
    }

    /// Lets `edit` change each text in it that the project's code may have chosen.
    pub fn edit_texts(&mut self, edit: impl Fn(&mut String)) {
        // A job's label names its status, and so is edited only before it is recorded.
        if self.job.is_some() {
            let mut name = self.label.to_string();
            edit(&mut name);
            self.label = Label::bare(&name);
        }
        let of_artifacts = self.artifacts.iter_mut().flat_map(|it| [&mut it.name, &mut it.path]);
        let of_outcome = self.outcome.iter_mut().flat_map(Outcome::texts_mut);
        self.command.iter_mut().chain(of_outcome).chain(of_artifacts).for_each(edit);
    }

    /// Whether the run's result goes by it. A job's own row answers for its steps.
    pub fn is_judged(&self) -> bool {
        self.job.is_none()
    }

    /// A green run has at least one such row. Installing and fixing prove nothing about the code.
    pub fn speaks_for_green(&self) -> bool {
        let outcome = self.outcome_or_interrupted();
        Kind::is_check(self.kind)
            && (outcome.is_pass()
                || matches!(outcome, Outcome::Unaffected | Outcome::Tolerated { .. }))
    }

    /// What goes before its label in a list, so that a job's steps stand under it.
    pub fn indent(&self) -> &'static str {
        if self.job.is_some() { "  " } else { "" }
    }
}
