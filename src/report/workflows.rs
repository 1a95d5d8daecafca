//! The list of a checkout's workflow jobs.

use super::out::{BOLD, DIM, GREEN, PLAIN, RED, YELLOW};
use super::table::Cell;
use crate::workflow::{FoundJob, Prospect};

pub fn row(FoundJob { label, prospect }: &FoundJob) -> Vec<Cell> {
    let (style, word, reason) = match prospect {
        Prospect::Fits => (GREEN, "FITS", String::new()),
        Prospect::Needs(needs) => (YELLOW, "NEEDS", needs.join(", ")),
        Prospect::Undecided => (YELLOW, "LATER", "an earlier job decides".to_owned()),
        Prospect::Skipped(reason) => (DIM, "SKIP", reason.clone()),
        Prospect::LeftOut(reason) => (DIM, "ELSEWHERE", reason.clone()),
        Prospect::Invalid(reason) => (RED, "INVALID", reason.clone()),
    };
    vec![(style, word.to_owned()), (BOLD, label.clone()), (PLAIN, reason)]
}
