//! From a name that a user types to a commit of origin's.

use anyhow::{Result, bail};

use super::{CommitSource, Storage};
use crate::config::Repo;
use crate::error::Problem;
use crate::git::Commit;
use crate::git::refs::Refs;
use crate::github::GitHub;
use crate::model::{Sha, Subject, Trigger};
use crate::store::rate_limit::Quota;
use crate::workspace::workdir::Workdir;

impl CommitSource {
    /// What `name` stands for on origin: a branch, else a tag, else a pull request or a commit.
    pub fn resolve(&mut self, repo: &Repo, name: Option<&str>) -> Result<Subject> {
        if let Some(subject) = self.resolve_ref(repo, name)? {
            return Ok(subject);
        }
        let name = name.unwrap_or_default();
        let commit = Sha::may_start_with(name).then(|| self.find_commit(name)).transpose()?;
        Ok(Subject::of_sha(&commit.flatten().ok_or_else(|| unknown_name(name))?.sha))
    }

    /// The head of origin's branch, tag or pull request; with no name, of its default branch.
    pub fn resolve_ref(&mut self, repo: &Repo, name: Option<&str>) -> Result<Option<Subject>> {
        self.workdir().map(Workdir::verify).transpose()?;
        let refs = self.list(true)?;
        let refs = self.listed.insert(refs);
        let Some(name) = name.or(refs.default_branch()) else {
            bail!(Problem::refused("origin has no default branch", "name a branch"));
        };
        let (sha, trigger) = match refs.branch(name) {
            _ if name.parse::<Sha>().is_ok() => return Ok(None),
            None => (refs.tag_or_full_ref(name), Trigger::ByHand),
            head => (head, repo.trigger_of(name, refs.default_branch())),
        };
        match (sha, Subject::pull_request_named(name)) {
            (None, Some(number)) => self.pull_request(repo, number).map(Some),
            _ => Ok(sha.map(|sha| Subject::of_ref(sha.clone(), name, trigger))),
        }
    }

    fn pull_request(&self, repo: &Repo, number: u64) -> Result<Subject> {
        let slug = &repo.slug;
        let list = || GitHub::new(self.origin.timeout).pull_requests(slug);
        let open = self.store.rate_limit(&slug.host, Quota::GraphQl).allow(list)?;
        let Some(pull) = open.into_iter().find(|pull| pull.number == number) else {
            let cause = format!("{slug} has no open pull request #{number}");
            bail!(Problem::refused(cause, "name a branch or a sha instead"));
        };
        if pull.is_cross_repository {
            bail!(Problem::refused(
                format!("#{number} is from a fork, whose code would run here with your rights"),
                format!("once you have read it, name its commit: {}", pull.head_ref_oid),
            ));
        }
        let head = pull.head_ref_oid.parse()?;
        Ok(repo.pull_request(number, head, &pull.head_ref_name, pull.base_ref_name))
    }

    fn find_commit(&self, prefix: &str) -> Result<Option<Commit>> {
        let (_in_use, _turn) = (self.start_using()?, self.take_turn()?);
        let bring = |shas: Vec<&Sha>| match &self.storage {
            Storage::Mirror(mirror) => mirror.bring_from_origin(shas),
            Storage::Workdir(workdir) => workdir.origin.fetch(shas, &[]).run(),
        };
        bring(self.listed.iter().flat_map(Refs::branches).map(|(_, sha)| sha).collect())?;
        if let Ok(whole) = prefix.parse() {
            // It may be on no branch. If origin lacks it, the look below says so.
            let _ = bring(vec![&whole]);
        }
        // A local branch may be named like a sha.
        Ok(self.git().commit(prefix)?.filter(|commit| commit.sha.is_abbreviated_by(prefix)))
    }
}

pub fn unknown_name(name: &str) -> Problem {
    let cause = format!("origin has no branch, tag or commit named `{name}`");
    Problem::refused(cause, "check its spelling, and that it is pushed")
}
