//! Which of a commit's rows count, when it has been checked as the head of several things.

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

    /// The same, from all of its rows.
    pub fn verdict_among(&self, rows: &[Row]) -> Option<Row> {
        match rows {
            [only] => Some(only.clone()),
            _ => self.verdict_given(rows, &self.health()),
        }
    }

    /// The latest row, except that no other run's green covers the red of a named branch or an open pull
    /// request. Once an open one has a verdict, only what the commit is the head of now has a say.
    pub fn verdict_given(&self, rows: &[Row], seen: &Health) -> Option<Row> {
        let latest = rows.first()?;
        if rows.iter().all(|row| row.state == State::Success) {
            return Some(latest.clone());
        }
        let latest_for = |occasion: Occasion| self.answering(&occasion, rows).into_iter().next();
        let of_pulls: Vec<Row> =
            seen.pulls_of(&latest.sha).map(Occasion::of).filter_map(latest_for).collect();
        let was_named = |row: &&Row| match self.trigger_of(row) {
            Some(Trigger::NamedBranch) => true,
            Some(Trigger::ByHand) => seen.named.contains(&row.reference),
            _ => false,
        };
        let named: BTreeSet<&String> = match of_pulls[..] {
            [] => rows.iter().filter(was_named).map(|row| &row.reference).collect(),
            _ => seen.named_at(&latest.sha).collect(),
        };
        let of_named = named.into_iter().cloned().map(Occasion::NamedBranch).filter_map(latest_for);
        let standing: Vec<Row> = of_named.chain(of_pulls.iter().cloned()).collect();
        let newest = standing.iter().max_by_key(|row| row.run).filter(|_| !of_pulls.is_empty());
        let newest = newest.unwrap_or(latest);
        let red = [newest].into_iter().chain(&standing).find(|row| row.state != State::Success);
        Some(red.unwrap_or(newest).clone())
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
            Some(Trigger::PullRequest(_)) if earlier.any(|it| it == Trigger::NamedBranch) => {
                let (seen, sha) = (self.health(), &rows[0].sha);
                seen.named_at(sha).next().is_some() && seen.pulls_of(sha).next().is_none()
            }
            _ => false,
        }
    }

    /// A run that was superseded has said nothing for its branch or pull request.
    fn trigger_of(&self, row: &Row) -> Option<Trigger> {
        self.record_of(row).filter(|run| !run.was_superseded())?.subject.trigger()
    }
}
