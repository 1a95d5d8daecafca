//! The environment and wrapper that the project's own code runs under.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use fs_err as fs;

use crate::config::Repo;
use crate::error::Problem;
use crate::model::{Command, Policy, Run};
use crate::store::{RepoStore, RunFolder, Store, artifacts};
use crate::sys::{Cmd, ProcessRole, Token};
use crate::{github, text};

pub struct Launcher {
    token: Token,
    records: RepoStore,
    shared_cache: PathBuf,
    wrapper: Vec<String>,
    withheld: Vec<&'static str>,
    /// The config's `env`, which a step's own may override.
    declared: BTreeMap<String, String>,
    /// What we tell every step, which nothing may override.
    facts: Vec<(&'static str, String)>,
}

impl Launcher {
    /// `repo` is the run's entry in the config, if that applies.
    pub fn new(store: &Store, run: &Run, repo: Option<&Repo>, token: Token) -> Self {
        let is_passed = |name: &&str| {
            repo.is_some_and(|repo| repo.pass_env.iter().any(|passed| passed == name))
        };
        // The last two are how `git -c` reaches a hook, and so belong to another repository.
        let mut withheld = vec!["LOCAL_CI_PR", "GIT_CONFIG_PARAMETERS", "GIT_CONFIG_COUNT"];
        if run.policy == Policy::Commit {
            withheld.extend(github::TOKEN_VARIABLES);
        }
        withheld.retain(|name| !is_passed(name));
        let mut facts = vec![
            ("LOCAL_CI_REPO", run.repo.clone()),
            ("LOCAL_CI_SHA", run.subject.sha.clone()),
            ("LOCAL_CI_REF", run.subject.reference.clone()),
        ];
        facts.extend(run.subject.pr.map(|number| ("LOCAL_CI_PR", number.to_string())));
        Self {
            token,
            records: store.repo(&run.repo),
            shared_cache: store.shared_cache(),
            wrapper: repo.map(|repo| repo.wrapper.clone()).unwrap_or_default(),
            withheld,
            declared: repo.map(|repo| repo.env.0.clone()).unwrap_or_default(),
            facts,
        }
    }

    /// A step that starts `local-ci check` in the folder being checked would do so for ever.
    pub fn refuse_reentry(&mut self, root: &Path) -> Result<()> {
        const VARIABLE: &str = "LOCAL_CI_CHECKING";
        let (outer, own) = (
            std::env::var(VARIABLE).unwrap_or_default(),
            text::digest([root.as_os_str().as_encoded_bytes()]),
        );
        if outer.contains(&own) {
            bail!(Problem::refused(
                format!("a step has started local-ci on {} again", root.display()),
                "have that script run the tools themselves",
            ));
        }
        self.facts.push((VARIABLE, outer + &own));
        Ok(())
    }

    pub fn token(&self) -> &Token {
        &self.token
    }

    /// What the config adds to every step, as part of a reuse key.
    pub fn fingerprint(&self) -> String {
        serde_json::json!([self.declared, self.wrapper]).to_string()
    }

    /// The program that is started for `command`.
    pub fn program<'a>(&'a self, command: &'a Command) -> &'a str {
        self.wrapper.iter().chain(&command.argv).next().map_or("", String::as_str)
    }

    /// For project code that runs outside any step, such as a listing of tasks.
    pub fn cmd(&self, command: &Command) -> Cmd {
        wrapped(&self.wrapper, command)
            .without_env(&self.withheld)
            .envs(self.declared.iter().chain(&command.env))
            .envs(self.facts.iter().cloned())
            .envs([self.token.variable(ProcessRole::Steps)])
    }

    /// For step `index`, whose caches this makes.
    pub fn step_cmd(
        &self,
        command: &Command,
        label: &str,
        folder: &RunFolder,
        index: usize,
    ) -> Result<Cmd> {
        let (output, cache) = (folder.step_output(index), self.records.step_cache(label));
        for dir in [&cache, &self.shared_cache].into_iter().filter(|dir| !dir.is_dir()) {
            fs::create_dir_all(dir)?;
        }
        Ok(self
            .cmd(command)
            .env("LOCALCI_TASK_ARTIFACTS_FILE", output.join(artifacts::MANIFEST))
            .env("LOCALCI_TASK_OUTPUT_DIR", output)
            .env("LOCALCI_TASK_CACHE_DIR", cache)
            .env("LOCALCI_CACHE_DIR", &self.shared_cache)
            .envs([self.token.variable(ProcessRole::Step(index))]))
    }
}

/// `command` as any step starts, before a run and a config add their parts.
pub fn wrapped(wrapper: &[String], command: &Command) -> Cmd {
    let mut words = wrapper.iter().chain(&command.argv);
    let program = words.next().map_or("", String::as_str);
    // A relative program counts from the step's folder, not from ours.
    let program = if program.contains('/') { command.dir.join(program) } else { program.into() };
    Cmd::new(program)
        .args(words)
        .dir(&command.dir)
        .env("CI", "true")
        .env("PWD", &command.dir)
        .envs(&command.env)
}
