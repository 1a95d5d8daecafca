//! What a run must hold before it begins: a slot, and its claims.

use std::path::Path;

use anyhow::{Context, Result, bail};

use super::{Engine, Project};
use crate::config::Repo;
use crate::error::{Problem, ProblemKind};
use crate::model::{Outcome, Recheck, Run, Subject, Trigger};
use crate::store::claims::{Claim, Claimed};
use crate::sys::paths;
use crate::sys::slots::{Slot, Slots};
use crate::workspace::cargo;

impl Engine<'_> {
    pub(super) fn slots(&self) -> Slots {
        Slots::new(self.store.root(), self.config.slots)
    }

    /// Takes a slot, waiting for one if told to, and settles what dead processes left.
    pub(super) fn take_slot(&self, wait: bool) -> Result<Slot> {
        let slot = match self.slots().try_take()? {
            Some(slot) => slot,
            None if wait || !self.follow_runs()?.is_empty() => {
                self.refuse_to_wait_inside_a_check()?;
                self.slots().take(|| {
                    self.progress("another check is running; waiting for it to finish");
                    self.stop_follow_runs(1, |_| true);
                })?
            }
            None => bail!(Problem::new(
                ProblemKind::Busy,
                "the machine is busy: every slot has a check running",
                "add --wait to go next, or see `local-ci status`",
            )),
        };
        self.recover()?;
        Ok(slot)
    }

    /// Waits for any run in another slot that has the same commit, named branch or folder. The subject
    /// may be another after that, so `find` is then asked again.
    pub(super) fn claim(
        &self,
        project: &Project<'_>,
        mut find: impl FnMut() -> Result<Subject>,
    ) -> Result<(Subject, Claimed)> {
        let mut subject = find()?;
        loop {
            let claims = claims_of(project, &subject);
            if let Some(claimed) = self.store.claim(claims.clone(), false)? {
                self.recover()?;
                return Ok((subject, claimed));
            }
            self.refuse_to_wait_inside_a_check()?;
            self.progress(
                "another check has its commit, branch, workdir or deploy; waiting for it to finish",
            );
            self.stop_follow_runs(usize::MAX, |run| run.repo == project.records.name);
            let claimed =
                self.store.claim(claims.clone(), true)?.context("the wait was cut short")?;
            subject = find()?;
            if claims_of(project, &subject) == claims {
                self.recover()?;
                return Ok((subject, claimed));
            }
        }
    }

    /// Has up to `count` of the runs that only follow a base give way, the youngest first.
    pub(super) fn stop_follow_runs(&self, count: usize, is_in_the_way: impl Fn(&Run) -> bool) {
        let runs = self.or_warn("could not read the journal", self.follow_runs());
        for run in runs.into_iter().flatten().rev().filter(is_in_the_way).take(count) {
            self.store.repo(&run.repo).run(run.id).cancel(&Outcome::GaveWay);
        }
    }

    fn follow_runs(&self) -> Result<Vec<Run>> {
        let runs = self.store.live_entries()?.into_iter().map(|entry| entry.run);
        Ok(runs.filter(|run| run.recheck == Some(Recheck::Follow)).collect())
    }

    fn refuse_to_wait_inside_a_check(&self) -> Result<()> {
        if self.slots().is_one_held_by_our_parent() {
            bail!(Problem::new(
                ProblemKind::Busy,
                "the machine is busy with the check that started this command",
                "inside a check, use `local-ci check`",
            ));
        }
        Ok(())
    }
}

pub(super) fn claims_of(project: &Project<'_>, subject: &Subject) -> Vec<Claim> {
    let name = || project.records.name.clone();
    let mut claims = Vec::from_iter(subject.commit().map(|sha| Claim::Commit(name(), sha.clone())));
    // A run in the user's checkout goes by their branch's name too.
    if matches!(subject.trigger(), Some(Trigger::NamedBranch | Trigger::ByHand)) {
        claims.push(Claim::Branch(name(), subject.reference.clone()));
    }
    if subject.is_deploy() {
        claims.push(Claim::Deploy(name()));
    } else if let Some(workdir) = project.repo.and_then(|repo| repo.workdir.as_ref()) {
        claims.extend([Claim::RestorePoint(name()), Claim::Folder(paths::real(workdir))]);
    }
    claims.extend(project.repo.into_iter().flat_map(shared_cargo_targets));
    claims
}

/// Two commits that Cargo builds in one folder would run each other's programs.
fn shared_cargo_targets(repo: &Repo) -> impl Iterator<Item = Claim> {
    cargo::TARGET_VARIABLES.into_iter().filter_map(|name| {
        let passed =
            || std::env::var(name).ok().filter(|_| repo.pass_env.iter().any(|it| it == name));
        let folder = repo.env.0.get(name).cloned().or_else(passed)?;
        Path::new(&folder).is_absolute().then(|| Claim::Folder(paths::real(Path::new(&folder))))
    })
}
