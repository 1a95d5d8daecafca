//! Which of a commit's rows count, when it has been checked as the head of several things.

use std::borrow::Borrow;
use std::collections::BTreeSet;

use anyhow::Result;

use super::RepoStore;
use super::health::Health;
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

    /// The latest of a commit's rows, except that no other run's green covers the red of a named
    /// branch or an open pull request.
    pub fn verdict_among(&self, rows: &[Row]) -> Option<Row> {
        self.verdict_given(rows, || self.health())
    }

    /// The same, for the branches and pull requests that a given poll saw.
    pub fn verdict_given<H: Borrow<Health>>(
        &self,
        rows: &[Row],
        seen: impl FnOnce() -> H,
    ) -> Option<Row> {
        let latest = rows.first()?;
        if latest.state != State::Success || rows.iter().all(|row| row.state == State::Success) {
            return Some(latest.clone());
        }
        let seen = seen();
        let health = seen.borrow();
        let is_named = |row: &&Row| match self.trigger_of(row) {
            Some(Trigger::NamedBranch) => true,
            Some(Trigger::ByHand) => health.named.contains(&row.reference),
            _ => false,
        };
        let named = rows.iter().filter(is_named).map(|row| row.reference.clone());
        let pulls = health.pulls.iter().filter(|pull| pull.commit() == Some(&latest.sha));
        let occasions: BTreeSet<Occasion> =
            named.map(Occasion::NamedBranch).chain(pulls.map(Occasion::of)).collect();
        let mut of_each =
            occasions.iter().filter_map(|it| self.answering(it, rows).into_iter().next());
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
        let mut earlier = rows.iter().filter_map(|row| self.trigger_of(row));
        match trigger {
            Some(Trigger::TopicBranch) => {
                earlier.any(|it| matches!(it, Trigger::NamedBranch | Trigger::PullRequest(_)))
            }
            Some(Trigger::PullRequest(_)) => earlier.any(|it| it == Trigger::NamedBranch),
            _ => false,
        }
    }

    /// A run that was superseded has said nothing for its branch or pull request.
    fn trigger_of(&self, row: &Row) -> Option<Trigger> {
        self.record_of(row).filter(|run| !run.was_superseded())?.subject.trigger()
    }
}
