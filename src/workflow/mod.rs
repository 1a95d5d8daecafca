//! GitHub Actions workflows: which of them start, which jobs they hold, and what each step does.
//!
//! `files.rs` reads them and `trigger.rs` says which start. `board/` then hands out their jobs as those
//! become ready, and `job/` takes one through its steps on a [`Machine`]. `uses.rs` says whether an action
//! runs for real or has one of the `stand_ins/`.

mod action;
mod advice;
mod answers;
mod board;
pub mod commands;
mod event;
pub mod expression;
mod file;
mod files;
mod filling;
mod filter;
mod home;
mod inputs;
mod job;
mod library;
mod machine;
mod matrix;
mod placement;
mod root_commands;
mod saved;
mod schema;
mod search;
mod secrets;
mod services;
mod stand_ins;
mod supplies;
mod survey;
mod toolchains;
mod trigger;
mod uses;
mod yaml;

use crate::model::Outcome;

pub use advice::Advice;
pub use board::{Board, Forecast, JobForecast, News, Prospect, Terms};
pub use event::Particulars;
pub use files::{FOLDER, Workflows};
pub use home::Homes;
pub use job::{JobEnding, ReadyJob};
pub use machine::{CheckoutRequest, Machine, Places};
pub use services::remove_abandoned;
pub use supplies::Supplies;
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
