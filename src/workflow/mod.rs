//! GitHub Actions workflows: reading them, and working out which jobs they hold.
//!
//! Start at `jobs.rs`. `file.rs` gives it only workflows that GitHub would accept.

pub mod expression;
mod file;
mod filling;
mod filter;
mod inputs;
mod jobs;
mod matrix;
mod placement;
mod schema;
mod trigger;
mod yaml;

pub use jobs::{FoundJob, find_jobs};
pub use placement::Prospect;
pub use trigger::PullRequest;

/// What is wrong with a workflow, and on which line.
#[derive(Debug, Clone, PartialEq, Eq)]
struct Mistake {
    line: usize,
    what: String,
}

impl Mistake {
    fn at<T>(line: usize, what: impl Into<String>) -> Result<T, Self> {
        Err(Self { line, what: what.into() })
    }
}
