//! A commit's verdict, and the words that go with it.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::policy::Effect;
use super::{Outcome, Run, StepRecord, status};
use crate::text;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Success,
    /// The code broke.
    Failure,
    /// The check could not give an answer.
    Error,
}

/// Whether a later poll checks the commit again.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Retry {
    Never,
    /// Up to [`Verdict::ATTEMPTS`] times in all.
    Later,
    /// As soon as every tool in `requires` is there.
    OnceInstalled,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Verdict {
    pub state: State,
    pub retry: Retry,
    /// What happened, in words that may be published.
    pub summary: String,
}

impl Verdict {
    pub const ATTEMPTS: usize = 3;

    /// Judges a run. A step that has no outcome counts as interrupted.
    pub fn of(run: &Run) -> Self {
        let effect = run.steps.iter().map(effect_of).min().unwrap_or(Effect::None);
        let culprits: Vec<&StepRecord> =
            run.steps.iter().filter(|step| effect_of(step) == effect).collect();
        let took = text::duration(run.duration);
        let summary = match effect {
            Effect::None if !run.steps.iter().any(StepRecord::is_passed_check) => {
                let summary = "nothing to run".to_owned();
                return Self { state: State::Error, retry: Retry::Never, summary };
            }
            Effect::None => describe_pass(run, &took),
            Effect::Cancelled | Effect::MachineBroke => {
                format!("{} after {took}", headline(culprits[0]))
            }
            Effect::AwaitsTool | Effect::LacksTool => {
                let mut missing: Vec<String> = culprits.into_iter().map(headline).collect();
                missing.dedup();
                missing.join(", ")
            }
            Effect::CodeBroke if run.single_command => {
                format!("{} in {took}", headline(culprits[0]))
            }
            Effect::CodeBroke => describe_failures(run),
            _ if run.single_command => headline(culprits[0]),
            _ => format!("{}: {}", headline(culprits[0]), culprits[0].label),
        };
        Self { state: effect.state(), retry: effect.retry(), summary }
    }

    /// The status description: the summary, and for a red verdict where its log is.
    pub fn description(&self, repo: &str, sha: &str) -> String {
        status::describe(self.state, &self.summary, repo, sha)
    }
}

fn effect_of(step: &StepRecord) -> Effect {
    Effect::of(step.outcome_or_interrupted())
}

fn headline(step: &StepRecord) -> String {
    step.outcome_or_interrupted().headline()
}

fn describe_pass(run: &Run, took: &str) -> String {
    let outcomes = || run.steps.iter().map(StepRecord::outcome_or_interrupted);
    let passed = outcomes().filter(|outcome| outcome.is_pass()).count();
    let counted = match outcomes().filter(|o| matches!(o, Outcome::Skipped { .. })).count() {
        _ if run.single_command => "passed".to_owned(),
        0 => format!("{passed} passed"),
        skipped => format!("{passed} passed, {skipped} skipped"),
    };
    let mut origins: Vec<String> = outcomes()
        .filter_map(|outcome| match outcome {
            Outcome::Reused { from } => Some(from.to_string()),
            _ => None,
        })
        .collect();
    let reused = origins.len();
    origins.sort();
    origins.dedup();
    let origins = origins.join(", ");
    match reused {
        0 => format!("{counted} in {took}"),
        _ if reused == passed => format!("{counted}, reused from {origins}"),
        _ => format!("{counted} in {took}, {reused} reused from {origins}"),
    }
}

fn describe_failures(run: &Run) -> String {
    let counted = run.steps.iter().filter(|step| !step.outcome_or_interrupted().is_neutral());
    let failed: Vec<&str> = (run.steps.iter())
        .filter(|step| effect_of(step) < Effect::Incomplete)
        .map(|step| step.label.as_str())
        .collect();
    format!("{} of {} failed: {}", failed.len(), counted.count(), failed.join(", "))
}

impl State {
    pub fn word(self) -> &'static str {
        match self {
            Self::Success => "success",
            Self::Failure => "failure",
            Self::Error => "error",
        }
    }
}

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.word())
    }
}

impl FromStr for State {
    type Err = ();

    fn from_str(word: &str) -> Result<Self, ()> {
        let all = [Self::Success, Self::Failure, Self::Error];
        all.into_iter().find(|state| state.word() == word).ok_or(())
    }
}
