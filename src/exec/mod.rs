//! Running a plan: which step starts when, and watching each one to its end.

mod inherit;
mod judge;
mod launcher;
mod leftovers;
mod log;
mod mask;
mod path_mask;
pub mod schedule;
mod secrets;
mod sequence;
mod supervise;

use std::time::Duration;

use anyhow::Result;

use self::leftovers::Leftovers;
use self::log::Log;
use self::schedule::{Overlap, Schedule};
use self::supervise::Supervised;
use crate::model::{Action, Artifact, Command, Outcome, Plan, StepId};
use crate::store::RunFolder;
use crate::sys::deadline::Deadline;
use crate::sys::processes::ProcessSet;
use crate::sys::wakeup::Wakeup;
use crate::sys::{ProcessRole, interrupt};

pub use crate::sys::files::machine_fault;
pub use inherit::Inherited;
pub use judge::{checkout_fault, disk_full};
pub use launcher::{Launcher, Shell, reentry_guard};
pub use leftovers::Detached;
pub use mask::SecretMask;
pub use path_mask::PathMask;
pub use secrets::Secrets;
pub use sequence::Sequence;

#[derive(Debug, Clone, Copy)]
pub struct Limits {
    pub overlap: Overlap,
    /// For the whole plan.
    pub timeout: Option<Duration>,
    /// For each step that sets none of its own.
    pub step_timeout: Option<Duration>,
    pub fail_fast: bool,
}

/// What to do with a step whose turn has come.
pub enum Admission {
    Run,
    /// It ends so, without running.
    End(Ending),
    /// These earlier steps must run first after all.
    After(Vec<StepId>),
}

#[derive(Debug, Clone)]
pub struct Ending {
    pub outcome: Outcome,
    pub artifacts: Vec<Artifact>,
}

impl From<Outcome> for Ending {
    fn from(outcome: Outcome) -> Self {
        Self { outcome, artifacts: Vec::new() }
    }
}

/// What a step's own ending is worth, given what else happened while it ran.
pub enum Review {
    Stands,
    Overruled(Outcome),
    /// A step beside it may have had a part in it. It runs again, and from here on each runs alone.
    Repeat,
}

/// Follows a job's execution.
pub trait StepObserver {
    fn admit(&mut self, id: StepId, command: &Command) -> Admission;
    /// The step has its log, and its command starts next.
    fn started(&mut self, id: StepId, command: &Command) -> Result<()>;
    fn output(&mut self, bytes: &[u8]);
    /// For each step that was started, before any that needs it is.
    fn review(&mut self, id: StepId, outcome: &Outcome) -> Result<Review>;
    fn ended(&mut self, id: StepId, ending: Ending) -> Result<()>;
}

/// What all the steps of a job run with.
#[derive(Clone, Copy)]
pub struct Setting<'a> {
    pub folder: &'a RunFolder,
    pub launcher: &'a Launcher,
    pub mask: &'a SecretMask,
    pub detached: Detached,
}

pub struct Execution<'a> {
    pub plan: &'a Plan,
    /// How long each step of the plan took last time, or zero.
    pub estimates: &'a [Duration],
    pub setting: Setting<'a>,
    pub limits: Limits,
    /// That of the plan's `timeout`.
    pub deadline: Option<Deadline>,
}

struct Executor<'a> {
    execution: &'a Execution<'a>,
    observer: &'a mut dyn StepObserver,
    schedule: Schedule<'a>,
    wakeup: Wakeup,
    running: Vec<Supervised<'a>>,
    leftovers: Leftovers,
    /// Why no more steps start, once that is so.
    halt: Option<Halt>,
    buffer: Vec<u8>,
}

struct Halt {
    /// What running steps get.
    outcome: Outcome,
    /// Whether some step has that outcome yet. One must, or the halt would go unrecorded.
    is_recorded: bool,
}

impl Execution<'_> {
    /// Gives every step an outcome. After an error, none of the job's processes is left.
    pub fn run(&self, observer: &mut dyn StepObserver) -> Result<()> {
        let mut executor = Executor {
            execution: self,
            observer,
            schedule: Schedule::new(self.plan, self.estimates, self.limits.overlap),
            wakeup: Wakeup::new()?,
            running: Vec::new(),
            leftovers: Leftovers::default(),
            halt: None,
            buffer: vec![0; 128 << 10],
        };
        let result = executor.run_steps();
        if result.is_err() || executor.halt.is_some() {
            let all = ProcessSet::marked(&self.setting.launcher.token, ProcessRole::Steps);
            executor
                .running
                .iter()
                .map(Supervised::session)
                .fold(all, ProcessSet::and_session)
                .stop();
        }
        executor.leftovers.clear_up(self.setting, &mut executor.buffer);
        result
    }
}

impl Executor<'_> {
    fn run_steps(&mut self) -> Result<()> {
        loop {
            self.start_what_is_due()?;
            if self.running.is_empty() {
                return Ok(());
            }
            let deadlines = self.running.iter().filter_map(Supervised::deadline);
            let whole = self.execution.deadline.filter(|_| self.halt.is_none()).map(|it| it.at);
            let pipes = self.running.iter().filter_map(Supervised::pipe);
            let pipes = pipes.chain(self.leftovers.pipes());
            self.wakeup.wait(pipes, deadlines.chain(whole).min())?;
            self.tend_running()?;
        }
    }

    fn start_what_is_due(&mut self) -> Result<()> {
        self.notice_halt();
        while let Some(id) = self.schedule.take_next() {
            match self.settle(id) {
                Ok(command) => self.start(id, command)?,
                Err(outcome) => self.end(id, outcome.into())?,
            }
            self.notice_halt();
        }
        if let Some(halt) = &self.halt {
            for step in &mut self.running {
                step.stop(halt.outcome.clone(), &self.wakeup)?;
            }
        }
        Ok(())
    }

    /// The command of a step whose turn has come, or how it ends without one.
    fn settle(&self, id: StepId) -> Result<Command, Outcome> {
        let action = &self.execution.plan[id].action;
        Err(match (action, &self.halt, self.schedule.unmet_need(id)) {
            (Action::Known(_), _, None) | (_, None, None) => return action.settle(),
            (_, Some(halt), _) if !halt.is_recorded && self.running.is_empty() => {
                halt.outcome.clone()
            }
            (_, _, Some(need)) => {
                Outcome::Blocked { reason: format!("{} did not succeed", need.label.name()) }
            }
            (_, Some(halt), _) => Outcome::Blocked { reason: halt.outcome.to_string() },
        })
    }

    fn start(&mut self, id: StepId, command: Command) -> Result<()> {
        match self.observer.admit(id, &command) {
            Admission::End(ending) => self.end(id, ending)?,
            Admission::After(earlier) => self.schedule.put_back(earlier.into_iter().chain([id])),
            Admission::Run => {
                let Execution { plan, setting, limits, .. } = *self.execution;
                let log = Log::create(setting, id)?;
                self.observer.started(id, &command)?;
                let deadline = Deadline::after(plan[id].timeout.or(limits.step_timeout));
                match Supervised::start(setting, id, &plan[id].label, command, deadline, log)? {
                    Ok(step) => self.running.push(step),
                    Err(outcome) => self.review(id, outcome.into())?,
                }
            }
        }
        Ok(())
    }

    fn notice_halt(&mut self) {
        let outcome = interrupt::pending().or(self.execution.deadline.and_then(Deadline::overrun));
        if self.halt.is_none() {
            self.halt = outcome.map(|outcome| Halt { outcome, is_recorded: false });
        }
    }

    fn tend_running(&mut self) -> Result<()> {
        self.leftovers.drain(&mut self.buffer);
        let mut place = 0;
        while let Some(step) = self.running.get_mut(place) {
            let id = step.id;
            let mut echo = |bytes: &[u8]| self.observer.output(bytes);
            match step.tend(&mut self.buffer, &self.wakeup, &mut echo)? {
                None => place += 1,
                Some(ending) => {
                    self.running.remove(place).leave(&mut self.leftovers);
                    self.review(id, ending)?;
                }
            }
        }
        Ok(())
    }

    fn review(&mut self, id: StepId, mut ending: Ending) -> Result<()> {
        match self.observer.review(id, &ending.outcome)? {
            Review::Stands => {}
            Review::Overruled(outcome) => {
                Log::reopen(self.execution.setting, id)?.note(&outcome.to_string());
                ending.outcome = outcome;
            }
            Review::Repeat => {
                self.schedule.stop_overlapping();
                self.schedule.put_back([id]);
                return Ok(());
            }
        }
        self.end(id, ending)
    }

    fn end(&mut self, id: StepId, ending: Ending) -> Result<()> {
        let outcome = &ending.outcome;
        self.schedule.finish(id, outcome.is_clear());
        if let Some(halt) = &mut self.halt {
            halt.is_recorded |= halt.outcome == *outcome;
        } else if outcome.ends_the_run() {
            self.halt = Some(Halt { outcome: outcome.clone(), is_recorded: true });
        } else if self.execution.limits.fail_fast && !outcome.is_clear() {
            let reason = format!("--fail-fast, after {}", self.execution.plan[id].label);
            self.halt = Some(Halt { outcome: Outcome::Blocked { reason }, is_recorded: true });
        }
        self.observer.ended(id, ending)
    }
}
