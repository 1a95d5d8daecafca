//! What a commit's earlier checks mean for the next one.

use super::missing_requirements;
use crate::config::Repo;
use crate::model::{Occasion, Outcome, Retry, State, Subject};
use crate::store::RepoStore;
use crate::store::results::Row;

pub enum Need {
    Check,
    Nothing,
    /// It is checked as soon as these are installed.
    Tools(Vec<Outcome>),
}

/// `rows` are the commit's, newest first.
pub fn need(repo: &Repo, records: &RepoStore, head: &Subject, rows: &[Row]) -> Need {
    let own = records.answering(&Occasion::of(head), rows);
    match own.first().map(|_| next_try(records, &own)) {
        Some(Retry::Never) => Need::Nothing,
        Some(_) if records.outranks(rows, head.trigger()) => Need::Nothing,
        None | Some(Retry::Later) => Need::Check,
        Some(Retry::OnceInstalled) => match missing_requirements(repo) {
            missing if missing.is_empty() => Need::Check,
            missing => Need::Tools(missing),
        },
    }
}

/// When the commit with these rows is tried again, given the attempts that it has used up.
pub fn next_try(records: &RepoStore, rows: &[Row]) -> Retry {
    Retry::after(rows.iter().map(|row| retry_of(records, row)))
}

fn retry_of(records: &RepoStore, row: &Row) -> Retry {
    // In a row with no run folder, the only error is a timeout, which is final.
    if row.state != State::Error || row.run.is_none() {
        return Retry::Never;
    }
    let verdict = records.record_of(row).and_then(|run| run.verdict);
    verdict.map_or(Retry::Later, |verdict| verdict.retry)
}
