//! The facts of how a step ended. What they mean is for the policy to say.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::effect::Effect;
use super::{RunId, Sha};
use crate::text;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Outcome {
    Passed,
    /// It passed earlier on the same inputs.
    Reused {
        from: PassedIn,
    },
    Exited {
        code: i32,
    },
    Signalled {
        signal: i32,
    },
    /// It exited 0, but what it printed or left behind is a failure.
    Rejected {
        cause: String,
    },
    /// It exited 0, but changed tracked files that `allow_edits` does not cover.
    Edited {
        /// The first few, as the repository names them.
        files: String,
    },
    /// The project's own description of its checks cannot be used.
    BrokenSetup {
        cause: String,
    },
    /// GitHub would refuse the workflow, or fail the job on one of its expressions.
    InvalidWorkflow {
        /// The file as the repository names it, and the line.
        place: String,
        cause: String,
    },
    /// The job takes what this machine, the config or local-ci lacks.
    CannotRun {
        lacking: String,
        /// The entry of `workflows.skip` that would accept that.
        skip: String,
    },
    TimedOut {
        #[serde(with = "super::time::millis", rename = "after_ms")]
        after: Duration,
    },
    LogOverLimit,
    /// A tool that the project has configured is not on this machine.
    ToolMissing {
        tool: String,
        install: String,
    },
    /// Something that a job needs could not be had this time: an action, a toolchain, a package, a service.
    Unavailable {
        /// In words that may be published, with what the owner can do.
        what: String,
        cause: String,
    },
    /// A tool named in the repo's `requires` is not on this machine.
    RequirementMissing {
        tool: String,
        install: String,
    },
    /// The file of a secret that the run is to get cannot be used. `cause` names its path.
    SecretMissing {
        name: String,
        cause: String,
    },
    /// Advice that never changes a verdict.
    Note {
        text: String,
    },
    /// There was nothing for it to check.
    Skipped {
        reason: String,
    },
    /// The job is not for this machine.
    LeftOut {
        reason: String,
    },
    /// Workflows are to decide, and none starts.
    NoWorkflow {
        reason: String,
    },
    /// No file that the workflow's `paths` take in has changed.
    Unaffected,
    /// It failed so, and its `continue-on-error` allows that.
    Tolerated {
        failure: String,
    },
    /// It did not get to run, or to finish, because of another step.
    Blocked {
        reason: String,
    },
    /// The pull request cannot be merged into its base.
    Conflict {
        base: String,
        /// The first few files, or else what is wrong.
        details: String,
    },
    Cancelled,
    /// The commit is no longer the head. `by` is the new one, unless the branch or pull request has gone.
    Superseded {
        by: Option<Sha>,
    },
    /// It only followed a pull request's base, and other work came.
    GaveWay,
    Interrupted,
    /// The machine broke, not the code. `cause` may name local paths.
    Fault {
        fault: Fault,
        cause: String,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fault {
    Checkout,
    DiskFull,
    Machine,
}

/// The run in which a reused step really ran.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct PassedIn {
    #[serde(with = "super::sha::or_empty")]
    pub sha: Option<Sha>,
    pub run: RunId,
}

impl Outcome {
    pub fn is_pass(&self) -> bool {
        matches!(self, Self::Passed | Self::Reused { .. })
    }

    /// Whether it says nothing about the code, good or bad.
    pub fn is_neutral(&self) -> bool {
        matches!(
            self,
            Self::Note { .. }
                | Self::Skipped { .. }
                | Self::LeftOut { .. }
                | Self::Unaffected
                | Self::Tolerated { .. }
        )
    }

    /// Whether steps that need this one may go ahead.
    pub fn is_clear(&self) -> bool {
        self.is_pass() || self.is_neutral()
    }

    /// Whether the code failed, or took more than it was allowed.
    pub fn is_failure(&self) -> bool {
        matches!(Effect::of(self), Effect::CodeBroke | Effect::OverLimit)
    }

    /// Whether it comes of a request to stop.
    pub fn is_cut_short(&self) -> bool {
        matches!(
            self,
            Self::Cancelled | Self::Superseded { .. } | Self::GaveWay | Self::Interrupted
        )
    }

    /// Whether the run cannot go on after it.
    pub fn ends_the_run(&self) -> bool {
        self.is_cut_short() || matches!(self, Self::Fault { .. })
    }

    /// Its free text, which may quote what a step printed or wrote.
    pub fn texts_mut(&mut self) -> Vec<&mut String> {
        match self {
            Self::Unavailable { what, cause } => vec![what, cause],
            Self::Rejected { cause: text }
            | Self::Edited { files: text }
            | Self::BrokenSetup { cause: text }
            | Self::InvalidWorkflow { cause: text, .. }
            | Self::CannotRun { lacking: text, .. }
            | Self::Note { text }
            | Self::Skipped { reason: text }
            | Self::LeftOut { reason: text }
            | Self::Blocked { reason: text }
            | Self::Fault { cause: text, .. } => vec![text],
            _ => Vec::new(),
        }
    }

    /// Those of its texts that come from a workflow and go into its [`headline`](Self::headline).
    pub fn published_mut(&mut self) -> Vec<&mut String> {
        match self {
            Self::CannotRun { lacking, skip } => vec![lacking, skip],
            Self::Unavailable { what, .. } => vec![what],
            _ => Vec::new(),
        }
    }

    /// A few words that hold no local path, user or host name, and so may be published.
    pub fn headline(&self) -> String {
        match self {
            Self::Passed => "passed".to_owned(),
            Self::Reused { from } => format!("reused from {from}"),
            Self::Exited { code } => format!("failed (exit {code})"),
            Self::Signalled { signal } => format!("failed (signal {signal})"),
            Self::Rejected { .. } => "failed".to_owned(),
            Self::Edited { files } => format!("edited files not in allow_edits: {files}"),
            Self::BrokenSetup { .. } => "broken set-up".to_owned(),
            Self::InvalidWorkflow { place, .. } => format!("invalid at {place}"),
            Self::CannotRun { lacking, .. } => format!("cannot run here ({lacking})"),
            Self::TimedOut { after } => format!("timed out after {}", text::duration(*after)),
            Self::LogOverLimit => "stopped: its log reached 1 GiB".to_owned(),
            Self::ToolMissing { tool, .. } | Self::RequirementMissing { tool, .. } => {
                format!("{} is missing", tool.rsplit('/').next().unwrap_or_default())
            }
            Self::SecretMissing { name, .. } => format!("the secret {name} is missing or unfit"),
            Self::Note { .. } => "note".to_owned(),
            Self::Skipped { .. } => "skipped".to_owned(),
            Self::LeftOut { .. } => "not run here".to_owned(),
            Self::NoWorkflow { reason: words } | Self::Unavailable { what: words, .. } => {
                words.clone()
            }
            Self::Unaffected => "no changed file matches its `paths`".to_owned(),
            Self::Tolerated { failure } => format!("{failure}, with continue-on-error"),
            Self::Blocked { .. } => "not run".to_owned(),
            Self::Conflict { base, details } => format!("merge conflict with {base}: {details}"),
            Self::Cancelled => "cancelled".to_owned(),
            Self::Superseded { by: Some(sha) } => format!("superseded by {}", sha.short()),
            Self::Superseded { by: None } => "superseded: closed, deleted or retargeted".to_owned(),
            Self::GaveWay => "gave way to new work".to_owned(),
            Self::Interrupted => "interrupted".to_owned(),
            Self::Fault { fault: Fault::Checkout, .. } => "checkout failed".to_owned(),
            Self::Fault { fault: Fault::DiskFull, .. } => "disk full".to_owned(),
            Self::Fault { fault: Fault::Machine, .. } => "machine fault".to_owned(),
        }
    }
}

/// Everything known about the outcome, for the machine's own user.
impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Note { text }
            | Self::Skipped { reason: text }
            | Self::Blocked { reason: text }
            | Self::Rejected { cause: text }
            | Self::BrokenSetup { cause: text } => f.write_str(text),
            Self::ToolMissing { install: more, .. }
            | Self::RequirementMissing { install: more, .. }
            | Self::SecretMissing { cause: more, .. }
            | Self::LeftOut { reason: more }
            | Self::Fault { cause: more, .. } => write!(f, "{}: {more}", self.headline()),
            Self::Unavailable { what, cause } if !cause.is_empty() => write!(f, "{what}: {cause}"),
            Self::InvalidWorkflow { place, cause } => write!(f, "{place}: {cause}"),
            Self::CannotRun { lacking, skip } => write!(
                f,
                "it cannot run here, since it needs {lacking}; to go without it, set \
                 \"workflows\": {{\"skip\": {}}} in the config or in .local-ci.json",
                serde_json::json!([skip])
            ),
            Self::Edited { files } => write!(
                f,
                "it edited tracked files ({files}); commit those edits, or list the files in \
                 `allow_edits`"
            ),
            Self::Conflict { base, .. } => {
                write!(f, "{}; merge {base} into the branch, or rebase it", self.headline())
            }
            _ => f.write_str(&self.headline()),
        }
    }
}

impl fmt::Display for PassedIn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.sha {
            None => write!(f, "run {}", self.run),
            Some(sha) => f.write_str(sha.short()),
        }
    }
}
