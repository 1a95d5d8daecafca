//! What would become of each job of a checkout's workflows.

use serde_json::{Value, json};

use super::out::{BOLD, DIM, GREEN, PLAIN, RED, YELLOW};
use super::table::{self, Cell};
use crate::model::Outcome;
use crate::workflow::{Forecast, Prospect};

pub fn print(jobs: &[Forecast]) {
    table::print(&jobs.iter().map(row).collect::<Vec<_>>());
}

pub fn json(jobs: &[Forecast]) -> Value {
    let entry = |job: &Forecast| json!({ "label": job.label, "prospect": job.prospect, "reason": reason(job) });
    jobs.iter().map(entry).collect()
}

fn row(job: &Forecast) -> Vec<Cell> {
    let (style, words) = match job.prospect {
        Prospect::Runs => (GREEN, "runs"),
        Prospect::Undecided => (GREEN, "may run"),
        Prospect::Skipped => (DIM, "skipped"),
        Prospect::LeftOut => (DIM, "left out"),
        Prospect::CannotRun => (YELLOW, "cannot run here"),
        Prospect::Invalid => (RED, "invalid"),
    };
    vec![
        (style, words.to_owned()),
        (BOLD, job.label.clone()),
        (PLAIN, reason(job).unwrap_or_default()),
    ]
}

fn reason(Forecast { prospect, outcome, .. }: &Forecast) -> Option<String> {
    match outcome {
        Some(Outcome::LeftOut { reason }) => Some(reason.clone()),
        Some(Outcome::CannotRun { lacking, skip }) => {
            Some(format!("it needs {lacking}; \"skip\": {} accepts that", json!([skip])))
        }
        Some(outcome) => Some(outcome.to_string()),
        None => (*prospect == Prospect::Undecided).then(|| "an earlier job decides".to_owned()),
    }
}
