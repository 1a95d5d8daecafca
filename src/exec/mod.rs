//! Running a plan: which step starts when, and watching each one to its end.

mod judge;
mod launcher;
mod leftovers;
mod log;
pub mod schedule;
mod supervise;

use std::time::{Duration, Instant};

use anyhow::Result;

use self::leftovers::Leftovers;
use self::log::Log;
use self::schedule::{Overlap, Schedule};
use self::supervise::Supervised;
use crate::model::{Action, Artifact, Outcome, Step};
use crate::store::RunFolder;
use crate::sys::processes::ProcessSet;
use crate::sys::wakeup::Wakeup;
use crate::sys::{ProcessRole, interrupt};

pub use judge::{disk_full, machine_fault};
pub use launcher::{Launcher, wrapped};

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
    After(Vec<usize>),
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

/// Follows a plan's execution. Steps are named by their index.
pub trait StepObserver {
    fn admit(&mut self, index: usize) -> Admission;
    /// The step has its log, and its command starts next.
    fn started(&mut self, index: usize) -> Result<()>;
    fn output(&mut self, bytes: &[u8]);
    fn ended(&mut self, index: usize, ending: Ending) -> Result<()>;
}

pub struct Execution<'a> {
    pub steps: &'a [Step],
    /// How long each step took last time, or zero.
    pub estimates: &'a [Duration],
    pub folder: &'a RunFolder,
    pub launcher: &'a Launcher,
    pub limits: Limits,
}

struct Executor<'a> {
    plan: &'a Execution<'a>,
    observer: &'a mut dyn StepObserver,
    schedule: Schedule<'a>,
    wakeup: Wakeup,
    deadline: Option<(Instant, Duration)>,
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
    /// Gives every step an outcome. After an error, none of the plan's processes is left.
    pub fn run(&self, observer: &mut dyn StepObserver) -> Result<()> {
        let mut executor = Executor {
            plan: self,
            observer,
            schedule: Schedule::new(self.steps, self.estimates, self.limits.overlap),
            wakeup: Wakeup::new()?,
            deadline: supervise::deadline_after(self.limits.timeout),
            running: Vec::new(),
            leftovers: Leftovers::default(),
            halt: None,
            buffer: vec![0; 128 << 10],
        };
        let result = executor.run_steps();
        if result.is_err() || executor.halt.is_some() {
            let all = ProcessSet::marked(self.launcher.token(), ProcessRole::Steps);
            executor
                .running
                .iter()
                .map(Supervised::session)
                .fold(all, ProcessSet::and_session)
                .stop();
        }
        executor.leftovers.clear_up(self, &mut executor.buffer);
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
            let whole = self.deadline.filter(|_| self.halt.is_none()).map(|(at, _)| at);
            let pipes = self.running.iter().filter_map(Supervised::pipe);
            let pipes = pipes.chain(self.leftovers.pipes());
            self.wakeup.wait(pipes, deadlines.chain(whole).min())?;
            self.tend_running()?;
        }
    }

    fn start_what_is_due(&mut self) -> Result<()> {
        self.notice_halt();
        while let Some(index) = self.schedule.take_next() {
            match self.admit(index) {
                Admission::End(ending) => self.end(index, ending)?,
                Admission::After(earlier) => {
                    self.schedule.put_back(earlier.into_iter().chain([index]));
                }
                Admission::Run => {
                    let log = Log::create(self.plan.folder, index)?;
                    self.observer.started(index)?;
                    match Supervised::start(self.plan, index, log)? {
                        Ok(step) => self.running.push(step),
                        Err(outcome) => self.end(index, outcome.into())?,
                    }
                }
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

    fn admit(&mut self, index: usize) -> Admission {
        let outcome =
            match (&self.plan.steps[index].action, &self.halt, self.schedule.unmet_need(index)) {
                (Action::Known(outcome), _, None) => outcome.clone(),
                (_, Some(halt), _) if !halt.is_recorded && self.running.is_empty() => {
                    halt.outcome.clone()
                }
                (_, _, Some(need)) => {
                    // `JS[.]: install` is just `install` to a reader of the row beside it.
                    let name = need.label.rsplit("]: ").next().unwrap_or_default();
                    Outcome::Blocked { reason: format!("{name} did not succeed") }
                }
                (_, Some(halt), _) => Outcome::Blocked { reason: halt.outcome.to_string() },
                (Action::Run(command), ..) => match &command.only_with {
                    Some((file, otherwise)) if !file.exists() => otherwise.clone(),
                    _ => return self.observer.admit(index),
                },
            };
        Admission::End(outcome.into())
    }

    fn notice_halt(&mut self) {
        let overdue = self.deadline.filter(|(at, _)| Instant::now() >= *at);
        let outcome =
            interrupt::pending().or(overdue.map(|(_, after)| Outcome::TimedOut { after }));
        if self.halt.is_none() {
            self.halt = outcome.map(|outcome| Halt { outcome, is_recorded: false });
        }
    }

    fn tend_running(&mut self) -> Result<()> {
        self.leftovers.drain(&mut self.buffer);
        let mut place = 0;
        while let Some(step) = self.running.get_mut(place) {
            let index = step.index;
            let mut echo = |bytes: &[u8]| self.observer.output(bytes);
            match step.tend(&mut self.buffer, &self.wakeup, &mut echo)? {
                None => place += 1,
                Some(ending) => {
                    self.running.remove(place).leave(&mut self.leftovers);
                    self.end(index, ending)?;
                }
            }
        }
        Ok(())
    }

    fn end(&mut self, index: usize, ending: Ending) -> Result<()> {
        let outcome = &ending.outcome;
        self.schedule.finish(index, outcome.is_clear());
        if let Some(halt) = &mut self.halt {
            halt.is_recorded |= halt.outcome == *outcome;
        } else if outcome.ends_the_run() {
            self.halt = Some(Halt { outcome: outcome.clone(), is_recorded: true });
        } else if self.plan.limits.fail_fast && !outcome.is_clear() {
            let reason = format!("--fail-fast, after {}", self.plan.steps[index].label);
            self.halt = Some(Halt { outcome: Outcome::Blocked { reason }, is_recorded: true });
        }
        self.observer.ended(index, ending)
    }
}
