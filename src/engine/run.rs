//! `local-ci run`: one commit or the working directory, on request.

use anyhow::{Result, bail};

use super::markers::Markers;
use super::target::{Target, TargetFiles};
use super::{Engine, LocalProject, Project};
use crate::config::Repo;
use crate::error::Problem;
use crate::exec;
use crate::model::{Run, RunId, Subject, Trigger};
use crate::workspace::CommitSource;

#[derive(Debug, Clone, Copy)]
pub struct RunOptions {
    /// Wait for a slot if none is free.
    pub wait: bool,
    /// Start from an empty workspace, with no caches.
    pub fresh: bool,
    pub no_reuse: bool,
}

/// Which commit of a configured repo to check.
#[derive(Debug, Clone, Copy)]
pub enum Wanted<'a> {
    /// A branch, tag or sha; `None` is the repo's first branch.
    Ref(Option<&'a str>),
    /// That of an earlier run.
    Again(RunId),
}

impl Engine<'_> {
    /// `local-ci run REPO [REF]`.
    pub fn run_configured(
        &self,
        repo: &Repo,
        wanted: Wanted<'_>,
        options: RunOptions,
    ) -> Result<Run> {
        if let Some(workdir) = repo.workdir.as_ref().filter(|_| options.fresh) {
            bail!(Problem::refused(
                "--fresh drops local-ci's own caches, and the ignored files in a workdir are yours",
                format!(
                    "remove them with `git -C {} clean -ffdX`",
                    crate::text::quoted_path(workdir)
                ),
            ));
        }
        let project = Project::configured(&self.store, repo);
        let mut source = CommitSource::of_repo(self.config, repo, project.records.clone());
        let slot = self.take_slot(options.wait)?;
        self.post_backlog(|_| false)?;
        let (subject, _claimed) = self.claim(&project, || match wanted {
            Wanted::Ref(name) => {
                as_pull_request(&project, source.resolve(repo, name.or(repo.first_branch()))?)
            }
            Wanted::Again(id) => subject_again(&project, repo, &mut source, id),
        })?;
        self.run_on_request(Target::of_commit(&slot, &project, subject, source), options)
    }

    /// `local-ci run [--commit REV]`: a commit of the user's checkout, in a workspace of our own.
    pub fn run_here(
        &self,
        mut local: LocalProject<'_>,
        revision: &str,
        options: RunOptions,
    ) -> Result<Run> {
        let checkout = &local
            .require_checkout("run it inside one, or name a configured repo: `local-ci run REPO`")?
            .clone();
        let subject = checkout.subject_of(revision)?;
        if local.project.repo.is_none() && self.posts {
            local.project.slug.take_if(|slug| !self.github.serves(&slug.host));
        }
        let records = local.project.records.clone();
        let source =
            CommitSource::of_checkout(self.config, checkout, local.origin.as_deref(), records);
        let slot = self.take_slot(options.wait)?;
        self.post_backlog(|_| false)?;
        local.claim_records()?;
        let (subject, _claimed) =
            self.claim(&local.project, || as_pull_request(&local.project, subject.clone()))?;
        let target = Target::of_commit(&slot, &local.project, subject, source);
        let run = self
            .run_on_request(Target { markers: Markers::of_commit(checkout), ..target }, options)?;
        if self.posts && !run.posts {
            self.progress(
                "origin is not on GitHub, so the verdict is recorded and nothing was posted",
            );
        }
        Ok(run)
    }

    /// `local-ci run --no-clone`: the steps of a commit run, on the files as they are.
    pub fn run_no_clone(&self, local: &LocalProject<'_>, options: RunOptions) -> Result<Run> {
        let slot = self.take_slot(options.wait)?;
        let files = TargetFiles::InFolder(local.top.clone());
        let mut target = Target::for_verdict(&slot, &local.project, local.working_dir(), files);
        target.markers =
            Markers::of_folders(std::slice::from_ref(&local.top), local.checkout.as_ref(), false);
        // The config's `check` may well be `local-ci check`.
        if target.settings.and_then(Repo::check).is_none() {
            target.facts.push(exec::reentry_guard(&local.top)?);
        }
        local.claim_records()?;
        self.run_on_request(target, options)
    }

    fn run_on_request(&self, mut target: Target<'_>, options: RunOptions) -> Result<Run> {
        let records = &target.project.records;
        // Whoever asks again about a commit that has a verdict wants it run, not recalled.
        let verdict = target.subject.commit().map(|sha| records.results().latest_of(sha));
        let is_rerun = verdict.transpose()?.flatten().is_some();
        target.reuse.recalls = !(options.no_reuse || options.fresh || is_rerun);
        if options.fresh {
            records.seat_folders(target.workspace()).try_for_each(|folder| folder.remove())?;
            records.saved_caches().try_for_each(|folder| folder.remove_if_idle().map(drop))?;
            self.store.shared_cache(target.lane()).remove_if_idle()?;
        }
        Ok(self.run_target(target)?.run)
    }
}

/// Whoever names a pull request's branch or head wants its check, which no other could replace.
fn as_pull_request(project: &Project<'_>, head: Subject) -> Result<Subject> {
    let health = project.records.health();
    if let Some(pull) = health.as_pull_request(&head) {
        return Ok(pull);
    }
    // Where polls do not list them, one that has been checked is open for all we know.
    let is_unlisted = project.repo.is_some_and(|repo| !repo.prs);
    let topic =
        head.commit().filter(|_| is_unlisted && head.trigger() == Some(Trigger::TopicBranch));
    let row = topic.map(|sha| project.records.results().latest_of(sha)).transpose()?.flatten();
    let earlier = row.and_then(|row| Some(project.records.record_of(&row)?.subject));
    let is_same = |it: &Subject| it.pull_request().is_some() && it.reference == head.reference;
    Ok(earlier.filter(is_same).unwrap_or(head))
}

fn subject_again(
    project: &Project<'_>,
    repo: &Repo,
    source: &mut CommitSource,
    id: RunId,
) -> Result<Subject> {
    let earlier = project.records.run(id).load()?.map(|run| run.subject);
    let Some((earlier, sha)) = earlier.as_ref().and_then(|it| Some((it, it.commit()?))) else {
        bail!(Problem::refused(
            format!("{} has no run {id} of a commit", project.records.name),
            "`local-ci dash` and `local-ci status --json` show the numbers",
        ));
    };
    // A check may deploy by `LOCAL_CI_REF`, so only a branch's head goes by the branch's name.
    let head = source.resolve_ref(repo, Some(&earlier.reference))?;
    let now =
        head.filter(|head| head.commit() == Some(sha)).unwrap_or_else(|| Subject::of_sha(sha));
    Ok(match earlier.pull_request() {
        Some(number) => {
            let base = earlier.base.as_ref().map(|base| base.branch.clone());
            repo.pull_request(number, sha.clone(), &now.reference, base)
        }
        None => now,
    })
}
