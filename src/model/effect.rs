//! The one table that says what an outcome means for a run.

use super::{Outcome, Retry, State, StepRecord};

/// The first in this order that any step has decides the verdict.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Effect {
    Cancelled,
    LostItsTurn,
    MachineBroke,
    CannotMerge,
    AwaitsTool,
    CodeBroke,
    LacksTool,
    CannotRun,
    OverLimit,
    Incomplete,
    None,
}

impl Effect {
    pub(super) fn of(outcome: &Outcome) -> Self {
        match outcome {
            Outcome::Cancelled => Self::Cancelled,
            Outcome::Superseded { .. } | Outcome::GaveWay => Self::LostItsTurn,
            Outcome::Conflict { .. } => Self::CannotMerge,
            Outcome::Interrupted | Outcome::Fault { .. } => Self::MachineBroke,
            Outcome::RequirementMissing { .. } | Outcome::SecretMissing { .. } => Self::AwaitsTool,
            Outcome::Exited { .. }
            | Outcome::Signalled { .. }
            | Outcome::Rejected { .. }
            | Outcome::Edited { .. }
            | Outcome::BrokenSetup { .. }
            | Outcome::InvalidWorkflow { .. } => Self::CodeBroke,
            Outcome::CannotRun { .. } => Self::CannotRun,
            Outcome::ToolMissing { .. } | Outcome::Unavailable { .. } => Self::LacksTool,
            Outcome::TimedOut { .. } | Outcome::LogOverLimit => Self::OverLimit,
            Outcome::Blocked { .. } | Outcome::NoWorkflow { .. } => Self::Incomplete,
            Outcome::Passed
            | Outcome::Reused { .. }
            | Outcome::Note { .. }
            | Outcome::Skipped { .. }
            | Outcome::LeftOut { .. }
            | Outcome::Unaffected
            | Outcome::Tolerated { .. } => Self::None,
        }
    }

    pub(super) fn of_step(step: &StepRecord) -> Self {
        Self::of(step.outcome_or_interrupted())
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
            Self::CannotRun => Retry::OnceConfigured,
            Self::CannotMerge => Retry::OnceBaseMoves,
            Self::LostItsTurn => Retry::IfHead,
            _ => Retry::Never,
        }
    }
}
