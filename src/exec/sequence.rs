//! Running a workflow's job: one command after another, each decided when its turn comes.

use anyhow::Result;
use fs_err as fs;

use super::leftovers::Leftovers;
use super::log::Log;
use super::supervise::Supervised;
use super::{Ending, Setting};
use crate::model::{Command, Outcome, StepId};
use crate::sys::deadline::Deadline;
use crate::sys::wakeup::Wakeup;
use crate::workflow::commands::Requests;

/// When it goes, all that its commands have left running is stopped.
pub struct Sequence<'a> {
    setting: Setting<'a>,
    /// What the cache of all its steps goes by.
    label: &'a str,
    wakeup: Wakeup,
    leftovers: Leftovers,
    buffer: Vec<u8>,
}

impl<'a> Sequence<'a> {
    pub fn new(setting: Setting<'a>, label: &'a str) -> Result<Self> {
        let (wakeup, leftovers) = (Wakeup::new()?, Leftovers::default());
        Ok(Self { setting, label, wakeup, leftovers, buffer: vec![0; 128 << 10] })
    }

    /// Gives the step its log and its output folder.
    pub fn open_step(&self, id: StepId) -> Result<()> {
        fs::create_dir_all(self.setting.folder.step_output(id))?;
        Log::reopen(self.setting, id).map(drop)
    }

    pub fn note(&self, id: StepId, words: &str) -> Result<()> {
        Log::reopen(self.setting, id).map(|mut log| log.note(words))
    }

    pub fn print(&self, id: StepId, output: &[u8]) -> Result<()> {
        Log::reopen(self.setting, id).map(|mut log| log.write(output, &mut |_| {}))
    }

    /// Runs it to its end, or until `halt` gives a reason to stop it. `echo` gets what the log does.
    pub fn run(
        &mut self,
        id: StepId,
        command: Command,
        deadline: Option<Deadline>,
        halt: &dyn Fn() -> Option<Outcome>,
        echo: &mut dyn FnMut(&[u8]),
    ) -> Result<(Ending, Requests)> {
        let log = Log::reopen(self.setting, id)?.reading_commands();
        let mut step =
            match Supervised::start(self.setting, id, self.label, command, deadline, log)? {
                Ok(step) => step,
                Err(outcome) => return Ok((outcome.into(), Requests::default())),
            };
        let ending = self.supervise(&mut step, halt, echo);
        let requests = step.leave(&mut self.leftovers);
        Ok((ending?, requests))
    }

    fn supervise(
        &mut self,
        step: &mut Supervised<'_>,
        halt: &dyn Fn() -> Option<Outcome>,
        echo: &mut dyn FnMut(&[u8]),
    ) -> Result<Ending> {
        loop {
            if let Some(outcome) = halt() {
                step.stop(outcome, &self.wakeup)?;
            }
            self.wakeup
                .wait(step.pipe().into_iter().chain(self.leftovers.pipes()), step.deadline())?;
            self.leftovers.drain(&mut self.buffer);
            if let Some(ending) = step.tend(&mut self.buffer, &self.wakeup, echo)? {
                return Ok(ending);
            }
        }
    }
}

impl Drop for Sequence<'_> {
    fn drop(&mut self) {
        std::mem::take(&mut self.leftovers).clear_up(self.setting, &mut self.buffer);
    }
}
