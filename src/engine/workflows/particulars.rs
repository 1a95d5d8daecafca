//! What git, GitHub and the records can tell the workflows about a change.

use std::cell::RefCell;
use std::collections::HashSet;

use anyhow::{Context, Result};

use super::Chosen;
use crate::engine::Engine;
use crate::git::Git;
use crate::github::PullDetails;
use crate::model::{PlanSource, Run, Sha, State, Subject, Trigger};
use crate::store::RepoStore;
use crate::store::rate_limit::Quota;
use crate::store::results::Row;
use crate::workflow::{Change, Particulars};
use crate::workspace::Fetched;

impl Chosen {
    /// `git` has the history of what was `fetched`.
    pub(in crate::engine) fn particulars(
        &self,
        engine: &Engine<'_>,
        run: &Run,
        git: &Git,
        fetched: &Fetched,
    ) -> Result<Particulars> {
        let (change, subject) = (&self.started.change, &run.subject);
        let head = subject.commit().unwrap_or(&fetched.commit.sha);
        let goes_by_paths = self.started.goes_by_paths() && self.picks.is_empty();
        let (before, since) = if self.started.is_push() {
            let green = last_green(&engine.store.repo(&run.repo), subject)?;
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
            pull: pull_details(engine, change)?,
            run: run.id,
            attempt: run.attempt,
        })
    }
}

/// The branch's latest other commit whose workflows passed for a push, and have not failed since.
fn last_green(records: &RepoStore, head: &Subject) -> Result<Option<Sha>> {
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
                && run.source == PlanSource::Workflows
                && run.subject.trigger() == head.trigger()
        })
    };
    Ok(records.results().find(&head.reference, is_wanted)?.map(|row| row.sha))
}

fn pull_details(engine: &Engine<'_>, Change { subject, slug, .. }: &Change) -> Result<PullDetails> {
    let Some((number, slug)) = subject.pull_request().zip(slug.as_ref()) else {
        return Ok(PullDetails::default());
    };
    let ask = || engine.github.pull_details(slug, number, &subject.reference);
    let details = engine.store.rate_limit(&slug.host, Quota::GraphQl).allow(ask);
    details.context("the workflows need the pull request's title and labels")
}
