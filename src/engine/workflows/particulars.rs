//! What git, GitHub and the records can tell the workflows about a change.

use std::cell::RefCell;
use std::collections::HashSet;

use anyhow::{Context, Result};

use super::Chosen;
use crate::engine::Engine;
use crate::git::Git;
use crate::model::{Run, Sha, State, Subject, Trigger};
use crate::store::RepoStore;
use crate::store::rate_limit::Quota;
use crate::store::results::Row;
use crate::workflow::{Change, Particulars};
use crate::workspace::Fetched;

impl Chosen {
    /// `git` has the history of what was `fetched`. Unless it `may_filter`, `paths` hold nothing back.
    pub(in crate::engine) fn particulars(
        &self,
        records: &RepoStore,
        may_filter: bool,
        run: &Run,
        git: &Git,
        fetched: &Fetched,
    ) -> Result<Particulars> {
        let (change, subject) = (&self.started.change, &run.subject);
        let head = subject.commit().unwrap_or(&fetched.commit.sha);
        let goes_by_paths = may_filter && self.started.goes_by_paths() && self.picks.is_empty();
        let (before, since) = if self.started.is_push() {
            let green = last_green(records, subject, &self.digest())?;
            // A script that compares with `before` then sees nearly all files, and still works.
            let before = green.clone().map_or_else(|| git.root_of(head), Ok)?;
            (Some(before).filter(|before| before != head), green.filter(|_| goes_by_paths))
        } else {
            let base = subject.base_sha().or(fetched.refs().branch(change.base()));
            let fork = base.filter(|_| goes_by_paths).map(|base| git.merge_base(base, head));
            // Whoever asks about a commit that the base already has wants it checked.
            (base.cloned(), fork.transpose()?.flatten().filter(|fork| fork != head))
        };
        Ok(Particulars {
            commit: Some(fetched.commit.clone()),
            before,
            changed: since.map(|since| git.changed_files(&since, head)).transpose()?.flatten(),
            run: run.id,
            attempt: run.attempt,
        })
    }
}

/// The branch's latest other commit for which this choice of jobs passed, and has not failed since.
fn last_green(records: &RepoStore, head: &Subject, choice: &str) -> Result<Option<Sha>> {
    let seen = RefCell::new(HashSet::<Sha>::from_iter(head.commit().cloned()));
    let is_push = |run: &Run| {
        matches!(run.subject.trigger(), Some(Trigger::NamedBranch | Trigger::TopicBranch))
    };
    let is_wanted = |row: &Row| {
        let run = Some(row)
            .filter(|row| row.reference == head.reference)
            .and_then(|row| records.record_of(row));
        run.filter(is_push).is_some_and(|run| {
            seen.borrow_mut().insert(row.sha.clone())
                && row.state == State::Success
                && run.vouches_for.as_deref() == Some(choice)
                && run.subject.trigger() == head.trigger()
        })
    };
    Ok(records.results().find(&head.reference, is_wanted)?.map(|row| row.sha))
}

impl Engine<'_> {
    /// Adds what only GitHub knows of a pull request.
    pub(in crate::engine) fn with_pull_details(&self, mut change: Change) -> Result<Change> {
        if let Some((number, slug)) = change.subject.pull_request().zip(change.slug.as_ref()) {
            let ask = || self.github.pull_details(slug, number, &change.subject.reference);
            let details = self.store.rate_limit(&slug.host, Quota::GraphQl).allow(ask);
            change.pull =
                details.context("the workflows need the pull request's base, title and labels")?;
        }
        Ok(change)
    }
}
