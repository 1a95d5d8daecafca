//! Exit codes, and the errors that a user can fix.

use std::fmt;
use std::process::ExitCode;

/// How an invocation ends.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    /// Green, or nothing to do.
    Ok,
    /// Red, or a repo could not be polled.
    Red,
    /// Usage, config or a refused workdir. To an agent's hook protocol it means "block".
    Refused,
    /// Another check holds the machine.
    Busy,
    Signal(u8),
}

impl Exit {
    pub fn ok_if(green: bool) -> Self {
        if green { Self::Ok } else { Self::Red }
    }

    pub fn code(self) -> u8 {
        match self {
            Self::Ok => 0,
            Self::Red => 1,
            Self::Refused => 2,
            Self::Busy => 75,
            Self::Signal(number) => 128 + number,
        }
    }
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        exit.code().into()
    }
}

/// A failure with a known cause and a way to fix it.
#[derive(Debug, Clone)]
pub struct Problem {
    pub kind: ProblemKind,
    pub cause: String,
    pub fix: String,
}

/// What code tells one problem from another by. The words are only for people.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ProblemKind {
    /// What was asked cannot be done as it stands.
    Refused,
    /// What was asked is fine, but something outside stands in its way.
    Failed,
    /// It may work if it is asked again later.
    Busy,
    /// A program that we start is not there.
    NotOnPath,
    /// A later local-ci wrote the record. Unlike a damaged one, it must be left as it is.
    NewerFormat,
}

impl Problem {
    pub fn new(kind: ProblemKind, cause: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { kind, cause: cause.into(), fix: fix.into() }
    }

    pub fn refused(cause: impl Into<String>, fix: impl Into<String>) -> Self {
        Self::new(ProblemKind::Refused, cause, fix)
    }

    pub fn failed(cause: impl Into<String>, fix: impl Into<String>) -> Self {
        Self::new(ProblemKind::Failed, cause, fix)
    }
}

impl ProblemKind {
    pub fn explains(self, error: &anyhow::Error) -> bool {
        error.downcast_ref::<Problem>().is_some_and(|problem| problem.kind == self)
    }

    pub fn exit(self) -> Exit {
        match self {
            Self::Refused | Self::NewerFormat => Exit::Refused,
            Self::Failed | Self::NotOnPath => Exit::Red,
            Self::Busy => Exit::Busy,
        }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.cause)
    }
}

impl std::error::Error for Problem {}

/// The error's causes and its fix, if it has one, as one message.
pub fn explain(error: &anyhow::Error) -> String {
    match error.downcast_ref::<Problem>() {
        Some(problem) => format!("{error:#}; {}", problem.fix),
        None => format!("{error:#}"),
    }
}
