//! What a job needs of the machine that it runs on.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::model::{Command, Outcome};
use crate::sys::deadline::Deadline;
use crate::workflow::commands::Requests;

/// The job's folders, which are there and hold nothing of another job's.
pub struct Places {
    pub workspace: PathBuf,
    pub temp: PathBuf,
    pub tool_cache: PathBuf,
    /// For the files through which we and the steps tell each other things.
    pub exchange: PathBuf,
    /// `PATH`, before the workflow has had a say.
    pub search_path: String,
}

/// An error is a fault of the machine's, and ends the run.
pub trait Machine {
    /// Records a step that does not run.
    fn pass_over(&mut self, name: &str, outcome: Outcome) -> Result<()>;

    /// All that follows belongs to this step, until it is ended.
    fn begin_step(&mut self, name: &str, script: Option<&str>) -> Result<()>;

    /// If it `is_cancellable`, the job's cancellation stops it.
    fn run(
        &mut self,
        command: Command,
        deadline: Option<Deadline>,
        is_cancellable: bool,
    ) -> Result<(Outcome, Requests)>;

    /// Puts a clean checkout at `place` below the workspace.
    fn check_out(&mut self, place: &Path) -> Outcome;

    /// Adds a line to the log of the step, or between steps to that of the job.
    fn note(&mut self, words: &str) -> Result<()>;

    fn keep_summary(&mut self, markdown: String) -> Result<()>;

    fn end_step(&mut self, outcome: Outcome) -> Result<()>;

    /// Why the run must end now, if it must. No further step starts.
    fn halt(&self) -> Option<Outcome>;

    /// Why this job is to end, if it is. Steps that tidy up still run.
    fn cancellation(&self) -> Option<Outcome>;
}
