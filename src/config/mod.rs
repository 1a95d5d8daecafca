//! `config.json`: where it is, what it may hold, and what the values mean.

mod branches;
mod deploy;
pub mod json;
mod repo;
mod repo_name;
mod secret;
mod text_or;
pub mod values;
mod workflows;

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, bail};
use schemars::JsonSchema;
use serde::Deserialize;

use self::values::{Size, Span, Text, WebUrl};
use crate::error::Problem;
use crate::model::Destination;
use crate::sys::paths;
use crate::text;

pub use branches::Branches;
pub use deploy::Deploy;
pub use repo::{PrCheck, Repo, Requirement};
pub use repo_name::RepoName;
pub use secret::Secret;
pub use workflows::{JobChoice, JobPattern, WorkflowSetting};

const MOST_SLOTS: usize = 256;

/// The settings of local-ci on one machine.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(title = "local-ci config")]
pub struct Config {
    /// The JSON Schema that an editor should check this file against.
    #[serde(rename = "$schema")]
    schema: Option<String>,
    /// The status context. Default: `local-ci`.
    pub context: Text,
    /// Where records live. Default: `~/.local/state/local-ci`.
    state: Option<PathBuf>,
    /// Folders put before PATH for git, gh and checks.
    pub path: Vec<PathBuf>,
    /// How many commits the machine checks at once. Default: 1.
    #[schemars(range(min = 1, max = MOST_SLOTS))]
    pub slots: usize,
    /// The deadline for each gh call and each listing of heads. Default: `30s`.
    network_timeout: Span,
    /// Limits on logs and artifacts. Verdicts are kept for ever.
    pub keep: Keep,
    /// Publish the web report, and link each status to it.
    pub site: Option<Site>,
    /// A command for `sh -c`, run when a named branch breaks or recovers, a deploy fails, or a problem
    /// lasts.
    pub notify: Option<Text>,
    /// The repositories to watch.
    pub repos: Vec<Repo>,
    /// Where this config was read from, or would be.
    #[serde(skip)]
    pub file: PathBuf,
    /// What the file held.
    #[serde(skip)]
    source: String,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Keep {
    /// The most that all logs and artifacts may take; 0 is no limit. Default: `10GiB`.
    pub size: Size,
    /// The longest that they are kept; 0, the default, is no limit.
    pub age: Span,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Site {
    /// The folder that your web server serves.
    pub dir: PathBuf,
    /// The address at which it does.
    pub url: WebUrl,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            schema: None,
            context: Text(Self::DEFAULT_CONTEXT.to_owned()),
            state: None,
            path: Vec::new(),
            slots: 1,
            network_timeout: Span(Duration::from_secs(30)),
            keep: Keep::default(),
            site: None,
            notify: None,
            repos: Vec::new(),
            file: PathBuf::new(),
            source: String::new(),
        }
    }
}

impl Default for Keep {
    fn default() -> Self {
        Self { size: Size(10 << 30), age: Span(Duration::ZERO) }
    }
}

impl Config {
    pub const DEFAULT_CONTEXT: &str = "local-ci";

    pub fn location() -> Result<PathBuf> {
        match std::env::var_os("LOCAL_CI_CONFIG").filter(|path| !path.is_empty()) {
            Some(path) => paths::resolve(Path::new(&path), &std::env::current_dir()?),
            None => Ok(paths::xdg("XDG_CONFIG_HOME", ".config")?.join("local-ci/config.json")),
        }
    }

    /// The user's config, or the defaults if they have none.
    pub fn load() -> Result<Self> {
        let file = Self::location()?;
        Self::parse(&Self::source_in(&file)?, file)
    }

    /// Whether loading it now would give something else.
    pub fn has_changed(&self) -> bool {
        !Self::source_in(&self.file).is_ok_and(|source| source == self.source)
    }

    /// Tells this config from any other, and from itself once it is edited.
    pub fn digest(&self) -> String {
        text::digest([self.file.as_os_str().as_encoded_bytes(), self.source.as_bytes()])
    }

    /// Reads `source` as the content of `file`.
    pub fn parse(source: &str, file: PathBuf) -> Result<Self> {
        let mut config: Self = json::parse(source, &file.to_string_lossy())?;
        (config.file, config.source) = (file, source.to_owned());
        config.validate()?;
        config.resolve_paths()?;
        Ok(config)
    }

    pub fn state(&self) -> &Path {
        self.state.as_deref().expect("loading fills in the default")
    }

    pub fn network_timeout(&self) -> Duration {
        self.network_timeout.0
    }

    pub fn context_of<'a>(&'a self, repo: &'a Repo) -> &'a str {
        &repo.context.as_ref().unwrap_or(&self.context).0
    }

    /// Only the configured repos are published: a `run` in some other checkout is private.
    pub fn site_of(&self, repo: &str) -> Option<&Site> {
        self.site.as_ref().filter(|_| self.find(repo).is_some())
    }

    /// For the commands that have nothing to do without a config.
    pub fn require_file(&self) -> Result<()> {
        if !self.file.exists() {
            bail!(Problem::refused(
                format!("there is no config at {}", self.file.display()),
                "make one with `local-ci add OWNER/REPO`, or write it yourself: \
                 {\"repos\": [{\"name\": \"app\", \"slug\": \"owner/app\", \"check\": \"make check\"}]}",
            ));
        }
        Ok(())
    }

    pub fn find(&self, name: &str) -> Option<&Repo> {
        self.repos.iter().find(|repo| repo.name() == name)
    }

    /// Like [`Config::find`], for a name that the user typed.
    pub fn repo(&self, name: &str) -> Result<&Repo> {
        let Some(repo) = self.find(name) else {
            self.require_file()?;
            bail!(unknown_repo(name, self.repos.iter().map(Repo::name)));
        };
        Ok(repo)
    }

    fn source_in(file: &Path) -> Result<String> {
        Ok(json::read(file, &file.to_string_lossy())?.unwrap_or_else(|| "{}".to_owned()))
    }

    fn validate(&self) -> Result<(), Problem> {
        let bad = |key: &str, fault: &str, fix: &str| {
            Err(Problem::refused(format!("{}: {key}: {fault}", self.file.display()), fix))
        };
        if self.network_timeout.limit().is_none() {
            return bad("network_timeout", "every network call needs a deadline", "try \"30s\"");
        }
        if !(1..=MOST_SLOTS).contains(&self.slots) {
            let fault = format!("a machine cannot check {} commits at once", self.slots);
            return bad("slots", &fault, &format!("give a number from 1 to {MOST_SLOTS}"));
        }
        let (mut names, mut statuses) = (HashSet::new(), HashMap::new());
        for (index, repo) in self.repos.iter().enumerate() {
            // Some disks ignore case, and each name is a folder.
            if !names.insert(repo.name().to_lowercase()) {
                let fault = format!("`{}` is used twice", repo.name());
                return bad(&format!("repos[{index}].name"), &fault, "give each repo its own name");
            }
            if let Some((name, fault, fix)) = repo.unfit_secret() {
                return bad(&format!("repos[{index}].secrets.{name}"), fault, fix);
            }
            let (slug, context) = (&repo.slug, self.context_of(repo));
            let of_deploys = repo.deploy.as_ref().map(|_| Destination::deploy_context(context));
            for context in [context].into_iter().chain(of_deploys.as_deref()) {
                // GitHub ignores case in both.
                let status = [&slug.host, &slug.path(), context].map(str::to_lowercase);
                if let Some(first) = statuses.insert(status, repo.name()) {
                    let fault = format!(
                        "`{first}` and `{}` both post `{context}` to {slug}, so one's green would cover the other's red",
                        repo.name()
                    );
                    let fix = "give one of them its own `context`";
                    return bad(&format!("repos[{index}]"), &fault, fix);
                }
            }
        }
        Ok(())
    }

    /// Relative paths count from the config's folder, since cron and a shell start in different ones.
    fn resolve_paths(&mut self) -> Result<()> {
        if self.state.is_none() {
            self.state = Some(paths::xdg("XDG_STATE_HOME", ".local/state")?.join("local-ci"));
        }
        let base = self.file.parent().unwrap_or(Path::new("/"));
        let workdirs = self.repos.iter_mut().filter_map(|repo| repo.workdir.as_mut());
        let site = self.site.iter_mut().map(|site| &mut site.dir);
        for path in self.state.iter_mut().chain(&mut self.path).chain(site).chain(workdirs) {
            *path = paths::resolve(path, base)?;
        }
        for secret in self.repos.iter_mut().flat_map(|repo| repo.secrets.values_mut()) {
            secret.file = paths::resolve(&secret.file, base)?;
        }
        for remote in self.repos.iter_mut().filter_map(|repo| repo.remote.as_mut()) {
            if !remote.0.contains(':') {
                remote.0 = paths::resolve(Path::new(&remote.0), base)?.display().to_string();
            }
        }
        Ok(())
    }
}

pub fn unknown_repo<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Problem {
    let known: Vec<&str> = known.into_iter().collect();
    let fix = match text::nearest(name, known.iter().copied()) {
        Some(meant) => format!("did you mean `{meant}`?"),
        None if known.is_empty() => "add one with `local-ci add OWNER/REPO`".to_owned(),
        None => format!("the repos are {}", text::some_of(&known)),
    };
    Problem::refused(format!("there is no repo named `{name}`"), fix)
}
