//! One entry of `repos`.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;

use super::text_or::TextOr;
use super::values::{Env, PathGlobs, Span, Text};
use super::{Branches, Deploy, RepoName, Secret, WorkflowSetting};
use crate::error::Problem;
use crate::model::{Base, Sha, Slug, Subject, Trigger};
use crate::text;

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Repo {
    /// What commands call the repo, and the name of its folder of records.
    pub name: RepoName,
    /// `owner/repo`, or `host/owner/repo` on GitHub Enterprise.
    #[schemars(with = "String")]
    pub slug: Slug,
    /// A checkout or worktree that nothing else edits. It keeps its ignored files. Default: a clean
    /// workspace of local-ci's own.
    pub workdir: Option<PathBuf>,
    /// The URL to fetch from. Default: the workdir's `origin`, else the slug's https address.
    pub remote: Option<Text>,
    /// Names or globs of the branches to watch. Default: origin's default branch.
    #[schemars(with = "Option<Vec<String>>")]
    pub branches: Option<Branches>,
    /// The command to run with `sh -c`. Default: the commit's own steps.
    check: Option<Text>,
    /// Whether the GitHub Actions workflows decide, and which of their jobs run. Default: as the
    /// commit's `.local-ci.json` says; else they do, unless that file has checks of its own.
    pub workflows: Option<WorkflowSetting>,
    /// Let a workflow's `sudo` and `apt-get` be the real ones.
    #[serde(default)]
    pub sudo: bool,
    /// The limit for the whole check; 0 is none. Default: `1h`.
    timeout: Option<Span>,
    /// Tools that must be there before anything runs.
    #[serde(default)]
    pub requires: Vec<Requirement>,
    /// Globs of ignored paths that a workspace keeps from run to run. Default: those in the
    /// commit's `.local-ci.json`.
    #[schemars(with = "Option<Vec<String>>")]
    pub cache: Option<PathGlobs>,
    /// Globs of tracked files that a check may change. Default: those in the commit's
    /// `.local-ci.json`.
    #[schemars(with = "Option<Vec<String>>")]
    pub allow_edits: Option<PathGlobs>,
    /// Variables to set for every step.
    #[serde(default)]
    pub env: Env,
    /// Withheld variables, such as `GH_TOKEN`, to let through.
    #[serde(default)]
    pub pass_env: Vec<String>,
    /// Variables whose values are in files, and are masked in logs.
    #[serde(default)]
    pub secrets: BTreeMap<String, TextOr<Secret>>,
    /// A command to run once for each green head of origin's default branch, or of other branches.
    pub deploy: Option<TextOr<Deploy>>,
    /// The status context for this repo.
    pub context: Option<Text>,
    /// Poll pull requests even without `--prs`.
    #[serde(default)]
    pub prs: bool,
    /// What is checked of a pull request. Default: `merge`.
    #[serde(default)]
    pub pr_check: PrCheck,
    /// Bots to allow; on a public repo, the only logins whose pull requests are checked.
    #[serde(default)]
    pub pr_authors: Vec<String>,
    /// How many steps, or jobs of workflows, may run at once. Default: 1.
    pub jobs: Option<NonZeroUsize>,
    /// Skip work that already passed on the same files. Leave it off if `check` itself deploys.
    #[serde(default)]
    pub reuse: bool,
    /// Post one more status for each step, or each job of a workflow.
    #[serde(default)]
    pub step_statuses: bool,
    /// A command to put before every step: a sandbox, or a cluster's launcher.
    #[serde(default)]
    pub wrapper: Vec<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum PrCheck {
    /// Its head, merged into its base.
    #[default]
    Merge,
    /// The same, and again when the base of a green one has moved and nothing else waits.
    Follow,
    /// Its head alone.
    Head,
}

impl Repo {
    pub const DEFAULT_TIMEOUT: Duration = Duration::from_hours(1);

    pub fn name(&self) -> &str {
        &self.name.0
    }

    pub fn check(&self) -> Option<&str> {
        self.check.as_ref().map(|check| check.0.as_str())
    }

    pub fn timeout(&self) -> Option<Duration> {
        self.timeout.map_or(Some(Self::DEFAULT_TIMEOUT), Span::limit)
    }

    /// A digest of all that decides which jobs of its workflows can run.
    pub fn workflow_settings(&self) -> String {
        let secrets: Vec<&String> = self.secrets.keys().collect();
        text::digest([serde_json::json!([self.workflows, self.sudo, secrets]).to_string()])
    }

    /// The branch that commands take when none is named; `None` is origin's default.
    pub fn first_branch(&self) -> Option<&str> {
        self.branches.as_ref()?.names().next()
    }

    /// Whether what is watched, and as what, depends on which branch is origin's default.
    pub fn needs_default_branch(&self) -> bool {
        self.branches.as_ref().is_none_or(|all| all.names().count() < all.patterns().count())
            || self.deploy.as_ref().is_some_and(|deploy| deploy.branches.is_none())
    }

    /// Whether `subject` is the head of a named branch that polls look at.
    pub fn polls_as_named(&self, subject: &Subject) -> bool {
        subject.trigger() == Some(Trigger::NamedBranch)
            && self.branches.as_ref().is_none_or(|all| all.rank(&subject.reference).is_some())
    }

    /// Why the head of `branch` is checked.
    pub fn trigger_of(&self, branch: &str, default: Option<&str>) -> Trigger {
        let mut named = self.branches.iter().flat_map(Branches::names).chain(default);
        // A deploy must not go by a verdict that the commit earned as something else.
        let is_named = named.any(|name| name == branch) || self.deploys(branch, default);
        if is_named { Trigger::NamedBranch } else { Trigger::TopicBranch }
    }

    pub fn deploys(&self, branch: &str, default: Option<&str>) -> bool {
        self.deploy.as_ref().is_some_and(|deploy| deploy.covers(branch, default))
    }

    /// The name of a secret that cannot be a variable, with the fault and its fix.
    pub(super) fn unfit_secret(&self) -> Option<(&str, &'static str, &'static str)> {
        self.secrets.keys().find_map(|name| {
            let is_word = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
            if !is_word || name.chars().next().is_none_or(|first| first.is_ascii_digit()) {
                Some((
                    &**name,
                    "it cannot be a variable",
                    "use letters, digits and `_`, as in API_TOKEN",
                ))
            } else if self.env.0.contains_key(name) || self.pass_env.contains(name) {
                Some((
                    name,
                    "it is in `env` or `pass_env` too, which every run gets",
                    "take it out there",
                ))
            } else {
                None
            }
        })
    }

    /// What is checked of a pull request that is to be merged into the branch `base`.
    pub fn pull_request(
        &self,
        number: u64,
        head: Sha,
        branch: &str,
        base: Option<String>,
    ) -> Subject {
        let mut subject = Subject::of_ref(head, branch, Trigger::PullRequest(number));
        let base = base.filter(|_| self.pr_check != PrCheck::Head);
        subject.base = base.map(|branch| Base { branch, sha: None });
        subject
    }

    /// Which of origin's branches are watched, in the config's order, and what is amiss.
    pub fn watched<'a>(
        &self,
        default: Option<&'a str>,
        all: &[&'a str],
    ) -> (Vec<&'a str>, Vec<Problem>) {
        let (watched, mut faults) = self.in_branches(default, all);
        let spelled_out = self.deploy.iter().flat_map(|it| &it.branches).flat_map(Branches::names);
        let mut deployed: BTreeSet<&str> = spelled_out.collect();
        deployed.extend(all.iter().filter(|name| self.deploys(name, default)));
        faults.extend(deployed.into_iter().filter(|name| !watched.contains(name)).map(|name| {
            let cause = format!("`{name}` is to be deployed, but is no watched branch of origin");
            Problem::refused(cause, "add it to `branches`, or change `deploy.branches`")
        }));
        (watched, faults)
    }

    fn in_branches<'a>(
        &self,
        default: Option<&'a str>,
        all: &[&'a str],
    ) -> (Vec<&'a str>, Vec<Problem>) {
        let Some(branches) = &self.branches else {
            let fault =
                || Problem::refused("origin has no default branch", "push one, or set `branches`");
            return (
                default.into_iter().collect(),
                default.is_none().then(fault).into_iter().collect(),
            );
        };
        let names = || all.iter().copied();
        let mut ranked: Vec<(usize, &str)> =
            names().filter_map(|name| Some((branches.rank(name)?, name))).collect();
        ranked.sort_unstable();
        let watched: Vec<&str> = ranked.into_iter().map(|(_, name)| name).collect();
        let fault = |missing: &str| {
            let fix = match text::nearest(missing, names()) {
                Some(meant) => format!("did you mean `{meant}`?"),
                None => "push it, or change `branches` in the config".to_owned(),
            };
            Problem::refused(format!("origin has no branch `{missing}`"), fix)
        };
        let faults = branches.names().filter(|name| !watched.contains(name)).map(fault).collect();
        (watched, faults)
    }

    /// What to hand to git as the remote.
    pub fn remote(&self) -> String {
        match (&self.remote, &self.workdir) {
            (Some(url), _) => url.0.clone(),
            (None, Some(_)) => "origin".to_owned(),
            (None, None) => self.slug.https_remote(),
        }
    }
}

/// A tool's name, or its name and how to install it.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(untagged, deny_unknown_fields)]
#[serde(
    expecting = "it names no tool; write \"cargo\" or {\"tool\": \"cargo\", \"install\": \"how\"}"
)]
pub enum Requirement {
    Named(Text),
    Explained { tool: Text, install: Option<Text> },
}

impl Requirement {
    pub fn tool(&self) -> &str {
        let (Self::Named(tool) | Self::Explained { tool, .. }) = self;
        &tool.0
    }

    pub fn install(&self) -> &str {
        match self {
            Self::Explained { install: Some(how), .. } => &how.0,
            _ => "install it, or add its folder to `path` in the config",
        }
    }
}
