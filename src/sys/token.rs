//! The marks by which a run's processes are told from all others.
#![allow(unsafe_code)]

use anyhow::{Result, anyhow};
use nix::unistd::Pid;
use serde::{Deserialize, Serialize};

use crate::model::StepId;

const PREFIX: &str = "LOCAL_CI_RUN_";
const JOB_BITS: u64 = u16::MAX as u64;

/// A random variable that every process of one run inherits.
///
/// The run is in the name and the step in the value, so a run inside a run carries both marks.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Token {
    name: String,
    /// If set, it marks and finds only the processes of this one of the run's jobs.
    #[serde(skip)]
    job: Option<u16>,
}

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
        Ok(Self { name: format!("{PREFIX}{:016X}", random()?), job: None })
    }

    /// For a job that may run beside others. The run's own token still finds its processes.
    pub fn for_job(&self, number: u16) -> Self {
        Self { name: self.name.clone(), job: Some(number) }
    }

    /// The variable that marks `role`. A role's value starts with that of the role that holds it.
    pub fn variable(&self, role: ProcessRole) -> (String, String) {
        let job = self.job.map(|number| format!("job{number}.")).unwrap_or_default();
        let value = match role {
            ProcessRole::Helpers => "helper".to_owned(),
            ProcessRole::Steps => format!("step.{job}"),
            ProcessRole::Step(id) => format!("step.{job}{}.", id.0),
        };
        (self.name.clone(), value)
    }

    /// The step whose mark this `NAME=value` is.
    pub(super) fn step_in(&self, entry: &str) -> Option<StepId> {
        let parts = entry.strip_prefix(&self.name)?.strip_prefix("=step.")?.strip_suffix('.')?;
        parts.rsplit('.').next()?.parse().ok().map(StepId)
    }

    /// A second mark for the project's code, since servers such as nginx and Redis write over their
    /// environment. It is a huge value for the limit on file locks, which Linux hands down to every
    /// descendant and has not enforced since 2.4. Its last 16 bits are the job's.
    pub(super) fn limit_mark(&self, role: ProcessRole) -> Option<u64> {
        let random = u64::from_str_radix(self.name.strip_prefix(PREFIX)?, 16).ok()?;
        let mark = (random >> 2 | 1 << 61) & !JOB_BITS | u64::from(self.job.unwrap_or(0));
        (role != ProcessRole::Helpers).then_some(mark)
    }

    pub(super) fn is_limit_mark_of(&self, pid: Pid) -> bool {
        let ignored = if self.job.is_some() { 0 } else { JOB_BITS };
        let own = self.limit_mark(ProcessRole::Steps);
        own.zip(lock_limit_of(pid)).is_some_and(|(own, found)| own | ignored == found | ignored)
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
fn lock_limit_of(pid: Pid) -> Option<u64> {
    use nix::libc;
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: with no new limit given, `prlimit` only fills in `limit`.
    let status = unsafe {
        libc::prlimit(pid.as_raw(), libc::RLIMIT_LOCKS, std::ptr::null(), &raw mut limit)
    };
    (status == 0).then_some(limit.rlim_cur)
}

#[cfg(not(target_os = "linux"))]
pub(super) fn take_limit_mark(_mark: u64) {}

#[cfg(not(target_os = "linux"))]
fn lock_limit_of(_pid: Pid) -> Option<u64> {
    None
}
