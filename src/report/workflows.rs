//! What would become of each job of a checkout's workflows.

use serde_json::{Value, json};

use super::out::{self, BOLD, DIM, GREEN, PLAIN, RED, YELLOW};
use super::table::{self, Cell};
use crate::engine::Preview;
use crate::workflow::{JobForecast, Prospect};

pub fn print(Preview { jobs, advice, .. }: &Preview) {
    table::print(&jobs.iter().map(row).collect::<Vec<_>>());
    for words in advice {
        out::say(format_args!("{} {}", out::paint(YELLOW, "note:"), out::paint(PLAIN, words)));
    }
}

pub fn json(Preview { jobs, advice, .. }: &Preview) -> Value {
    let entry = |job: &JobForecast| json!({ "label": job.label, "prospect": job.prospect, "reason": job.reason() });
    json!({ "jobs": jobs.iter().map(entry).collect::<Vec<_>>(), "notes": advice.iter().map(ToString::to_string).collect::<Vec<_>>() })
}

fn row(job: &JobForecast) -> Vec<Cell> {
    let (style, words) = match job.prospect {
        Prospect::Runs => (GREEN, "runs"),
        Prospect::Undecided => (GREEN, "may run"),
        Prospect::Skipped => (DIM, "skipped"),
        Prospect::LeftOut => (DIM, "left out"),
        Prospect::CannotRun | Prospect::Blocked => (YELLOW, "cannot run here"),
        Prospect::Unavailable => (YELLOW, "cannot run now"),
        Prospect::Invalid => (RED, "invalid"),
    };
    vec![
        (style, words.to_owned()),
        (BOLD, job.label.clone()),
        (PLAIN, job.reason().unwrap_or_default()),
    ]
}
