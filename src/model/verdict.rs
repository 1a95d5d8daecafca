//! A commit's verdict, and the words that go with it.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::effect::Effect;
use super::{Outcome, Retry, Run, StepRecord};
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

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Verdict {
    pub state: State,
    pub retry: Retry,
    /// What happened, in words that may be published.
    pub summary: String,
}

impl Verdict {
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
            Effect::None if run.subject.is_deploy() => {
                format!("deployed {} in {took}", run.subject.reference)
            }
            Effect::None => describe_pass(run, &took),
            Effect::Cancelled | Effect::MachineBroke => {
                format!("{} after {took}", headline(culprits[0]))
            }
            Effect::LostItsTurn | Effect::CannotMerge => headline(culprits[0]),
            Effect::AwaitsTool | Effect::LacksTool => {
                let mut missing: Vec<String> = culprits.into_iter().map(headline).collect();
                missing.dedup();
                missing.join(", ")
            }
            Effect::CodeBroke if !run.names_its_steps() => match &culprits[0].outcome {
                Some(edited @ Outcome::Edited { .. }) => edited.headline(),
                _ => format!("{} in {took}", headline(culprits[0])),
            },
            Effect::CodeBroke => describe_failures(run),
            _ if !run.names_its_steps() => headline(culprits[0]),
            _ => format!("{}: {}", headline(culprits[0]), culprits[0].label),
        };
        Self { state: effect.state(), retry: effect.retry(), summary }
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
        _ if !run.names_its_steps() => "passed".to_owned(),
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
        .map(|step| &*step.label)
        .collect();
    // An edit is the one failure whose step seemed to pass, so it is spelled out.
    let is_edit = |step: &&StepRecord| matches!(step.outcome, Some(Outcome::Edited { .. }));
    let edits = run.steps.iter().find(is_edit).map(|step| format!(" ({})", headline(step)));
    let (count, edits) = (counted.count(), edits.unwrap_or_default());
    format!("{} of {count} failed{edits}: {}", failed.len(), failed.join(", "))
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

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use proptest::prelude::*;

    use super::*;
    use crate::model::{Fault, Label, Policy, Subject};

    fn judge(outcomes: &[Option<Outcome>]) -> Verdict {
        let mut run = Run::new("app", Subject::of_working_dir(None, None), Policy::Commit);
        run.steps.extend(outcomes.iter().map(|outcome| StepRecord {
            outcome: outcome.clone(),
            ..StepRecord::ended(Label::bare("step"), Outcome::Passed)
        }));
        Verdict::of(&run)
    }

    /// Each outcome with its verdict, from the one that decides first.
    fn ranking() -> Vec<(Option<Outcome>, State, Retry)> {
        let (tool, install) = (String::new, String::new);
        vec![
            (Some(Outcome::Cancelled), State::Error, Retry::Never),
            (Some(Outcome::Superseded { by: None }), State::Error, Retry::IfHead),
            (None, State::Error, Retry::Later),
            (
                Some(Outcome::Fault { fault: Fault::DiskFull, cause: tool() }),
                State::Error,
                Retry::Later,
            ),
            (
                Some(Outcome::RequirementMissing { tool: tool(), install: install() }),
                State::Error,
                Retry::OnceInstalled,
            ),
            (Some(Outcome::Exited { code: 1 }), State::Failure, Retry::Never),
            (Some(Outcome::Edited { files: tool() }), State::Failure, Retry::Never),
            (
                Some(Outcome::ToolMissing { tool: tool(), install: install() }),
                State::Error,
                Retry::Later,
            ),
            (Some(Outcome::TimedOut { after: Duration::ZERO }), State::Error, Retry::Never),
            (Some(Outcome::Blocked { reason: tool() }), State::Error, Retry::Never),
            (Some(Outcome::Passed), State::Success, Retry::Never),
        ]
    }

    #[test]
    fn a_run_that_checked_nothing_is_never_green() {
        let skipped = Some(Outcome::Skipped { reason: String::new() });
        for outcomes in [vec![], vec![skipped]] {
            let verdict = judge(&outcomes);
            assert_eq!((verdict.state, &*verdict.summary), (State::Error, "nothing to run"));
        }
    }

    proptest! {
        #![proptest_config(crate::seeded(512))]

        #[test]
        fn the_gravest_outcome_decides_in_any_order(ranks in prop::collection::vec(0..11_usize, 1..5)) {
            let ranking = ranking();
            let verdict = judge(&ranks.iter().map(|&rank| ranking[rank].0.clone()).collect::<Vec<_>>());
            let (_, state, retry) = ranking[*ranks.iter().min().unwrap()];
            prop_assert_eq!((verdict.state, verdict.retry), (state, retry));
        }
    }
}
