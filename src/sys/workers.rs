//! More processes of this program, each with a slot of its own.
//!
//! They share our output and process group. If we are killed they finish their runs.

use std::io;
use std::process::ExitStatus;
use std::time::{Duration, Instant};

use nix::sys::signal::kill;
use nix::unistd::Pid;

use super::interrupt;
use super::slots::Slot;
use super::wakeup::Wakeup;

/// Each has a `T` that says what it is at.
pub struct Workers<T> {
    running: Vec<(T, duct::Handle)>,
    /// There from the first start, since it also defers signals.
    wakeup: Option<Wakeup>,
    signals_passed_on: usize,
}

impl<T> Default for Workers<T> {
    fn default() -> Self {
        Self { running: Vec::new(), wakeup: None, signals_passed_on: 0 }
    }
}

impl<T> Workers<T> {
    /// False once an upgrade has replaced this program's file.
    pub fn can_start() -> bool {
        std::env::current_exe().is_ok_and(|program| program.exists())
    }

    /// The new process gets the slot through [`Slot::handed_over`].
    pub fn start(&mut self, task: T, args: &[String], slot: Slot) -> io::Result<()> {
        self.wakeup = Some(self.wakeup.take().map_or_else(Wakeup::new, Ok)?);
        let worker = duct::cmd(std::env::current_exe()?, args).stdin_file(slot.lock).unchecked();
        self.running.push((task, worker.start()?));
        Ok(())
    }

    pub fn tasks(&self) -> impl Iterator<Item = &T> {
        self.running.iter().map(|(task, _)| task)
    }

    pub fn is_empty(&self) -> bool {
        self.running.is_empty()
    }

    /// Takes one that has ended.
    pub fn next_ended(&mut self) -> io::Result<Option<(T, ExitStatus)>> {
        for place in 0..self.running.len() {
            if let Some(status) = self.running[place].1.try_wait()?.map(|output| output.status) {
                return Ok(Some((self.running.remove(place).0, status)));
            }
        }
        Ok(None)
    }

    /// Sleeps until one may have ended, or for `at_most`. Call it straight after [`Self::next_ended`]
    /// has given none. Any request to stop is passed on first.
    pub fn pause(&mut self, at_most: Duration) -> io::Result<()> {
        if self.signals_passed_on < interrupt::count() {
            self.signals_passed_on += 1;
            for pid in self.running.iter().flat_map(|(_, worker)| worker.pids()) {
                let _ = kill(Pid::from_raw(pid.cast_signed()), interrupt::PASSED_ON);
            }
        }
        let Some(wakeup) = &self.wakeup else {
            std::thread::sleep(at_most);
            return Ok(());
        };
        wakeup.wait([], Some(Instant::now() + at_most))
    }
}
