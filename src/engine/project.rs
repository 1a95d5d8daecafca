//! Whose checks are run, and where their records go.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::config::{Config, Repo, RepoName};
use crate::error::Problem;
use crate::exec::Inherited;
use crate::git::{self, Checkout, Git};
use crate::model::{Outcome, Slug, Subject};
use crate::store::{RepoStore, Store};
use crate::sys::parallel;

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

    /// Whether the git checkout at `top` is one of this project: any of its remotes says so.
    pub(super) fn has_checkout_at(&self, top: &Path) -> bool {
        let list = Git::at(top).cmd(["config", "--get-regexp", r"^remote\..*\.url$"]).answer();
        let list = list.ok().flatten().unwrap_or_default();
        let urls =
            list.lines().filter_map(|line| Some(git::absolute_url(top, line.split_once(' ')?.1)));
        let mut names = urls.chain([top.display().to_string()]);
        names.any(|url| {
            self.repo.is_some_and(|repo| is_origin_of(repo, &url))
                || self.records.identity() == Some(identity_of(&url))
        })
    }
}

impl<'a> LocalProject<'a> {
    /// `dir` is absolute, with no links in it. Nothing is written.
    pub fn find(config: &'a Config, store: &Store, dir: &Path) -> Result<Self> {
        let (checkout, origin) = match Checkout::top_above(dir) {
            Some(top) => parallel::both(|| Checkout::around(dir), || Git::at(top).origin_in_full()),
            None => (Ok(None), Ok(None)),
        };
        let (checkout, origin) = (checkout?, origin?);
        let top = checkout.as_ref().map_or(dir, |checkout| &checkout.top).to_owned();

        let slug = origin.as_deref().and_then(Slug::from_remote);
        let identity = identity_of(origin.as_deref().unwrap_or(&top.to_string_lossy()));
        let is_same = |repo: &&Repo| origin.as_ref().is_some_and(|url| is_origin_of(repo, url));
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

    pub(super) fn require_checkout(&self, fix: &str) -> Result<&Checkout, Problem> {
        self.checkout
            .as_ref()
            .ok_or_else(|| Problem::refused("this folder is in no git checkout", fix))
    }

    pub(super) fn working_dir(&self) -> Subject {
        let checkout = self.checkout.as_ref();
        let head = checkout.and_then(|checkout| checkout.head.clone());
        Subject::of_working_dir(head, checkout.and_then(|checkout| checkout.branch.as_deref()))
    }

    /// Makes the project's folder of records its own, before the first write to it.
    pub(super) fn claim_records(&self) -> Result<()> {
        match self.project.repo {
            Some(_) => Ok(()),
            None => self.project.records.claim(&self.identity),
        }
    }
}

/// What tells a project with no config from others, given its origin or else its folder.
fn identity_of(url: &str) -> String {
    Slug::from_remote(url).map_or_else(|| url.to_owned(), |slug| slug.to_string().to_lowercase())
}

fn is_origin_of(repo: &Repo, url: &str) -> bool {
    match (Slug::from_remote(url), &repo.workdir) {
        (Some(slug), _) if slug == repo.slug => true,
        _ if url == repo.remote() => true,
        (None, Some(workdir)) => {
            Git::at(workdir).origin_in_full().is_ok_and(|own| own.as_deref() == Some(url))
        }
        _ => false,
    }
}

/// An outcome for each tool in the repo's `requires` that its steps would not find.
pub fn missing_requirements(repo: &Repo) -> Vec<Outcome> {
    let environment = Inherited::new(Some(repo)).finish();
    let dir = repo.workdir.as_deref().unwrap_or(Path::new("/"));
    (repo.requires.iter())
        .filter(|needed| environment.find_program(needed.tool(), dir).is_none())
        .map(|needed| Outcome::RequirementMissing {
            tool: needed.tool().to_owned(),
            install: needed.install().to_owned(),
        })
        .collect()
}
