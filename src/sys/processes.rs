//! Finding and stopping the processes that a run started, and no others.

use std::collections::HashSet;
use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::time::{Duration, Instant};

use nix::sys::signal::{SIGCONT, SIGKILL, SIGTERM, Signal, kill};
use nix::unistd::{Pid, getsid};
use sysinfo::{ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};
use waitpid_any::WaitHandle;

use super::interrupt;
use super::token::{ProcessRole, Token};
use crate::model::StepId;

/// How long a process gets between TERM and KILL.
const GRACE: Duration = Duration::from_secs(5);

/// A set of processes, which may grow while it is being stopped.
#[derive(Debug, Clone)]
pub struct ProcessSet {
    token: Token,
    role: ProcessRole,
    sessions: HashSet<Pid>,
    /// If set, only what is in these sessions counts, and not what has left them.
    bounds: Option<HashSet<Pid>>,
}

#[derive(Debug, Clone)]
pub struct Member {
    pub pid: Pid,
    pub session: Option<Pid>,
    pub name: String,
    /// The step that started it, if its environment still says.
    pub step: Option<StepId>,
}

struct Process {
    member: Member,
    parent: Option<Pid>,
    is_marked: bool,
}

impl ProcessSet {
    /// Whatever carries the token for `role`, with all descendants.
    pub fn marked(token: &Token, role: ProcessRole) -> Self {
        Self { token: token.clone(), role, sessions: HashSet::new(), bounds: None }
    }

    /// Narrows it to what remains in sessions whose leaders have exited. Of those, the `occupied`
    /// ones were seen to outlive their leader, so they are ours even if nothing in them is marked.
    pub fn left_in(mut self, sessions: impl IntoIterator<Item = Pid>, occupied: &[Pid]) -> Self {
        let in_use = sessions_in_use();
        let is_left =
            |id: &Pid| in_use.as_ref().is_none_or(|all| all.contains(id)) && is_vacant(*id);
        self.sessions.extend(occupied.iter().copied().filter(is_left));
        Self { bounds: Some(sessions.into_iter().filter(is_left).collect()), ..self }
    }

    /// Adds a session whose leader has not been waited for, for members that cleared their
    /// environment.
    pub fn and_session(mut self, session: Pid) -> Self {
        self.sessions.insert(session);
        self
    }

    /// Waits at most `patience` for the members to exit by themselves.
    pub fn allow(&mut self, patience: Duration) {
        signal_and_wait(&self.members(), &[], patience);
    }

    /// TERM, at most [`GRACE`], then KILL. Says whom it found and whether any had to be killed.
    pub fn stop(&mut self) -> (Vec<Member>, bool) {
        let mut found = self.members();
        // Elders first: a shell that saw its child die would go on to its next command.
        found.sort_by_key(|member| member.pid);
        if found.is_empty() {
            return (found, false);
        }
        if !interrupt::is_urgent() {
            signal_and_wait(&found, &[SIGTERM, SIGCONT], GRACE);
        }
        (found, self.kill())
    }

    /// KILL, repeated for what was forked meanwhile. Says whether there was anyone to kill.
    pub fn kill(&mut self) -> bool {
        // A process stuck in the kernel never dies, and must not hold up the machine.
        let deadline = Instant::now() + GRACE;
        let mut killed = false;
        loop {
            let members = self.members();
            if members.is_empty() || Instant::now() >= deadline {
                return killed;
            }
            killed = true;
            signal_and_wait(&members, &[SIGKILL], Duration::from_secs(1));
        }
    }

    pub fn members(&mut self) -> Vec<Member> {
        if self.bounds.as_ref().is_some_and(HashSet::is_empty) {
            return Vec::new();
        }
        let mut others = self.scan();
        if let Some(bounds) = &self.bounds {
            others.retain(|process| process.member.session.is_some_and(|id| bounds.contains(&id)));
        }
        let own_session = getsid(None).ok();
        let (mut members, mut pids) = (Vec::new(), HashSet::new());
        loop {
            let related = others.extract_if(.., |process| {
                process.is_marked
                    || process.parent.is_some_and(|parent| pids.contains(&parent))
                    || process.member.session.is_some_and(|id| self.sessions.contains(&id))
            });
            let related: Vec<Process> = related.collect();
            if related.is_empty() {
                return members;
            }
            for process in related {
                // A session that one of ours leads, or whose leader is gone, holds only ours.
                let is_ours = |id: &Pid| *id == process.member.pid || is_vacant(*id);
                self.sessions.extend(
                    process.member.session.filter(|id| Some(*id) != own_session).filter(is_ours),
                );
                pids.insert(process.member.pid);
                members.push(process.member);
            }
        }
    }

    fn scan(&self) -> Vec<Process> {
        let Ok(mut system) = System::new() else { return Vec::new() };
        let wanted = ProcessRefreshKind::nothing().without_tasks().with_environ(UpdateKind::Always);
        system.refresh_processes_specifics(ProcessesToUpdate::All, true, wanted);
        let unix_pid = |pid: sysinfo::Pid| Pid::from_raw(pid.as_u32().cast_signed());
        let (name, value) = self.token.variable(self.role);
        let mark = format!("{name}={value}");
        let is_mark = |entry: &OsString| entry.as_bytes().starts_with(mark.as_bytes());
        // The limit does not say which step.
        let goes_by_limit = self.role == ProcessRole::Steps;
        (system.processes().values())
            .filter(|process| process.status() != ProcessStatus::Zombie)
            .filter(|process| unix_pid(process.pid()) != Pid::this())
            .map(|process| Process {
                member: Member {
                    pid: unix_pid(process.pid()),
                    session: getsid(Some(unix_pid(process.pid()))).ok(),
                    name: process.name().to_string_lossy().into_owned(),
                    step: process
                        .environ()
                        .iter()
                        .find_map(|entry| self.token.step_in(entry.to_str()?)),
                },
                parent: process.parent().map(unix_pid),
                is_marked: process.environ().iter().any(is_mark)
                    || goes_by_limit && self.token.is_limit_mark_of(unix_pid(process.pid())),
            })
            .collect()
    }
}

pub(super) fn is_our_ancestor(pid: u32) -> bool {
    let Ok(mut system) = System::new() else { return false };
    let wanted = ProcessRefreshKind::nothing().without_tasks();
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, wanted);
    let us = sysinfo::Pid::from_u32(std::process::id());
    let line = std::iter::successors(Some(us), |&child| system.process(child)?.parent());
    line.skip(1).take(system.processes().len()).any(|ancestor| ancestor.as_u32() == pid)
}

/// A look that costs far less than a scan, which most runs can then do without. `None` where the
/// system has no `/proc`.
fn sessions_in_use() -> Option<HashSet<Pid>> {
    let names = std::fs::read_dir("/proc").ok()?.flatten().map(|entry| entry.file_name());
    let pids = names.filter_map(|name| name.to_str()?.parse().ok().map(Pid::from_raw));
    Some(pids.filter_map(|pid| getsid(Some(pid)).ok()).collect())
}

/// Whether no process has this id. While a group or session has members its id is not given out
/// again, so a process that has it proves that the group we knew is gone.
fn is_vacant(id: Pid) -> bool {
    id.as_raw() > 0 && kill(id, None) == Err(nix::errno::Errno::ESRCH)
}

fn signal_and_wait(members: &[Member], signals: &[Signal], patience: Duration) {
    let deadline = Instant::now() + patience;
    for (member, signal) in members.iter().flat_map(|m| signals.iter().map(move |s| (m, *s))) {
        let _ = kill(member.pid, signal);
    }
    for mut exit in members.iter().filter_map(|member| WaitHandle::open(member.pid.as_raw()).ok()) {
        // A signal to us ends the wait with an error.
        while exit.wait_timeout(deadline.saturating_duration_since(Instant::now())).is_err()
            && Instant::now() < deadline
            && !interrupt::is_urgent()
        {}
    }
}
