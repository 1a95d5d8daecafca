//! A commit's verdict.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::effect::Effect;
use super::{Retry, Run, StepRecord, summary};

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
        let effect = run.judged().map(Effect::of_step).min().unwrap_or(Effect::None);
        if effect == Effect::None && !run.judged().any(StepRecord::speaks_for_green) {
            let summary = summary::of_idle_run(run);
            return Self { state: State::Error, retry: Retry::Never, summary };
        }
        Self { state: effect.state(), retry: effect.retry(), summary: summary::of(run, effect) }
    }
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
    use crate::model::{Fault, Label, Outcome, Policy, Subject};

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
            (
                Some(Outcome::CannotRun { lacking: tool(), skip: tool() }),
                State::Error,
                Retry::OnceConfigured,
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
        fn the_gravest_outcome_decides_in_any_order(ranks in prop::collection::vec(0..12_usize, 1..5)) {
            let ranking = ranking();
            let verdict = judge(&ranks.iter().map(|&rank| ranking[rank].0.clone()).collect::<Vec<_>>());
            let (_, state, retry) = ranking[*ranks.iter().min().unwrap()];
            prop_assert_eq!((verdict.state, verdict.retry), (state, retry));
        }
    }
}
