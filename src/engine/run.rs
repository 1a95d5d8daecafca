//! `local-ci run`: one commit, on request.

use anyhow::{Result, bail};

use super::checkout::Workdir;
use super::{Engine, LocalProject, Project, ReuseMode};
use crate::config::Repo;
use crate::error::Problem;
use crate::model::{Run, RunId, Subject};
use crate::store::marker::Marker;

#[derive(Debug, Clone, Copy)]
pub struct RunOptions {
    /// Queue for the machine if it is busy.
    pub wait: bool,
    /// Throw our clone away first.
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
        let project = Project::configured(&self.store, repo);
        let workdir = Workdir::of_repo(self.config, repo, project.records.clone());
        let lock = self.take_machine(options.wait)?;
        self.post_backlog(|_| false)?;
        let subject = match wanted {
            Wanted::Ref(name) => workdir.resolve(name.or(repo.first_branch()))?,
            Wanted::Again(id) => subject_again(&project, &workdir, id)?,
        };
        let reuse = Self::reuse_on_request(&project, &subject, options)?;
        self.check_commit(&lock, &project, &workdir, subject, reuse)
    }

    /// `local-ci run [--commit REV]`: a commit of the user's checkout, in a clone of our own.
    pub fn run_here(
        &self,
        mut here: LocalProject<'_>,
        revision: &str,
        options: RunOptions,
    ) -> Result<Run> {
        let Some(checkout) = here.checkout.clone() else {
            bail!(Problem::refused(
                "this folder is in no git checkout",
                "run it inside one, or name a configured repo: `local-ci run REPO`",
            ));
        };
        let subject = checkout.subject_of(revision)?;
        if here.project.repo.is_none() && self.posts {
            here.project.slug.take_if(|slug| !self.github.serves(&slug.host));
        }
        let workdir = Workdir::shallow(
            self.config,
            &checkout,
            here.origin.clone(),
            here.project.records.clone(),
        );
        let lock = self.take_machine(options.wait)?;
        self.post_backlog(|_| false)?;
        here.claim_records()?;
        if options.fresh {
            workdir.discard()?;
        }
        let reuse = Self::reuse_on_request(&here.project, &subject, options)?;
        let run = self.check_commit(&lock, &here.project, &workdir, subject, reuse)?;
        if self.posts && !run.posts {
            self.progress(
                "origin is not on GitHub, so the verdict is recorded and nothing was posted",
            );
        }
        // What is known of HEAD matters more to a push than a verdict on some other commit.
        let is_of_head = |sha: &String| checkout.head.as_ref() == Some(sha);
        let earlier = Marker::read(&checkout.git_dir).ok().flatten();
        let is_outranked =
            !is_of_head(&run.subject.sha) && earlier.is_some_and(|marker| is_of_head(&marker.sha));
        if !run.was_cut_short() && !is_outranked {
            let marker = Marker::now(&run.subject.sha, run.policy.grade_all(&run.steps));
            self.or_warn("could not write the marker", marker.write(&checkout.git_dir));
        }
        Ok(run)
    }

    /// Whoever asks again about a commit that has a verdict wants it run, not recalled.
    fn reuse_on_request(
        project: &Project<'_>,
        subject: &Subject,
        options: RunOptions,
    ) -> Result<ReuseMode> {
        let is_rerun = project.records.results().latest_of(&subject.sha)?.is_some();
        Ok(ReuseMode {
            recalls: !(options.no_reuse || options.fresh || is_rerun),
            ..ReuseMode::of(project)
        })
    }
}

fn subject_again(project: &Project<'_>, workdir: &Workdir, id: RunId) -> Result<Subject> {
    let earlier = project.records.run(id).load()?.filter(|run| !run.subject.working_dir);
    let Some(Run { mut subject, .. }) = earlier else {
        bail!(Problem::refused(
            format!("{} has no run {id} of a commit", project.records.name),
            "`local-ci dash` and `local-ci status --json` show the numbers",
        ));
    };
    // A check may deploy by `LOCAL_CI_REF`, so only a branch's head goes by the branch's name.
    if workdir.resolve_name(Some(&subject.reference))?.is_none_or(|head| head.sha != subject.sha) {
        subject.reference.clone_from(&subject.sha);
    }
    Ok(subject)
}
