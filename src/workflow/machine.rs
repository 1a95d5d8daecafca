//! What a job needs of the machine that it runs on.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::commands::Requests;
use crate::model::{Artifact, Command, Outcome, Sha};
use crate::sys::deadline::Deadline;
use crate::sys::paths;
use crate::workspace::{Extent, OtherRepo};

/// The job's folders, which hold nothing of another job's.
pub struct Places {
    pub workspace: PathBuf,
    /// It holds the home folder, and all else that is thrown away with the job.
    pub scratch: PathBuf,
    /// `PATH`, before the workflow has had a say.
    pub search_path: String,
    /// Whether its steps may be in a sandbox, which we must not reach out of for them.
    pub is_wrapped: bool,
}

pub struct CheckoutRequest {
    /// Below the workspace.
    pub place: PathBuf,
    pub other: Option<OtherRepo>,
    /// A branch, a tag or a sha. With none, the run's own commit or the other's default branch.
    pub name: String,
    /// The branch to be on, if the commit is the run's own.
    pub branch: Option<String>,
    pub extent: Extent,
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

    fn check_out(&mut self, request: &CheckoutRequest) -> Result<Sha, Outcome>;

    /// Writes the files of the run's commit to a new folder.
    fn export_commit(&self, to: &Path) -> Result<()>;

    /// Adds a line of ours to the log of the step, or between steps to that of the job.
    fn note(&mut self, words: &str) -> Result<()>;

    /// Adds what another program has printed.
    fn print(&mut self, output: &[u8]) -> Result<()>;

    /// Where the step's artifacts go.
    fn output_folder(&self) -> PathBuf;

    fn mark(&mut self, artifact: Artifact);

    fn add_to_summary(&mut self, markdown: &str);

    fn end_step(&mut self, outcome: Outcome) -> Result<()>;

    /// Why the run must end now, if it must. No further step starts.
    fn halt(&self) -> Option<Outcome>;

    /// Why this job is to end, if it is. Steps that tidy up still run.
    fn cancellation(&self) -> Option<Outcome>;
}

impl Places {
    pub fn home(&self) -> PathBuf {
        self.scratch.join("home")
    }

    pub fn temp(&self) -> PathBuf {
        self.scratch.join("temp")
    }

    pub fn tool_cache(&self) -> PathBuf {
        self.scratch.join("tools")
    }

    /// Whether `path`, with its links followed, is in one of the job's own folders.
    pub fn holds(&self, path: &Path) -> bool {
        let real = paths::real(path);
        real.starts_with(&self.workspace) || real.starts_with(&self.scratch)
    }

    /// Whether we may read or write there for a step, as it could itself.
    pub fn is_within_reach(&self, path: &Path) -> bool {
        !self.is_wrapped || self.holds(path)
    }
}
