//! The one table that says what an outcome means.

use std::fmt;
use std::str::FromStr;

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

/// What one step's outcome counts as.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Grade {
    Pass,
    Skip,
    Warn,
    Fail,
}

/// What a set of steps counts as, from best to worst. The push gate's marker stores it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Summary {
    Pass,
    None,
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

    pub fn summarise<'a>(self, steps: impl IntoIterator<Item = &'a StepRecord>) -> Summary {
        let (mut worst, mut checked, mut whole) = (Summary::Pass, false, true);
        for step in steps {
            checked |= step.is_passed_check();
            whole &= step.outcome.as_ref().is_some_and(Outcome::is_clear);
            worst = worst.max(match step.grade(self) {
                Some(Grade::Fail) => Summary::Fail,
                Some(Grade::Warn) if self != Self::Commit => Summary::Warn,
                _ => Summary::Pass,
            });
        }
        worst.max(if checked && whole { Summary::Pass } else { Summary::None })
    }
}

impl fmt::Display for Grade {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Pass => "PASS",
            Self::Skip => "SKIP",
            Self::Warn => "WARN",
            Self::Fail => "FAIL",
        })
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Pass => "PASS",
            Self::None => "NONE",
            Self::Warn => "WARN",
            Self::Fail => "FAIL",
        })
    }
}

impl FromStr for Summary {
    type Err = ();

    fn from_str(word: &str) -> Result<Self, ()> {
        let all = [Self::Pass, Self::None, Self::Warn, Self::Fail];
        all.into_iter().find(|summary| summary.to_string() == word).ok_or(())
    }
}
