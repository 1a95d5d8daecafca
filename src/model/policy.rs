//! How strict a run is, and what its steps count as.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Kind, Outcome, StepRecord};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Policy {
    /// `check`: findings warn, unless made strict.
    Advisory(Strictness),
    /// `poll`, `run` and `bisect`: every step counts, and the run gets a verdict.
    Commit,
}

/// Which findings of an advisory run fail it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Strictness {
    pub all: bool,
    pub build: bool,
    pub lint: bool,
}

/// What a step's outcome counts as, or a set of them, from best to worst.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Grade {
    Pass,
    /// Nothing was checked.
    Skip,
    Warn,
    Fail,
}

impl Policy {
    pub fn grade(self, kind: Option<Kind>, outcome: &Outcome) -> Grade {
        match outcome {
            Outcome::Passed | Outcome::Reused { .. } => Grade::Pass,
            Outcome::Skipped { .. }
            | Outcome::LeftOut { .. }
            | Outcome::Unaffected
            | Outcome::Blocked { .. } => Grade::Skip,
            Outcome::Note { .. } | Outcome::Tolerated { .. } => Grade::Warn,
            Outcome::BrokenSetup { .. }
            | Outcome::InvalidWorkflow { .. }
            | Outcome::NoWorkflow { .. } => Grade::Fail,
            _ if self.is_strict_about(kind) => Grade::Fail,
            _ => Grade::Warn,
        }
    }

    fn is_strict_about(self, kind: Option<Kind>) -> bool {
        match self {
            Self::Commit => true,
            Self::Advisory(strict) => {
                strict.all
                    || (strict.build && kind == Some(Kind::Build))
                    || (strict.lint && kind == Some(Kind::Lint))
            }
        }
    }

    /// The worst of the steps' grades. Only a set in which every step had its say can pass.
    pub fn grade_all<'a>(self, steps: impl IntoIterator<Item = &'a StepRecord>) -> Grade {
        let (mut worst, mut checked, mut whole) = (Grade::Pass, false, true);
        for step in steps.into_iter().filter(|step| step.is_judged()) {
            checked |= step.speaks_for_green();
            whole &= step.outcome.as_ref().is_some_and(Outcome::is_clear);
            worst = worst.max(match step.grade(self) {
                Some(Grade::Fail) => Grade::Fail,
                Some(Grade::Warn) if self != Self::Commit => Grade::Warn,
                _ => Grade::Pass,
            });
        }
        worst.max(if checked && whole { Grade::Pass } else { Grade::Skip })
    }
}

impl Grade {
    /// The word for a whole run, as the push gate's marker and `--json` spell it.
    pub fn result_word(self) -> &'static str {
        if self == Self::Skip { "NONE" } else { self.word() }
    }

    pub fn from_result_word(word: &str) -> Option<Self> {
        let all = [Self::Pass, Self::Skip, Self::Warn, Self::Fail];
        all.into_iter().find(|grade| grade.result_word() == word)
    }

    fn word(self) -> &'static str {
        match self {
            Self::Pass => "PASS",
            Self::Skip => "SKIP",
            Self::Warn => "WARN",
            Self::Fail => "FAIL",
        }
    }
}

impl fmt::Display for Grade {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.word())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Label;

    const FINDING: Outcome = Outcome::Exited { code: 1 };

    fn grade_all(policy: Policy, steps: &[(Kind, Outcome)]) -> Grade {
        let record = |(kind, outcome): &(Kind, Outcome)| StepRecord {
            kind: Some(*kind),
            ..StepRecord::ended(Label::bare("step"), outcome.clone())
        };
        policy.grade_all(&steps.iter().map(record).collect::<Vec<_>>())
    }

    #[test]
    fn a_finding_fails_only_where_the_policy_is_strict_about_its_kind() {
        let lenient = Strictness::default();
        for (policy, expected) in [
            (Policy::Advisory(lenient), "WARN WARN WARN"),
            (Policy::Advisory(Strictness { build: true, ..lenient }), "FAIL WARN WARN"),
            (Policy::Advisory(Strictness { lint: true, ..lenient }), "WARN FAIL WARN"),
            (Policy::Advisory(Strictness { all: true, ..lenient }), "FAIL FAIL FAIL"),
            (Policy::Commit, "FAIL FAIL FAIL"),
        ] {
            let kinds = [Kind::Build, Kind::Lint, Kind::Test];
            let grades = kinds.map(|kind| policy.grade(Some(kind), &FINDING).to_string());
            assert_eq!(grades.join(" "), expected, "{policy:?}");
            let broken = Outcome::BrokenSetup { cause: String::new() };
            assert_eq!(policy.grade(None, &broken), Grade::Fail);
        }
    }

    #[test]
    fn steps_pass_together_only_if_one_checked_something_and_none_was_kept_from_it() {
        let advisory = Policy::Advisory(Strictness::default());
        let passed = (Kind::Test, Outcome::Passed);
        let note = (Kind::Lint, Outcome::Note { text: String::new() });
        let blocked = (Kind::Lint, Outcome::Blocked { reason: String::new() });
        assert_eq!(grade_all(advisory, &[]), Grade::Skip);
        assert_eq!(grade_all(advisory, &[(Kind::Setup, Outcome::Passed)]), Grade::Skip);
        assert_eq!(grade_all(advisory, &[passed.clone(), blocked]), Grade::Skip);
        assert_eq!(grade_all(advisory, &[passed.clone(), note.clone()]), Grade::Warn);
        assert_eq!(grade_all(Policy::Commit, &[passed.clone(), note]), Grade::Pass);
        assert_eq!(grade_all(Policy::Commit, &[passed, (Kind::Lint, FINDING)]), Grade::Fail);
    }
}
