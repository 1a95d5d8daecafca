//! Commit statuses, made to fit GitHub's rules.

use serde::{Deserialize, Serialize};

use super::effect::Effect;
use super::{Outcome, Run, Sha, Slug, State, StepRecord};
use crate::text;

const DESCRIPTION_BYTES: usize = 140;
const CONTEXT_BYTES: usize = 255;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Status {
    pub context: String,
    /// `None` is GitHub's `pending`.
    pub state: Option<State>,
    pub description: String,
    pub target_url: Option<String>,
}

/// Where a run's statuses go.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Destination {
    pub slug: Slug,
    pub context: String,
    pub step_statuses: bool,
    /// The run's page on the published site.
    pub target_url: Option<String>,
}

impl Status {
    /// GitHub ignores case in a context.
    pub fn shares_context_with(&self, other: &Self) -> bool {
        self.context.to_lowercase() == other.context.to_lowercase()
    }
}

impl Destination {
    pub fn pending(&self) -> Status {
        self.status(&self.context, None, "running".to_owned())
    }

    pub fn pending_steps(&self, run: &Run) -> Vec<Status> {
        let pending = |step| self.status(&self.step_context(step), None, "waiting".to_owned());
        self.steps_with_a_status(run).map(pending).collect()
    }

    /// The run's verdict, then those of its steps.
    pub fn verdicts(&self, run: &Run) -> Vec<Status> {
        let Some(sha) = run.subject.commit() else { return Vec::new() };
        let whole = run.verdict.iter().map(|verdict| {
            self.status(
                &self.context,
                Some(verdict.state),
                describe(verdict.state, &verdict.summary, &run.repo, sha),
            )
        });
        let steps = self.steps_with_a_status(run).map(|step| {
            let outcome = step.outcome_or_interrupted();
            let state = Effect::of(outcome).state();
            let summary = match outcome {
                Outcome::Passed | Outcome::Exited { .. } => {
                    format!("{} in {}", outcome.headline(), text::duration(step.duration))
                }
                _ => outcome.headline(),
            };
            let description = describe(state, &summary, &run.repo, sha);
            self.status(&self.step_context(step), Some(state), description)
        });
        whole.chain(steps).collect()
    }

    fn steps_with_a_status<'a>(&self, run: &'a Run) -> impl Iterator<Item = &'a StepRecord> {
        let wanted = self.step_statuses && run.names_its_steps();
        run.steps.iter().filter(move |step| wanted && step.command.is_some())
    }

    /// A label that had to be changed to fit gets a hash, so that two steps never share a context.
    fn step_context(&self, step: &StepRecord) -> String {
        let context = format!("{}/{}", self.context, step.label);
        if context == fit(&context, CONTEXT_BYTES) {
            return context;
        }
        let hash = format!(" {}", &text::digest([&*step.label])[..8]);
        fit(&context, CONTEXT_BYTES - hash.len()) + &hash
    }

    fn status(&self, context: &str, state: Option<State>, description: String) -> Status {
        let context = fit(context, CONTEXT_BYTES);
        Status { context, state, description, target_url: self.target_url.clone() }
    }
}

/// The summary gives way, so that the pointer to a red run's log is never cut.
fn describe(state: State, summary: &str, repo: &str, sha: &Sha) -> String {
    let pointer = match state {
        State::Success => String::new(),
        State::Failure | State::Error => format!("; log {repo}/{sha}.log"),
    };
    fit(summary, DESCRIPTION_BYTES.saturating_sub(pointer.len())) + &pointer
}

/// GitHub refuses characters above U+FFFF, which most emoji are.
fn fit(words: &str, bytes: usize) -> String {
    let narrow = text::printable(words).replace(|c| c > '\u{ffff}', "?");
    text::shorten(&narrow, bytes).into_owned()
}
