//! One running step: copying its output, holding it to its deadline, stopping it.

use std::os::fd::BorrowedFd;
use std::process::ExitStatus;
use std::sync::mpsc::{self, Receiver, TryRecvError};
use std::time::{Duration, Instant};

use anyhow::Result;
use nix::unistd::Pid;

use super::leftovers::Leftovers;
use super::log::Log;
use super::{Ending, Setting, judge};
use crate::model::{Command, Outcome, Reading, StepId};
use crate::sys::deadline::Deadline;
use crate::sys::processes::ProcessSet;
use crate::sys::session::{Outlet, Session};
use crate::sys::wakeup;
use crate::sys::wakeup::Wakeup;
use crate::sys::{ProcessRole, interrupt};
use crate::workflow::commands::Requests;

/// A shutdown signals one process after another, and the step may have been the first.
const TIME_FOR_OUR_SIGNAL: Duration = Duration::from_secs(2);

pub struct Supervised<'a> {
    pub id: StepId,
    setting: Setting<'a>,
    /// What its cache goes by.
    label: &'a str,
    command: Command,
    session: Session,
    outlet: Outlet,
    log: Log,
    deadline: Option<Deadline>,
    /// The note to give if the second opinion that now runs passes.
    on_appeal: Option<String>,
    stopping: Option<Stopping>,
}

struct Stopping {
    outcome: Outcome,
    /// Says, once all are gone, whether any had to be killed.
    report: Receiver<bool>,
}

impl<'a> Supervised<'a> {
    /// The inner error is the outcome of a step that could not start.
    pub fn start(
        setting: Setting<'a>,
        id: StepId,
        label: &'a str,
        command: Command,
        deadline: Option<Deadline>,
        mut log: Log,
    ) -> Result<Result<Self, Outcome>> {
        Ok(match spawn(setting, id, label, &command)? {
            Ok((session, outlet)) => Ok(Self {
                id,
                setting,
                label,
                command,
                session,
                outlet,
                log,
                deadline,
                on_appeal: None,
                stopping: None,
            }),
            Err(outcome) => {
                log.note(&outcome.to_string());
                Err(outcome)
            }
        })
    }

    pub fn session(&self) -> Pid {
        self.session.id()
    }

    pub fn pipe(&self) -> Option<BorrowedFd<'_>> {
        self.outlet.fd()
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.deadline.filter(|_| self.stopping.is_none()).map(|it| it.at)
    }

    /// Does what is due, and gives the step's ending once it has one.
    pub fn tend(
        &mut self,
        buffer: &mut [u8],
        wakeup: &Wakeup,
        echo: &mut dyn FnMut(&[u8]),
    ) -> Result<Option<Ending>> {
        // While it is being stopped the leader is not waited for, which keeps its id ours.
        let exit = if self.stopping.is_none() { self.session.try_wait()? } else { None };
        let stopped = self.stopped();
        self.outlet.drain(buffer, |bytes| self.log.write(bytes, echo))?;
        if self.outlet.fd().is_none() {
            self.log.finish(echo);
        }
        let outcome = match (stopped, exit, self.log.trouble().cloned()) {
            (Some((outcome, was_killed)), ..) => {
                self.session.try_wait()?;
                let how = if was_killed {
                    "TERM was not enough, so it was killed"
                } else {
                    "it was sent TERM"
                };
                self.log.note(&format!("{outcome}; {how}"));
                outcome
            }
            (None, Some(_), Some(trouble)) => trouble,
            (None, Some(status), None) => match self.after_exit(status)? {
                Some(outcome) => outcome,
                None => return Ok(None),
            },
            (None, None, trouble) => {
                if let Some(outcome) = trouble.or(self.deadline.and_then(Deadline::overrun)) {
                    self.stop(outcome, wakeup)?;
                }
                return Ok(None);
            }
        };
        if self.log.is_to_be_linked() {
            // The step may have removed its output folder.
            let _ = self.setting.folder.link_log(self.id);
        }
        let ending =
            judge::in_the_end(outcome.clone(), &self.command, self.setting.folder, self.id);
        if ending.outcome != outcome {
            self.log.note(&ending.outcome.to_string());
        }
        Ok(Some(ending))
    }

    /// Begins to stop the step on another thread, so that its last words are still copied.
    pub fn stop(&mut self, outcome: Outcome, wakeup: &Wakeup) -> Result<()> {
        let mut processes =
            ProcessSet::marked(&self.setting.launcher.token, ProcessRole::Step(self.id))
                .and_session(self.session.id());
        if self.stopping.is_none() {
            let ((sender, report), wake) = (mpsc::channel(), wakeup.waker()?);
            std::thread::Builder::new().spawn(move || {
                let _ = sender.send(processes.stop().1);
                wake();
            })?;
            self.stopping = Some(Stopping { outcome, report });
        } else if interrupt::is_urgent() {
            processes.kill();
        }
        Ok(())
    }

    /// Gives what the step's workflow commands have asked for.
    pub fn leave(mut self, leftovers: &mut Leftovers) -> Requests {
        let requests = self.log.take_requests();
        leftovers.add(self.id, &self.session, self.outlet, self.log);
        requests
    }

    fn stopped(&self) -> Option<(Outcome, bool)> {
        let stopping = self.stopping.as_ref()?;
        match stopping.report.try_recv() {
            Err(TryRecvError::Empty) => None,
            report => Some((stopping.outcome.clone(), report.unwrap_or(false))),
        }
    }

    /// `None` if a second command has started in the first one's place.
    fn after_exit(&mut self, status: ExitStatus) -> Result<Option<Outcome>> {
        // At shutdown the step gets the same signal, and however it then exits proves nothing.
        if interrupt::may_have_stopped(status) {
            wakeup::pause(TIME_FOR_OUR_SIGNAL)?;
        }
        if let Some(outcome) = interrupt::pending() {
            return Ok(Some(outcome));
        }
        let outcome = judge::of_exit(status, &self.command.reading, self.log.has_output());
        match (&outcome, &self.on_appeal, &self.command.reading) {
            (Outcome::Passed, Some(note), _) => Ok(Some(Outcome::Note { text: note.clone() })),
            (Outcome::Exited { .. }, None, Reading::SecondOpinion { argv, note }) => {
                let lenient = Command { argv: argv.clone(), ..self.command.clone() };
                self.log.note(&format!("{outcome}; asking `{}`", lenient.line()));
                self.on_appeal = Some(note.clone());
                let started = spawn(self.setting, self.id, self.label, &lenient)?;
                Ok(started.map(|process| (self.session, self.outlet) = process).err())
            }
            _ => Ok(Some(outcome)),
        }
    }
}

fn spawn(
    setting: Setting<'_>,
    id: StepId,
    label: &str,
    command: &Command,
) -> Result<Result<(Session, Outlet), Outcome>> {
    let cmd = setting.launcher.step_cmd(command, label, setting.folder, id)?;
    let (outlet, writer) = Outlet::new()?;
    let failed =
        |error| judge::of_failed_start(&error, setting.launcher.shell.program(command), command);
    Ok(cmd.start(writer).map(|session| (session, outlet)).map_err(failed))
}
