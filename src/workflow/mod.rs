//! GitHub Actions workflows: which of them start, which jobs they hold, and what each step does.
//!
//! `files.rs` reads them and `trigger.rs` says which start. `board/` then hands out their jobs as those
//! become ready, and `job/` takes one through its steps on a [`Machine`].

mod board;
mod checkout;
pub mod commands;
mod event;
pub mod expression;
mod file;
mod files;
mod filling;
mod filter;
mod inputs;
mod job;
mod lacks;
mod matrix;
mod placement;
mod schema;
mod search;
mod secrets;
mod trigger;
mod yaml;

use crate::model::Outcome;

pub use board::{Board, Forecast, News, Prospect, Terms};
pub use event::Particulars;
pub use files::{FOLDER, Workflows};
pub use job::{JobEnding, Machine, Places, ReadyJob};
pub use trigger::{Change, Started};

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

    fn in_file(self, path: &str) -> Outcome {
        Outcome::InvalidWorkflow { place: format!("{path}:{}", self.line), cause: self.what }
    }
}
