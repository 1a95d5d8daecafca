//! What ended steps leave behind: background processes, and the pipes that they hold.

use std::collections::HashMap;
use std::os::fd::BorrowedFd;
use std::time::Duration;

use nix::unistd::Pid;

use super::Execution;
use super::log::Log;
use crate::sys::ProcessRole;
use crate::sys::processes::ProcessSet;
use crate::sys::session::{Outlet, Session};

/// They stay until the run ends, since a later step may use a server that an earlier one started.
#[derive(Default)]
pub struct Leftovers {
    /// The step that each session was for.
    sessions: HashMap<Pid, usize>,
    /// The sessions whose first process group still had members when its step ended.
    occupied: Vec<Pid>,
    pipes: Vec<(Outlet, Log)>,
}

impl Leftovers {
    pub fn add(&mut self, index: usize, session: &Session, outlet: Outlet, log: Log) {
        self.sessions.insert(session.id(), index);
        self.occupied.extend(session.group_has_members().then(|| session.id()));
        self.pipes.extend(outlet.fd().is_some().then_some((outlet, log)));
    }

    pub fn pipes(&self) -> impl Iterator<Item = BorrowedFd<'_>> {
        self.pipes.iter().filter_map(|(outlet, _)| outlet.fd())
    }

    pub fn drain(&mut self, buffer: &mut [u8]) {
        for (outlet, log) in &mut self.pipes {
            // The step has its outcome, and nothing that its leftovers do can change it.
            let _ = outlet.drain(buffer, |bytes| log.write(bytes));
        }
        self.pipes.retain(|(outlet, _)| outlet.fd().is_some());
    }

    /// Stops what is still in the steps' sessions. What has detached is meant to stay.
    pub fn clear_up(mut self, plan: &Execution<'_>, buffer: &mut [u8]) {
        // `setsid service &` may not have left the session yet when its shell exits.
        const TIME_TO_DETACH: Duration = Duration::from_millis(250);
        let all = ProcessSet::marked(plan.launcher.token(), ProcessRole::Steps);
        let mut processes = all.left_in(self.sessions.keys().copied(), &self.occupied);
        processes.allow(TIME_TO_DETACH);
        let (stopped, was_killed) = processes.stop();
        self.drain(buffer);
        let how = if was_killed { "killed" } else { "stopped" };
        for member in stopped {
            let index = member.session.and_then(|session| self.sessions.get(&session));
            if let Some(mut log) = index.and_then(|&index| Log::reopen(plan.folder, index).ok()) {
                log.note(&format!(
                    "{how} {} (pid {}), which was left running",
                    member.name, member.pid
                ));
            }
        }
        for (outlet, mut log) in self.pipes {
            if let Err(error) = outlet.leave_to_daemon() {
                log.note(&format!("a detached process loses its output: {error}"));
            }
        }
    }
}
