//! Exit codes, and the errors that a user can mend.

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

/// A failure with a known cause and a way to mend it.
#[derive(Debug, Clone)]
pub struct Problem {
    pub exit: Exit,
    pub cause: String,
    pub mend: String,
}

impl Problem {
    pub fn new(exit: Exit, cause: impl Into<String>, mend: impl Into<String>) -> Self {
        Self { exit, cause: cause.into(), mend: mend.into() }
    }

    /// What was asked cannot be done as it stands.
    pub fn refused(cause: impl Into<String>, mend: impl Into<String>) -> Self {
        Self::new(Exit::Refused, cause, mend)
    }

    /// What was asked is fine, but something outside stands in its way.
    pub fn failed(cause: impl Into<String>, mend: impl Into<String>) -> Self {
        Self::new(Exit::Red, cause, mend)
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.cause)
    }
}

impl std::error::Error for Problem {}

/// The error's causes and its mend, if it has one, as one message.
pub fn explain(error: &anyhow::Error) -> String {
    match error.downcast_ref::<Problem>() {
        Some(problem) => format!("{error:#}; {}", problem.mend),
        None => format!("{error:#}"),
    }
}
