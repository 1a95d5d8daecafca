//! Whose checks are run, and where their records go.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;

use super::checkout::Workdir;
use crate::config::{Config, Repo, RepoName};
use crate::exec::Limits;
use crate::exec::schedule::Overlap;
use crate::git::{Checkout, Git};
use crate::model::{Outcome, Slug, Step};
use crate::plan;
use crate::store::{RepoStore, Store};
use crate::sys::parallel;

pub(super) const FOR_VERDICT: plan::Options = plan::Options {
    for_verdict: true,
    no_fix: true,
    no_build: false,
    fresh_deps: false,
    with_behat: false,
    with_shellcheck: false,
};

pub struct Project<'a> {
    pub records: RepoStore,
    /// Its entry in the config, if it has one.
    pub repo: Option<&'a Repo>,
    /// Where its statuses would go.
    pub slug: Option<Slug>,
}

/// The project that a folder of the user's belongs to.
pub struct LocalProject<'a> {
    pub project: Project<'a>,
    pub checkout: Option<Checkout>,
    /// The checkout's top, or the folder itself outside git.
    pub top: PathBuf,
    /// The URL of `origin`, with a local path made absolute.
    pub origin: Option<String>,
    identity: String,
}

impl<'a> Project<'a> {
    pub fn configured(store: &Store, repo: &'a Repo) -> Self {
        Self { records: store.repo(repo.name()), repo: Some(repo), slug: Some(repo.slug.clone()) }
    }

    pub(super) fn check(&self) -> Option<&'a str> {
        self.repo?.check()
    }

    pub(super) fn timeout(&self) -> Option<Duration> {
        self.repo.map_or(Some(Repo::DEFAULT_TIMEOUT), Repo::timeout)
    }

    /// The limits of a run that ends in a verdict.
    pub fn limits(&self) -> Limits {
        let overlap = self.repo.and_then(|repo| repo.jobs).map_or(Overlap::NONE, Overlap::Jobs);
        Limits { overlap, timeout: self.timeout(), step_timeout: None, fail_fast: false }
    }

    /// The steps for the files that the workdir holds now, found without running any of them.
    pub fn preview(&self, workdir: &Workdir) -> Result<Vec<Step>> {
        match workdir.path().canonicalize() {
            Ok(root) => self.plan(&root, FOR_VERDICT, None),
            Err(_) => Ok(self
                .check()
                .map(|check| plan::single_command(check, workdir.path()))
                .unwrap_or_default()),
        }
    }

    /// The config's `check`, or else the steps of the files in `root`.
    pub(super) fn plan(
        &self,
        root: &Path,
        options: plan::Options,
        launch: Option<plan::Launch<'_>>,
    ) -> Result<Vec<Step>> {
        match self.check() {
            Some(check) => {
                let mut steps = plan::single_command(check, root);
                // A PATH that the config spells out is meant as it stands.
                if options.for_verdict
                    && self.repo.is_none_or(|repo| !repo.env.0.contains_key("PATH"))
                {
                    plan::shut_out_foreign(&mut steps, root);
                }
                Ok(steps)
            }
            None => plan::discover(&plan::Request { root, dirs: &[], options, launch }),
        }
    }
}

impl<'a> LocalProject<'a> {
    /// `dir` is absolute, with no links in it. Nothing is written.
    pub fn find(config: &'a Config, store: &Store, dir: &Path) -> Result<Self> {
        let (checkout, origin) = match Checkout::top_above(dir) {
            Some(top) => parallel::both(|| Checkout::around(dir), || origin_of(top)),
            None => (Ok(None), Ok(None)),
        };
        let (checkout, origin) = (checkout?, origin?);
        let top = checkout.as_ref().map_or(dir, |checkout| &checkout.top).to_owned();

        let slug = origin.as_deref().and_then(Slug::from_remote);
        let identity = match (&slug, &origin) {
            (Some(slug), _) => slug.to_string().to_lowercase(),
            (None, Some(origin)) => origin.clone(),
            (None, None) => top.display().to_string(),
        };
        let is_same = |repo: &&Repo| match (&slug, &origin, &repo.workdir) {
            (Some(slug), ..) if *slug == repo.slug => true,
            (_, Some(origin), _) if *origin == repo.remote() => true,
            (None, Some(_), Some(workdir)) => origin_of(workdir).is_ok_and(|url| url == origin),
            _ => false,
        };
        let project = if let Some(repo) = config.repos.iter().find(is_same) {
            Project::configured(store, repo)
        } else {
            let folder = top.file_name().unwrap_or_default().to_string_lossy();
            let name = RepoName::from_words(slug.as_ref().map_or(&folder, |slug| &slug.repo)).0;
            let is_reserved =
                config.repos.iter().any(|repo| repo.name().eq_ignore_ascii_case(&name));
            Project { records: store.repo_for(&name, &identity, is_reserved), repo: None, slug }
        };
        Ok(Self { project, checkout, top, origin, identity })
    }

    /// Makes the project's folder of records its own, before the first write to it.
    pub(super) fn claim_records(&self) -> Result<()> {
        match self.project.repo {
            Some(_) => Ok(()),
            None => self.project.records.claim(&self.identity),
        }
    }
}

fn origin_of(top: &Path) -> Result<Option<String>> {
    let absolute = |url: String| match top.join(&url).canonicalize() {
        Ok(path) => path.display().to_string(),
        Err(_) => url,
    };
    Ok(Git::at(top).origin()?.map(absolute))
}

/// An outcome for each tool in the repo's `requires` that its steps would not find.
pub fn missing_requirements(repo: &Repo) -> Vec<Outcome> {
    let path = repo.env.0.get("PATH").map(Into::into).or_else(|| std::env::var_os("PATH"));
    let dir = repo.workdir.as_deref().unwrap_or(Path::new("/"));
    (repo.requires.iter())
        .filter(|needed| which::which_in(needed.tool(), path.as_ref(), dir).is_err())
        .map(|needed| Outcome::RequirementMissing {
            tool: needed.tool().to_owned(),
            install: needed.install().to_owned(),
        })
        .collect()
}
