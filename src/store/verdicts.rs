//! Which of a commit's rows count, when it has been checked as the head of several things.

use std::collections::BTreeSet;

use anyhow::Result;

use super::RepoStore;
use super::results::Row;
use crate::model::{Occasion, Sha, State, Trigger};

impl RepoStore {
    /// The commit's verdict, as GitHub has it.
    pub fn verdict_of(&self, sha: &Sha) -> Result<Option<Row>> {
        let Some(latest) = self.results().latest_of(sha)? else { return Ok(None) };
        // Most commits have one row, and then the history need not be read to its start.
        if self.record_of(&latest).is_none_or(|run| run.attempt == 1) {
            return Ok(Some(latest));
        }
        Ok(self.verdict_among(&self.results().attempts_of(sha)?))
    }

    /// The latest of a commit's rows, except that no other run's green covers a named branch's red.
    pub fn verdict_among(&self, rows: &[Row]) -> Option<Row> {
        let latest = rows.first()?;
        if latest.state != State::Success || rows.iter().all(|row| row.state == State::Success) {
            return Some(latest.clone());
        }
        let named = self.health().named;
        let is_named = |row: &&Row| match self.record_of(row).and_then(|it| it.subject.trigger()) {
            Some(Trigger::NamedBranch) => true,
            Some(Trigger::ByHand) => named.contains(&row.reference),
            _ => false,
        };
        let branches: BTreeSet<&String> =
            rows.iter().filter(is_named).map(|row| &row.reference).collect();
        let mut of_each = branches.into_iter().filter_map(|branch| {
            self.answering(&Occasion::NamedBranch(branch.clone()), rows).into_iter().next()
        });
        of_each.find(|row| row.state != State::Success).or_else(|| Some(latest.clone()))
    }

    /// Those of a commit's rows that count for `occasion`.
    pub fn answering(&self, occasion: &Occasion, rows: &[Row]) -> Vec<Row> {
        if *occasion == Occasion::Other {
            return rows.to_vec();
        }
        let counts = |row: &&Row| self.record_of(row).is_none_or(|it| occasion.is_repeated_by(&it));
        let first = rows.iter().rposition(|row| self.answers(row, occasion));
        rows[..first.map_or(0, |place| place + 1)].iter().filter(counts).cloned().collect()
    }

    /// A row with no record answers for any occasion.
    pub fn answers(&self, row: &Row, occasion: &Occasion) -> bool {
        self.record_of(row).is_none_or(|run| occasion.is_answered_by(&run))
    }

    /// Whether a run with this trigger would be below one that the commit has had.
    pub fn outranks(&self, rows: &[Row], trigger: Option<Trigger>) -> bool {
        let mut earlier = rows.iter().filter_map(|row| self.record_of(row)?.subject.trigger());
        match trigger {
            Some(Trigger::TopicBranch) => {
                earlier.any(|it| matches!(it, Trigger::NamedBranch | Trigger::PullRequest(_)))
            }
            Some(Trigger::PullRequest(_)) => earlier.any(|it| it == Trigger::NamedBranch),
            _ => false,
        }
    }
}
