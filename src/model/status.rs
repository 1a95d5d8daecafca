//! Commit statuses, made to fit GitHub's rules.

use serde::{Deserialize, Serialize};

use super::effect::Effect;
use super::{Outcome, Run, Slug, State, StepId, StepRecord};
use crate::text;

const DESCRIPTION_BYTES: usize = 140;
const CONTEXT_BYTES: usize = 255;
/// How the description starts of a status from a machine that has no config for the repo.
const BY_HAND: &str = "by hand: ";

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
    /// Whether the statuses say so, and give way to those of a machine that polls.
    #[serde(default)]
    pub is_by_hand: bool,
    /// Whether the repo's deploys have a status, whose name no step may then take.
    #[serde(default)]
    pub has_deploys: bool,
}

impl Status {
    pub fn says_by_hand(description: &str) -> bool {
        description.starts_with(BY_HAND)
    }

    /// GitHub ignores case in a context.
    pub fn shares_context_with(&self, other: &Self) -> bool {
        self.context.to_lowercase() == other.context.to_lowercase()
    }
}

impl Destination {
    pub fn deploy_context(context: &str) -> String {
        format!("{context}/deploy")
    }

    pub fn is_same_status_as(&self, other: &Self) -> bool {
        self.slug == other.slug && self.pending().shares_context_with(&other.pending())
    }

    pub fn pending(&self) -> Status {
        self.status(&self.context, None, "running", "")
    }

    pub fn queued(&self) -> Status {
        self.status(&self.context, None, "queued", "")
    }

    /// Ends the pending status of a commit that has had no run, and so has no log.
    pub fn dropped(&self, reason: &str) -> Status {
        self.status(&self.context, Some(State::Error), reason, "")
    }

    /// For the rows from `first` on.
    pub fn pending_steps(&self, run: &Run, first: StepId) -> Vec<Status> {
        let waiting = run.steps[first.0..].iter().filter(|step| step.outcome.is_none());
        let pending = |step| self.status(&self.step_context(step), None, "waiting", "");
        waiting.filter(|step| self.has_status(run, step)).map(pending).collect()
    }

    /// The run's verdict, then those of its steps.
    pub fn verdicts(&self, run: &Run) -> Vec<Status> {
        let whole = run
            .verdict
            .iter()
            .filter_map(|it| self.ended(run, &self.context, it.state, &it.summary));
        whole.chain(run.steps.iter().filter_map(|step| self.step_verdict(run, step))).collect()
    }

    /// `None` if the step has no status.
    pub fn step_verdict(&self, run: &Run, step: &StepRecord) -> Option<Status> {
        let outcome = Some(step.outcome_or_interrupted()).filter(|_| self.has_status(run, step))?;
        let summary = match outcome {
            Outcome::Passed | Outcome::Exited { .. } => {
                format!("{} in {}", outcome.headline(), text::duration(step.duration))
            }
            Outcome::Blocked { .. } if step.started => "stopped".to_owned(),
            _ => outcome.headline(),
        };
        self.ended(run, &self.step_context(step), Effect::of(outcome).state(), &summary)
    }

    fn ended(&self, run: &Run, context: &str, state: State, summary: &str) -> Option<Status> {
        let base = run.subject.base_sha().map(|base| format!("; base {}", base.short()));
        let log = format!("; log {}/{}", run.repo, run.subject.log_name()?);
        let ending = base.unwrap_or_default() + if state == State::Success { "" } else { &log };
        Some(self.status(context, Some(state), summary, &ending))
    }

    /// A job that was left out gets none, since a green one would say that it had passed.
    fn has_status(&self, run: &Run, step: &StepRecord) -> bool {
        let is_left_out = matches!(step.outcome, Some(Outcome::LeftOut { .. }));
        self.step_statuses
            && run.names_its_steps()
            && if step.is_job { !is_left_out } else { step.is_judged() && step.command.is_some() }
    }

    /// A label that does not fit, or is taken, gets a hash, so that two statuses never share a context.
    fn step_context(&self, step: &StepRecord) -> String {
        let context = format!("{}/{}", self.context, step.label);
        let is_taken =
            self.has_deploys && context.eq_ignore_ascii_case(&Self::deploy_context(&self.context));
        if context == fit(&context, CONTEXT_BYTES) && !is_taken {
            return context;
        }
        let hash = format!(" {}", &text::digest([&*step.label])[..8]);
        fit(&context, CONTEXT_BYTES - hash.len()) + &hash
    }

    /// The summary gives way, so that `ending`, which points to a red run's log, is never cut.
    fn status(&self, context: &str, state: Option<State>, summary: &str, ending: &str) -> Status {
        let summary = format!("{}{summary}", if self.is_by_hand { BY_HAND } else { "" });
        let description = fit(&summary, DESCRIPTION_BYTES.saturating_sub(ending.len())) + ending;
        let context = fit(context, CONTEXT_BYTES);
        Status { context, state, description, target_url: self.target_url.clone() }
    }
}

/// GitHub refuses characters above U+FFFF, which most emoji are.
fn fit(words: &str, bytes: usize) -> String {
    let narrow = text::printable(words).replace(|c| c > '\u{ffff}', "?");
    text::shorten(&narrow, bytes).into_owned()
}
