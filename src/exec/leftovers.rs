//! What ended steps leave behind: background processes, and the pipes that they hold.

use std::collections::HashMap;
use std::os::fd::BorrowedFd;
use std::time::Duration;

use nix::unistd::Pid;

use super::Setting;
use super::log::Log;
use crate::model::StepId;
use crate::sys::ProcessRole;
use crate::sys::processes::{Member, ProcessSet};
use crate::sys::session::{Outlet, Session};

/// What becomes of a process that has left its step's session, once the job has ended.
#[derive(Debug, Clone, Copy)]
pub enum Detached {
    /// It could serve one commit's code to the next commit's tests.
    Stopped,
    /// A deploy, or the config's `check`, may start a service.
    Named,
    /// In the user's own folder it is their business.
    Unseen,
}

/// They stay until the job ends, since a later step may use a server that an earlier one started.
#[derive(Default)]
pub struct Leftovers {
    /// The step that each session was for.
    sessions: HashMap<Pid, StepId>,
    /// The sessions whose first process group still had members when its step ended.
    occupied: Vec<Pid>,
    pipes: Vec<(Outlet, Log)>,
}

impl Leftovers {
    pub fn add(&mut self, id: StepId, session: &Session, outlet: Outlet, log: Log) {
        self.sessions.insert(session.id(), id);
        self.occupied.extend(session.group_has_members().then(|| session.id()));
        self.pipes.extend(outlet.fd().is_some().then_some((outlet, log)));
    }

    pub fn pipes(&self) -> impl Iterator<Item = BorrowedFd<'_>> {
        self.pipes.iter().filter_map(|(outlet, _)| outlet.fd())
    }

    pub fn drain(&mut self, buffer: &mut [u8]) {
        for (outlet, log) in &mut self.pipes {
            // The step has its outcome, and nothing that its leftovers do can change it.
            let _ = outlet.drain(buffer, |bytes| log.write(bytes, &mut |_| {}));
        }
        self.pipes.retain(|(outlet, _)| outlet.fd().is_some());
    }

    /// Stops what is still in the steps' sessions, and deals with what has detached from them.
    pub fn clear_up(mut self, setting: Setting<'_>, buffer: &mut [u8]) {
        // `setsid service &` may not have left the session yet when its shell exits.
        const TIME_TO_DETACH: Duration = Duration::from_millis(250);
        let mut all = ProcessSet::marked(&setting.launcher.token, ProcessRole::Steps);
        let mut attached = all.clone().left_in(self.sessions.keys().copied(), &self.occupied);
        attached.allow(TIME_TO_DETACH);
        let stopped =
            |(members, was_killed)| (members, if was_killed { "killed" } else { "stopped" });
        let attached = stopped(attached.stop());
        let detached = match setting.detached {
            Detached::Stopped => stopped(all.stop()),
            Detached::Named => (all.members(), "kept"),
            Detached::Unseen => (Vec::new(), ""),
        };
        self.drain(buffer);
        for ((members, how), why) in [(attached, "was left running"), (detached, "had detached")] {
            for Member { pid, session, name, step } in members {
                let step = step.or_else(|| self.sessions.get(&session?).copied());
                let step = step.or_else(|| self.sessions.values().copied().max());
                if let Some(mut log) = step.and_then(|id| Log::reopen(setting, id).ok()) {
                    log.note(&format!("{how} {name} (pid {pid}), which {why}"));
                }
            }
        }
        for (outlet, mut log) in self.pipes {
            if let Err(error) = outlet.leave_to_daemon() {
                log.note(&format!("a detached process loses its output: {error}"));
            }
        }
    }
}
