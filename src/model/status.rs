//! Commit statuses, made to fit GitHub's rules.

use serde::{Deserialize, Serialize};

use super::effect::Effect;
use super::{Outcome, Run, Slug, State, StepRecord};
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

    pub fn pending_steps(&self, run: &Run) -> Vec<Status> {
        let pending = |step| self.status(&self.step_context(step), None, "waiting", "");
        self.steps_with_a_status(run).map(pending).collect()
    }

    /// The run's verdict, then those of its steps.
    pub fn verdicts(&self, run: &Run) -> Vec<Status> {
        let Some(log) = run.subject.log_name() else { return Vec::new() };
        let base = run.subject.base_sha().map(|base| format!("; base {}", base.short()));
        let (base, log) = (base.unwrap_or_default(), format!("; log {}/{log}", run.repo));
        let ended = |context: &str, state: State, summary: &str| {
            let log = if state == State::Success { "" } else { &log };
            self.status(context, Some(state), summary, &format!("{base}{log}"))
        };
        let whole = run.verdict.iter().map(|it| ended(&self.context, it.state, &it.summary));
        let steps = self.steps_with_a_status(run).map(|step| {
            let outcome = step.outcome_or_interrupted();
            let state = Effect::of(outcome).state();
            let summary = match outcome {
                Outcome::Passed | Outcome::Exited { .. } => {
                    format!("{} in {}", outcome.headline(), text::duration(step.duration))
                }
                _ => outcome.headline(),
            };
            ended(&self.step_context(step), state, &summary)
        });
        whole.chain(steps).collect()
    }

    fn steps_with_a_status<'a>(&self, run: &'a Run) -> impl Iterator<Item = &'a StepRecord> {
        let wanted = self.step_statuses && run.names_its_steps();
        run.steps.iter().filter(move |step| wanted && step.command.is_some())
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
