//! `local-ci bisect`: which merge turned a branch red.

use anyhow::{Context, Result, bail};

use super::target::Target;
use super::{Engine, Project, history};
use crate::config::Repo;
use crate::error::Problem;
use crate::git::Commit;
use crate::model::{Retry, Sha, State, Subject};
use crate::store::results::Row;
use crate::sys::interrupt;
use crate::sys::slots::Slot;
use crate::workspace::CommitSource;

pub struct Bisection {
    pub head: Subject,
    /// The merges that may have broken it, newest first: none if it is green. Where there are
    /// several, all but the first ended in `error`.
    pub suspects: Vec<Commit>,
}

/// A branch's first-parent history from its head back, with the verdicts known so far.
struct Ancestry(Vec<Option<State>>);

impl Ancestry {
    /// The places of the last green commit and of the first red one after it.
    fn bounds(&self) -> Option<(usize, usize)> {
        let green = self.0.iter().position(|state| *state == Some(State::Success))?;
        let red = self.0[..green].iter().rposition(|state| *state == Some(State::Failure))?;
        Some((green, red))
    }

    /// The unchecked commit nearest the middle of the bounds.
    fn next_to_check(&self) -> Option<usize> {
        let (green, red) = self.bounds()?;
        (red..green)
            .filter(|&place| self.0[place].is_none())
            .min_by_key(|place| place.abs_diff(red.midpoint(green)))
    }
}

impl Engine<'_> {
    pub fn bisect(&self, repo: &Repo, branch: Option<&str>, wait: bool) -> Result<Bisection> {
        let name = repo.name();
        let project = Project::configured(&self.store, repo);
        let mut source = CommitSource::of_repo(self.config, repo, project.records.clone());
        let mut slot = self.take_slot(wait)?;
        let head = source.resolve(repo, branch.or(repo.first_branch()))?;
        let fetched = source.fetch(head.commit().context("origin names no commit")?)?;
        let ancestry = source
            .git()
            .cmd(["rev-list", "--first-parent", fetched.commit.sha.as_str(), "--"])
            .text()?;
        let shas: Vec<Sha> = ancestry.lines().map(str::parse).collect::<Result<_, _>>()?;
        let attempts = project.records.results().attempts(&shas)?;
        // An error that a poll would try again is tried again here, since polls take only heads.
        let is_final = |rows: &&Vec<Row>| history::next_try(&project.records, rows) == Retry::Never;
        let known = |sha: &Sha| {
            let rows = Some(&attempts[sha.as_str()]).filter(is_final)?;
            project.records.verdict_among(rows).map(|row| row.state)
        };
        let mut line = Ancestry(shas.iter().map(known).collect());

        if !line.0.contains(&Some(State::Success)) {
            bail!(Problem::failed(
                format!("no commit of {} is known to be green", head.name()),
                format!(
                    "check one that you trust with `local-ci run {name} SHA`, then bisect again"
                ),
            ));
        }
        if line.0[0].is_none() {
            // Under its own name, since no poll will check it again.
            line.0[0] = Some(self.verdict_on(&mut slot, &project, &source, &head)?);
        }
        if line.0[0] == Some(State::Success) {
            return Ok(Bisection { head, suspects: Vec::new() });
        }
        while let Some(place) = line.next_to_check() {
            let subject = Subject::of_sha(&shas[place]);
            line.0[place] = Some(self.verdict_on(&mut slot, &project, &source, &subject)?);
        }
        let (green, red) = line.bounds().ok_or_else(|| {
            let cause = format!(
                "{} ended in `error`, and no commit since the last green failed",
                head.short()
            );
            Problem::failed(cause, format!("see `local-ci log {name}`, then run it again"))
        })?;
        let describe =
            |sha: &Sha| source.git().commit(sha.as_str())?.context("a fetched commit has gone");
        Ok(Bisection {
            head,
            suspects: shas[red..green].iter().map(describe).collect::<Result<_>>()?,
        })
    }

    fn verdict_on(
        &self,
        slot: &mut Slot,
        project: &Project<'_>,
        source: &CommitSource,
        subject: &Subject,
    ) -> Result<State> {
        self.slots().give_way(slot)?;
        let (subject, _claimed) = self.claim(project, || Ok(subject.clone()))?;
        let run = self.run_target(Target::of_commit(slot, project, subject, source.clone()))?.run;
        if run.was_cut_short() || interrupt::signal().is_some() {
            bail!(Problem::failed(
                "the search was stopped",
                "run it again; the verdicts so far are kept"
            ));
        }
        Ok(run.verdict.context("a recorded run has a verdict")?.state)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_finds_any_culprit_among_n_merges_in_ceil_log2_n_checks() {
        for merges in 1..=70_usize {
            for culprit in 0..merges {
                let mut line = Ancestry(vec![None; merges + 1]);
                (line.0[0], line.0[merges]) = (Some(State::Failure), Some(State::Success));
                let mut checks = 0;
                while let Some(place) = line.next_to_check() {
                    line.0[place] =
                        Some(if place <= culprit { State::Failure } else { State::Success });
                    checks += 1;
                }
                assert_eq!(line.bounds(), Some((culprit + 1, culprit)));
                assert!(checks <= merges.next_power_of_two().ilog2(), "{checks} for {merges}");
            }
        }
    }
}
