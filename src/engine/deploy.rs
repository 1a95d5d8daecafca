//! Deploying a branch's green head, once.
//!
//! A deploy is a run like any other, so its journal entry is synced before its command starts, and a
//! crash leaves a record of the try. While such an entry is open no other deploy of the repo begins.

use anyhow::{Context, Result, bail};

use super::target::{Planning, Target};
use super::{Engine, Project, ReuseMode};
use crate::config::values::Span;
use crate::config::{Deploy, Repo};
use crate::error::Problem;
use crate::exec::{Detached, Limits};
use crate::model::{Occasion, Run, State, Subject, Trigger};
use crate::store::RepoStore;
use crate::store::deploys::Deploys;
use crate::sys::slots::Slot;
use crate::text;
use crate::workspace::CommitSource;

/// Whether a poll is to make this deploy, as far as `deploys` tell.
pub(super) fn is_due(records: &RepoStore, deploys: &Deploys, deploy: &Subject) -> Result<bool> {
    let sha = deploy.commit().context("a deploy is of a commit")?;
    Ok(deploys.tried(&deploy.reference, sha).is_none() && is_green(records, deploy)?)
}

/// Whether the commit has passed as this branch's head, and nothing red stands on it.
fn is_green(records: &RepoStore, deploy: &Subject) -> Result<bool> {
    let rows =
        records.results().attempts_of(deploy.commit().context("a deploy is of a commit")?)?;
    let own = records.answering(&Occasion::NamedBranch(deploy.reference.clone()), &rows);
    let verdicts = [own.into_iter().next(), records.verdict_among(&rows)];
    Ok(verdicts.iter().all(|row| row.as_ref().is_some_and(|row| row.state == State::Success)))
}

impl Engine<'_> {
    /// `local-ci run REPO [BRANCH] --deploy`.
    pub fn deploy_by_hand(&self, repo: &Repo, branch: Option<&str>, wait: bool) -> Result<Run> {
        let (name, deploy) = (repo.name(), settings_of(repo)?);
        let project = Project::configured(&self.store, repo);
        let source = CommitSource::of_repo(self.config, repo, project.records.clone());
        let slot = self.take_slot(wait)?;
        self.post_backlog(|_| false)?;
        let (subject, _claimed) = self.claim(&project, || {
            let refs = source.list(true)?;
            let branch =
                branch.or(deploy.first_branch()).or(refs.default_branch()).unwrap_or_default();
            let head = refs.branch(branch).filter(|_| deploy.covers(branch, refs.default_branch()));
            let head = head.ok_or_else(|| {
                let cause = format!("{name} deploys no branch of origin named `{branch}`");
                Problem::refused(cause, "name one, or add it to `deploy.branches` in the config")
            })?;
            Ok(Subject::of_ref(head.clone(), branch, Trigger::Deploy))
        })?;
        if !is_green(&project.records, &subject)? {
            let branch = &subject.reference;
            bail!(Problem::refused(
                format!("{}, the head of {branch}, is not green", subject.short()),
                format!("check it with `local-ci run {name} {}`", text::quoted(branch)),
            ));
        }
        let deployed = self.deploy(&project, repo, &slot, subject)?;
        Ok(deployed.ok_or_else(|| {
            Problem::failed("the branch has just got a new head", "try again once that is green")
        })?)
    }

    /// The caller holds the subject's claims, and has seen that it is green. `None` if it is no longer the head.
    pub(super) fn deploy(
        &self,
        project: &Project<'_>,
        repo: &Repo,
        slot: &Slot,
        subject: Subject,
    ) -> Result<Option<Run>> {
        let deploy = settings_of(repo)?;
        if self.store.journal().entries()?.0.iter().any(|it| it.is_open_deploy_of(repo.name())) {
            let fix = "see `local-ci status`; `local-ci post` tries again to settle it";
            bail!(Problem::failed("an earlier deploy was cut off, and is not recorded yet", fix));
        }
        let mut source = CommitSource::of_repo_afresh(self.config, repo, project.records.clone())?;
        // Up to here nothing counts as a try.
        if source.current_refs()?.supersession_of(&subject).is_some() {
            return Ok(None);
        }
        let check = Target::of_commit(slot, project, subject, source);
        let timeout = deploy.timeout.map_or(repo.timeout(), Span::limit);
        let checked = self.run_target(Target {
            planning: Planning::Deploy(deploy.run.0.clone()),
            limits: Limits { timeout, ..check.limits },
            reuse: ReuseMode { everything: false, recalls: false },
            detached: Detached::Named,
            must_be_head: true,
            ..check
        })?;
        Ok(Some(checked.run))
    }

    /// Notes a recorded deploy, and gives the run that its status is to show: branches that share a
    /// commit share that status, and one's success must not cover another's failure.
    pub(super) fn record_deploy(&self, records: &RepoStore, run: &Run) -> Result<Run> {
        let deploys = records.note_deploy(run)?;
        let mut failed = deploys.failed().filter(|it| Some(&it.sha) == run.subject.commit());
        let failed = failed.next().filter(|_| run.status().is_green());
        let shown = failed.and_then(|it| records.run(it.tried).load_finished().ok()?);
        let shown = shown.unwrap_or_else(|| run.clone());
        self.or_warn(
            "could not link the log",
            records.point_log(&run.subject, &records.run(shown.id)),
        );
        if !run.was_superseded() {
            self.or_warn("could not make a notice", self.notice_deploy(run));
        }
        Ok(shown)
    }
}

fn settings_of(repo: &Repo) -> Result<&Deploy> {
    Ok(repo.deploy.as_deref().ok_or_else(|| {
        let cause = format!("{} has no `deploy` in the config", repo.name());
        Problem::refused(cause, "add one, such as \"deploy\": \"./deploy.sh\"")
    })?)
}
