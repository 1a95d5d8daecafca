//! Noticing that a named branch has broken or is fixed, or that its deploy has failed.

use std::collections::BTreeSet;
use std::time::SystemTime;

use anyhow::Result;

use crate::engine::{Engine, history};
use crate::model::{Notice, Occasion, Outcome, Retry, Run, Sha, State, Trigger};
use crate::store::RepoStore;
use crate::store::notices::BranchCondition;
use crate::store::results::Row;

impl Engine<'_> {
    /// `run` has just given its commit the first of `rows`.
    pub(in crate::engine) fn notice_verdict(
        &self,
        records: &RepoStore,
        run: &Run,
        rows: &[Row],
    ) -> Result<()> {
        let own = Some(&run.subject.reference)
            .filter(|_| run.subject.trigger() == Some(Trigger::NamedBranch));
        let (health, sha) = (records.health(), &rows[0].sha);
        // A run since the last poll may have found another head.
        let is_still_there =
            |branch: &&String| records.branch_condition(branch).is_none_or(|it| it.sha == *sha);
        let branches: BTreeSet<_> =
            own.into_iter().chain(health.named_at(sha).filter(is_still_there)).collect();
        for branch in branches {
            if last_word(records, branch, rows).is_some_and(|last| last.id == run.id) {
                self.notice_branch(records, branch, (sha, run), &run.id.to_string())?;
            }
        }
        Ok(())
    }

    /// For a head that needs no run, as after a rollback. `listed` is when origin was asked for it.
    pub(in crate::engine) fn notice_head(
        &self,
        records: &RepoStore,
        branch: &str,
        head: &Sha,
        listed: SystemTime,
    ) -> Result<()> {
        let known = self.config.notify.as_ref().and_then(|_| records.branch_condition(branch));
        if let Some(known) = known.filter(|known| known.sha != *head && known.since < listed)
            && let Some(run) = last_word(records, branch, &records.results().attempts_of(head)?)
        {
            self.notice_branch(records, branch, (head, &run), &format!("after {:?}", known.since))?;
        }
        Ok(())
    }

    pub(in crate::engine) fn notice_deploy(&self, run: &Run) -> Result<()> {
        let notice = Notice::of_run(run, &run.subject.reference, self.link_to(run));
        self.make_notice(notice, run.id.to_string())
    }

    fn notice_branch(
        &self,
        records: &RepoStore,
        branch: &str,
        (sha, run): (&Sha, &Run),
        occasion: &str,
    ) -> Result<()> {
        let (is_red, known) = (!run.status().is_green(), records.branch_condition(branch));
        let was_red =
            known.map_or_else(|| was_red_before(records, branch, run), |it| Ok(it.is_red))?;
        if is_red != was_red {
            self.make_notice(
                Notice::of_run(run, branch, self.link_to(run)),
                format!("{occasion} {branch}"),
            )?;
        }
        records.note_branch_condition(
            branch,
            &BranchCondition { is_red, sha: sha.clone(), since: SystemTime::now() },
        )
    }
}

/// The run among a commit's that says how the branch stands. There is none if a person stopped it, or if it
/// ended in an error that is about to be tried again.
fn last_word(records: &RepoStore, branch: &str, rows: &[Row]) -> Option<Run> {
    let own = records.answering(&Occasion::NamedBranch(branch.to_owned()), rows);
    let is_final = matches!(
        history::next_try(records, &own),
        Retry::Never | Retry::OnceInstalled | Retry::OnceConfigured
    );
    let was_cancelled =
        |run: &Run| run.steps.iter().any(|step| step.outcome == Some(Outcome::Cancelled));
    records.record_of(own.first()?).filter(|run| is_final && !was_cancelled(run))
}

/// For a branch on which nothing has been noted yet.
fn was_red_before(records: &RepoStore, branch: &str, run: &Run) -> Result<bool> {
    let is_earlier =
        |row: &Row| row.reference == branch && row.run != Some(run.id) && row.state != State::Error;
    Ok(records.results().find(branch, is_earlier)?.is_some_and(|row| row.state == State::Failure))
}
