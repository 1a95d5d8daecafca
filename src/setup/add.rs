//! `local-ci add`: from a checkout or a slug to a repo that polls will check.

use std::io::IsTerminal;
use std::path::Path;

use anyhow::{Context, Result, bail};
use serde_json::{Map, Value, json};

use super::config_file::ConfigFile;
use super::programs;
use crate::config::{Config, JobPattern, Repo, RepoName};
use crate::engine::{LocalProject, Preview, Project};
use crate::error::Problem;
use crate::git::refs::Refs;
use crate::git::remote::Remote;
use crate::model::{Event, Listener, Slug};
use crate::store::Store;
use crate::store::caches::WorkspaceId;
use crate::workflow::JobForecast;
use crate::workspace::CommitSource;
use crate::{git, text, workflow};

pub struct Add {
    /// A folder in a checkout, a slug or a URL.
    pub source: String,
    pub name: Option<String>,
    pub slug: Option<Slug>,
    pub branches: Vec<String>,
    pub check: Option<String>,
    pub prs: bool,
}

pub struct Added {
    pub config: Config,
    pub name: String,
    /// Whether the repo was in the config already, and has only been updated.
    pub was_there: bool,
    pub branches: Vec<String>,
    /// What a poll would run on the first of them.
    pub preview: Preview,
}

impl Add {
    /// Writes the config last, so that a repo which cannot be cloned is not added.
    pub fn apply(&self, config: &Config, listener: &dyn Listener) -> Result<Added> {
        let store = Store::create(config.state())?;
        let (slug, remote) = self.locate(config, &store)?;
        let name = self.name_for(config, &store, &slug)?;
        let was_there = config.find(&name).is_some();
        let mut keys = self.keys(&name, (!was_there).then_some((&slug, remote.as_deref())));
        let draft_with = |keys: &Map<String, Value>| {
            let mut file = ConfigFile::read(config)?;
            file.set_repo(&name, keys)?;
            file.parse()
        };
        let mut draft = draft_with(&keys)?;
        if keys.contains_key("remote") && needs_an_agent(&draft, draft.repo(&name)?, &store) {
            listener.hear(Event::Progress(
                "origin needs an ssh agent, which cron lacks, so https is used",
            ));
            keys.shift_remove("remote");
            draft = draft_with(&keys)?;
        }

        let repo = draft.repo(&name)?;
        let mut source = CommitSource::of_repo(&draft, repo, store.repo(&name));
        let heads = source.origin().refs().map_err(|error| {
            let fix = "check the name, and that `git ls-remote` works on it; `gh auth login` signs in for https";
            Problem::failed(format!("could not reach {slug}: {error:#}"), fix)
        })?;
        let branches = watched(repo, &heads)?;
        let (first, top) = (branches.first().map(String::as_str), source.path(WorkspaceId::FIRST));
        // A repo that is in the config may be in the middle of a check.
        if let Some(sha) = first.or(heads.default_branch()).and_then(|name| heads.branch(name))
            && !was_there
        {
            listener.hear(Event::Progress(&format!("cloning {slug} into {}", top.display())));
            source.show_progress(std::io::stderr().is_terminal());
            let fetched = source.fetch(sha)?;
            if let Err(error) = source.fill(&fetched, WorkspaceId::FIRST, workflow::FOLDER) {
                listener.hear(Event::Warning(&format!("could not check it out: {error:#}")));
            }
        }
        let preview = Project::configured(&store, repo).preview(&draft, &top)?;

        let folders = programs::folders_for_cron(&programs::of_repo(repo, preview.plan.steps()));
        let config = ConfigFile::edit(config, |file| {
            for folder in folders.iter().filter(|folder| !config.path.contains(folder)) {
                file.list("path")?.extend(folder.to_str().map(Value::from));
            }
            file.set_repo(&name, &keys)
        })?;
        Ok(Added { config, name, was_there, branches, preview })
    }

    /// The repo's slug, and the URL that the user fetches it from.
    fn locate(&self, config: &Config, store: &Store) -> Result<(Slug, Option<String>)> {
        let source = &self.source;
        let url = if Path::new(source).is_dir() {
            let here = LocalProject::find(config, store, &fs_err::canonicalize(source)?)?;
            if let Some(repo) = here.project.repo.filter(|_| self.slug.is_none()) {
                return Ok((
                    repo.slug.clone(),
                    here.origin.as_deref().map(git::without_credentials),
                ));
            }
            here.origin.ok_or_else(|| {
                let cause = format!("{} is no git checkout with an `origin`", here.top.display());
                Problem::refused(cause, "name a checkout, or a slug: `local-ci add OWNER/REPO`")
            })?
        } else if source.contains(':') {
            source.clone()
        } else {
            let slug = source.parse().map_err(|_| {
                Problem::refused(
                    format!("`{source}` is no folder, slug or URL"),
                    "write a checkout's path, or `OWNER/REPO`",
                )
            })?;
            return Ok((slug, None));
        };
        let slug = self.slug.clone().or_else(|| Slug::from_remote(&url)).ok_or_else(|| {
            Problem::refused(
                "origin does not name a repo on GitHub",
                "say where statuses go with --slug OWNER/REPO",
            )
        })?;
        Ok((slug, Some(git::without_credentials(&url))))
    }

    fn name_for(&self, config: &Config, store: &Store, slug: &Slug) -> Result<String> {
        let listed = config.repos.iter().find(|repo| repo.slug == *slug).map(Repo::name);
        let name = match self.name.as_deref().or(listed) {
            Some(name) => {
                RepoName::try_from(name.to_owned())
                    .map_err(|bad| Problem::refused(bad, "pass another --name"))?
                    .0
            }
            None => RepoName::from_words(&slug.repo).0,
        };
        let owner = match config.find(&name) {
            Some(repo) => Some(repo.slug.clone()),
            None => store.repo(&name).identity().and_then(|identity| identity.parse().ok()),
        };
        match owner.filter(|owner| owner != slug) {
            Some(owner) => bail!(Problem::refused(
                format!("the name `{name}` is taken by {owner}"),
                "choose another with --name"
            )),
            None => Ok(name),
        }
    }

    /// Only what was asked for, so that adding a repo again keeps its other settings.
    fn keys(&self, name: &str, new: Option<(&Slug, Option<&str>)>) -> Map<String, Value> {
        let keys = [
            ("name", json!(name)),
            ("slug", json!(new.map(|(slug, _)| slug))),
            ("remote", json!(new.and_then(|(_, remote)| remote))),
            ("branches", json!(Some(&self.branches).filter(|branches| !branches.is_empty()))),
            ("check", json!(self.check)),
            ("prs", json!(self.prs.then_some(true))),
        ];
        keys.into_iter()
            .filter(|(_, value)| !value.is_null())
            .map(|(key, value)| (key.to_owned(), value))
            .collect()
    }
}

/// Whether the repo's remote works only with this shell's ssh agent, while https works without.
fn needs_an_agent(config: &Config, repo: &Repo, store: &Store) -> bool {
    let remote = CommitSource::of_repo(config, repo, store.repo(repo.name())).origin().clone();
    let answers = |url: &str| {
        let git = remote.git.clone().env("SSH_AUTH_SOCK", "");
        Remote { git, url: url.to_owned(), ..remote.clone() }.branches().is_ok()
    };
    std::env::var_os("SSH_AUTH_SOCK").is_some()
        && !answers(&remote.url)
        && answers(&repo.slug.https_remote())
}

fn watched(repo: &Repo, heads: &Refs) -> Result<Vec<String>> {
    let (branches, mut faults) = repo.watched(heads.default_branch(), &heads.branch_names());
    match faults.pop() {
        Some(fault) => Err(fault).context(format!("{} was not added", repo.slug)),
        None => Ok(branches.into_iter().map(String::from).collect()),
    }
}

impl Added {
    /// The entries of `workflows.skip` that would accept the jobs which cannot run here.
    pub fn unsupported(&self) -> Vec<&str> {
        let mut all: Vec<&str> = self.preview.jobs.iter().filter_map(JobForecast::skip).collect();
        all.dedup();
        all
    }

    /// Writes them to the config, with all else that the choice of jobs has, since the config's wins.
    pub fn skip_unsupported(&self) -> Result<()> {
        let mut choice = self.preview.choice.clone();
        choice.skip.extend(self.unsupported().into_iter().map(JobPattern::new));
        let keys = Map::from_iter([("workflows".to_owned(), json!(choice))]);
        ConfigFile::edit(&self.config, |file| file.set_repo(&self.name, &keys)).map(drop)
    }

    pub fn headline(&self) -> String {
        let verb = if self.was_there { "updated" } else { "added" };
        let branches = if self.branches.is_empty() {
            "no branch yet".to_owned()
        } else {
            text::some_of(&self.branches)
        };
        format!("{verb} {} in {}; it watches {branches}", self.name, self.config.file.display())
    }
}
