//! The marks by which a run's processes are told from all others.
#![allow(unsafe_code)]

use anyhow::{Result, anyhow};
use nix::unistd::Pid;
use serde::{Deserialize, Serialize};

use crate::model::StepId;

const PREFIX: &str = "LOCAL_CI_RUN_";

/// A random variable that every process of one run inherits.
///
/// The run is in the name and the step in the value, so a run inside a run carries both marks.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Token(String);

/// Some of a run's processes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ProcessRole {
    /// Our own git and gh.
    Helpers,
    /// The project's code, whichever step started it.
    Steps,
    Step(StepId),
}

impl Token {
    pub fn new() -> Result<Self> {
        Ok(Self(format!("{PREFIX}{:016X}", random()?)))
    }

    /// The variable that marks `role`. A role's value starts with that of the role that holds it.
    pub fn variable(&self, role: ProcessRole) -> (String, String) {
        let value = match role {
            ProcessRole::Helpers => "helper".to_owned(),
            ProcessRole::Steps => "step".to_owned(),
            ProcessRole::Step(id) => format!("step.{}.", id.0),
        };
        (self.0.clone(), value)
    }

    /// The step whose mark this `NAME=value` is.
    pub(super) fn step_in(&self, entry: &str) -> Option<StepId> {
        let number = entry.strip_prefix(&self.0)?.strip_prefix("=step.")?.strip_suffix('.')?;
        number.parse().ok().map(StepId)
    }

    /// A second mark for the project's code, since servers such as nginx and Redis write over their
    /// environment. It is a huge value for the limit on file locks, which Linux hands down to every
    /// descendant and has not enforced since 2.4.
    pub(super) fn limit_mark(&self, role: ProcessRole) -> Option<u64> {
        let random = u64::from_str_radix(self.0.strip_prefix(PREFIX)?, 16).ok()?;
        (role != ProcessRole::Helpers).then_some(random >> 2 | 1 << 61)
    }
}

pub(super) fn random() -> Result<u64> {
    getrandom::u64().map_err(|error| anyhow!("no random numbers: {error}"))
}

/// Makes only system calls, so it is safe between fork and exec.
#[cfg(target_os = "linux")]
pub(super) fn take_limit_mark(mark: u64) {
    use nix::sys::resource::{Resource::RLIMIT_LOCKS, getrlimit, setrlimit};
    // Under a lower hard limit the variable is the only mark.
    let _ = getrlimit(RLIMIT_LOCKS).and_then(|(_, hard)| setrlimit(RLIMIT_LOCKS, mark, hard));
}

#[cfg(target_os = "linux")]
pub(super) fn has_limit_mark(pid: Pid, mark: u64) -> bool {
    use nix::libc;
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: with no new limit given, `prlimit` only fills in `limit`.
    unsafe { libc::prlimit(pid.as_raw(), libc::RLIMIT_LOCKS, std::ptr::null(), &raw mut limit) };
    limit.rlim_cur == mark
}

#[cfg(not(target_os = "linux"))]
pub(super) fn take_limit_mark(_mark: u64) {}

#[cfg(not(target_os = "linux"))]
pub(super) fn has_limit_mark(_pid: Pid, _mark: u64) -> bool {
    false
}
