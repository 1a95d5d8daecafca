//! A run's folder: its record, and the log and output folder of each step.
//!
//! While a run is open its record is `progress.jsonl`, which its process holds a lock on. That
//! lock is how readers tell a running run from one whose process died.

use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use fs_err as fs;

use super::results::Row;
use super::{RepoStore, versioned};
use crate::error::Problem;
use crate::model::{Outcome, Run, RunId, StepId, StepRecord};
use crate::sys::cancel::CancelLine;
use crate::sys::files::{self, Durability};
use crate::sys::lock;

pub(super) const COUNTER: &str = "last-run";
pub(super) const RECORD: &str = "run.json";
const PROGRESS: &str = "progress.jsonl";

#[derive(Debug, Clone)]
pub struct RunFolder {
    pub id: RunId,
    path: PathBuf,
}

/// A run that this process is working on.
pub struct OpenRun {
    pub folder: RunFolder,
    pub run: Run,
    progress: fs::File,
}

impl RepoStore {
    pub fn run(&self, id: RunId) -> RunFolder {
        RunFolder { id, path: self.dir.join("runs").join(id.to_string()) }
    }

    /// The highest id given out; 0 if there is none.
    pub fn last_run_id(&self) -> RunId {
        let counted = std::fs::read_to_string(self.dir.join(COUNTER)).ok();
        let mut id = counted.and_then(|number| number.trim().parse().ok()).unwrap_or_else(|| {
            // If the counter is lost, an id that a row has must still not be given out again.
            let row =
                self.dir.join("runs").exists().then(|| self.results().find("/runs/", |_| true));
            row.and_then(|row| row.ok()??.run).unwrap_or(0)
        });
        // The counter lags if two runs opened at once, or after a power cut.
        while self.run(id + 1).path.exists() {
            id += 1;
        }
        id
    }

    /// Every run's folder, newest first, without reading the folder of runs.
    pub fn runs(&self) -> impl DoubleEndedIterator<Item = RunFolder> + use<'_> {
        (1..=self.last_run_id()).rev().map(|id| self.run(id))
    }

    /// The record behind a row, if it has one.
    pub fn run_of(&self, row: &Row) -> Result<Option<Run>> {
        let run = row.run.map(|id| self.run(id).load()).transpose()?.flatten();
        Ok(run.filter(|run| run.subject.commit() == Some(&row.sha)))
    }

    /// Like [`Self::run_of`], for a caller to whom a record that cannot be read is as good as none.
    pub fn record_of(&self, row: &Row) -> Option<Run> {
        self.run_of(row).ok()?
    }

    /// Gives `run` the next id and a folder.
    pub fn open_run(&self, mut run: Run) -> Result<OpenRun> {
        fs::create_dir_all(self.dir.join("runs"))?;
        let folder = loop {
            let folder = self.run(self.last_run_id() + 1);
            match fs::create_dir(&folder.path) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                made => break made.map(|()| folder)?,
            }
        };
        (run.id, run.running) = (folder.id, true);
        let progress = lock::exclusive(&folder.path.join(PROGRESS), Duration::from_secs(30))?;
        let mut open = OpenRun { folder, run, progress };
        open.note_run()?;
        // Ids only grow, so writing over the old one leaves nothing of it.
        let mut counter =
            fs::File::options().create(true).write(true).open(self.dir.join(COUNTER))?;
        counter.write_all(format!("{}\n", open.run.id).as_bytes())?;
        Ok(open)
    }
}

impl RunFolder {
    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn step_log(&self, id: StepId) -> PathBuf {
        self.step_output(id).with_extension("log")
    }

    /// The step's `LOCALCI_TASK_OUTPUT_DIR`.
    pub fn step_output(&self, id: StepId) -> PathBuf {
        self.path.join("steps").join(id.number().to_string())
    }

    /// The named pipe that cancels the run while it is open.
    pub fn cancel_line(&self) -> PathBuf {
        self.path.join("cancel")
    }

    /// Asks the run to end with `reason`, and says whether it was there to be asked.
    pub fn cancel(&self, reason: &Outcome) -> bool {
        CancelLine::call(&self.cancel_line(), reason)
    }

    /// A second copy of the run's token, for when its journal entry cannot be read.
    pub fn token_file(&self) -> PathBuf {
        self.path.join("token")
    }

    /// What a check changed or left in its files, once that is undone.
    pub fn leavings(&self) -> PathBuf {
        self.path.join("workdir")
    }

    /// Files that stood in the commit's way. They may be the user's, so they are never pruned.
    pub fn displaced(&self) -> PathBuf {
        self.path.join("displaced")
    }

    pub fn is_running(&self) -> bool {
        lock::is_held(&self.path.join(PROGRESS))
    }

    /// Waits for the process of a run that is ending to post its verdict and let go, or to die.
    pub fn await_end(&self) -> Result<()> {
        if !lock::await_release(&self.path.join(PROGRESS), Duration::from_mins(2)) {
            bail!(Problem::failed(
                format!("the process of run {} has not finished in two minutes", self.id),
                "if it is suspended, let it go on; `local-ci status` shows when it has ended",
            ));
        }
        Ok(())
    }

    /// The run as far as it has come; `None` if there is no such run.
    pub fn load(&self) -> Result<Option<Run>> {
        if let Some(run) = self.load_finished()? {
            return Ok(Some(run));
        }
        let (running, unfinished) = (self.is_running(), self.load_progress()?);
        // It may have finished between those two looks.
        Ok(self.load_finished()?.or(unfinished.map(|run| Run { running, ..run })))
    }

    pub fn load_finished(&self) -> Result<Option<Run>> {
        versioned::read(&self.path.join(RECORD))
    }

    /// The commit point: from here on the run's result stands.
    pub fn save(&self, run: &Run, durability: Durability) -> Result<()> {
        versioned::write(&self.path.join(RECORD), run, durability)
    }

    /// Removes what only an open run needs.
    pub fn tidy(&self) {
        if self.path.join(RECORD).exists() {
            for leftover in [self.path.join(PROGRESS), self.cancel_line(), self.token_file()] {
                let _ = fs::remove_file(leftover);
            }
        }
    }

    /// A line is the whole run, or `[id, step]` for one step of it, which may be the next.
    pub fn load_progress(&self) -> Result<Option<Run>> {
        let path = self.path.join(PROGRESS);
        let bytes = files::if_present(fs::read(&path))?.unwrap_or_default();
        let mut run: Option<Run> = None;
        for line in
            bytes.split_inclusive(|&byte| byte == b'\n').filter(|line| line.ends_with(b"\n"))
        {
            if line.starts_with(b"{") {
                run = Some(versioned::decode(line, &path)?);
                continue;
            }
            let damaged = || format!("{} is damaged", path.display());
            let (id, step): (StepId, StepRecord) =
                serde_json::from_slice(line).with_context(damaged)?;
            let run = run.as_mut().with_context(damaged)?;
            run.duration = run.duration.max(step.offset + step.duration);
            if id.0 == run.steps.len() {
                run.steps.push(step);
            } else {
                *run.steps.get_mut(id.0).with_context(damaged)? = step;
            }
        }
        Ok(run)
    }
}

impl OpenRun {
    /// Lets readers see the run as it now stands.
    pub fn note_run(&mut self) -> Result<()> {
        Ok(self.progress.write_all(&versioned::encode(&self.run)?)?)
    }

    /// Lets readers see one step as it now stands.
    pub fn note_step(&mut self, id: StepId) -> Result<()> {
        let mut line = serde_json::to_vec(&(id, &self.run.steps[id]))?;
        line.push(b'\n');
        Ok(self.progress.write_all(&line)?)
    }
}

impl Drop for OpenRun {
    fn drop(&mut self) {
        self.folder.tidy();
    }
}
