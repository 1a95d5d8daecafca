//! The one table that says what an outcome means.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Kind, Outcome, Retry, State, StepRecord};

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

/// What an outcome does to a commit. The first in this order that any step has decides.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Effect {
    Cancelled,
    MachineBroke,
    AwaitsTool,
    CodeBroke,
    LacksTool,
    OverLimit,
    Incomplete,
    None,
}

impl Effect {
    pub(super) fn of(outcome: &Outcome) -> Self {
        match outcome {
            Outcome::Cancelled => Self::Cancelled,
            Outcome::Interrupted | Outcome::Fault { .. } => Self::MachineBroke,
            Outcome::RequirementMissing { .. } => Self::AwaitsTool,
            Outcome::Exited { .. }
            | Outcome::Signalled { .. }
            | Outcome::Rejected { .. }
            | Outcome::BrokenSetup { .. } => Self::CodeBroke,
            Outcome::ToolMissing { .. } => Self::LacksTool,
            Outcome::TimedOut { .. } | Outcome::LogOverLimit => Self::OverLimit,
            Outcome::Blocked { .. } => Self::Incomplete,
            Outcome::Passed
            | Outcome::Reused { .. }
            | Outcome::Note { .. }
            | Outcome::Skipped { .. } => Self::None,
        }
    }

    pub(super) fn state(self) -> State {
        match self {
            Self::None => State::Success,
            Self::CodeBroke => State::Failure,
            _ => State::Error,
        }
    }

    pub(super) fn retry(self) -> Retry {
        match self {
            Self::MachineBroke | Self::LacksTool => Retry::Later,
            Self::AwaitsTool => Retry::OnceInstalled,
            _ => Retry::Never,
        }
    }
}

impl Policy {
    pub fn grade(self, kind: Option<Kind>, outcome: &Outcome) -> Grade {
        match outcome {
            Outcome::Passed | Outcome::Reused { .. } => Grade::Pass,
            Outcome::Skipped { .. } | Outcome::Blocked { .. } => Grade::Skip,
            Outcome::Note { .. } => Grade::Warn,
            Outcome::BrokenSetup { .. } => Grade::Fail,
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
        for step in steps {
            checked |= step.is_passed_check();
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
