//! The environment and wrapper that the project's own code runs under.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, bail};
use fs_err as fs;

use crate::error::Problem;
use crate::model::{Command, Run, Sha, StepId};
use crate::store::caches::WorkspaceId;
use crate::store::{RepoStore, RunFolder, Store, artifacts};
use crate::sys::{Cmd, Environment, ProcessRole, Token};
use crate::text;

/// Starts the project's code outside any run, as to list its tasks.
pub struct Shell {
    pub environment: Arc<Environment>,
    pub wrapper: Vec<String>,
}

/// Starts the project's code as part of one run.
pub struct Launcher {
    pub shell: Shell,
    pub token: Token,
    /// What we tell every step, which nothing may override.
    pub facts: Vec<(&'static str, String)>,
    records: RepoStore,
    workspace: WorkspaceId,
    shared_cache: PathBuf,
}

impl Shell {
    /// The program that is started for `command`.
    pub fn program<'a>(&'a self, command: &'a Command) -> &'a str {
        self.wrapper.iter().chain(&command.argv).next().map_or("", String::as_str)
    }

    pub fn cmd(&self, command: &Command) -> Cmd {
        let program = self.program(command);
        // A relative program counts from the step's folder, not from ours.
        let program =
            if program.contains('/') { command.dir.join(program) } else { program.into() };
        let search_paths = command.searched_first.iter().map(|(name, first)| {
            let all = first.iter().map(|dir| dir.as_os_str()).chain(self.environment.get(name));
            (name, all.collect::<Vec<_>>().join(":".as_ref()))
        });
        Cmd::new(program)
            .args(self.wrapper.iter().chain(&command.argv).skip(1))
            .dir(&command.dir)
            .within(Arc::clone(&self.environment))
            .env("PWD", &command.dir)
            .envs(search_paths)
            .envs(&command.env)
    }
}

impl Launcher {
    pub fn new(store: &Store, run: &Run, shell: Shell, token: Token) -> Self {
        let Run { repo, subject, .. } = run;
        let sha = subject.sha().map_or("", Sha::as_str);
        // A working directory is not the branch, and a step may act on the branch's name.
        let reference = if subject.commit().is_some() { &subject.reference } else { sha };
        let mut facts = vec![
            ("LOCAL_CI_REPO", repo.clone()),
            ("LOCAL_CI_SHA", sha.to_owned()),
            ("LOCAL_CI_REF", reference.to_owned()),
        ];
        facts.extend(subject.pull_request().map(|number| ("LOCAL_CI_PR", number.to_string())));
        facts.extend(subject.base_sha().map(|sha| ("LOCAL_CI_BASE_SHA", sha.to_string())));
        let workspace = WorkspaceId::of(run);
        let shared_cache = store.shared_cache(workspace.lane).path().to_owned();
        Self { shell, token, facts, records: store.repo(repo), workspace, shared_cache }
    }

    /// For a workflow's job, which has variables, a workspace and processes of its own.
    pub fn for_job(&self, number: u16, environment: Environment, workspace: WorkspaceId) -> Self {
        Self {
            shell: Shell { environment: environment.into(), wrapper: self.shell.wrapper.clone() },
            token: self.token.for_job(number),
            facts: self.facts.clone(),
            records: self.records.clone(),
            workspace,
            shared_cache: self.shared_cache.clone(),
        }
    }

    /// For project code that runs outside any step, such as a listing of tasks.
    pub fn cmd(&self, command: &Command) -> Cmd {
        self.shell
            .cmd(command)
            .envs(self.facts.iter().cloned())
            .marked(&self.token, ProcessRole::Steps)
    }

    /// For the step `id`, whose cache this makes.
    pub fn step_cmd(
        &self,
        command: &Command,
        label: &str,
        folder: &RunFolder,
        id: StepId,
    ) -> Result<Cmd> {
        let (output, cache) =
            (folder.step_output(id), self.records.step_cache(self.workspace, label));
        for dir in [&cache, &self.shared_cache].into_iter().filter(|dir| !dir.is_dir()) {
            fs::create_dir_all(dir)?;
        }
        Ok(self
            .cmd(command)
            .env("LOCALCI_TASK_ARTIFACTS_FILE", output.join(artifacts::MANIFEST))
            .env("LOCALCI_TASK_OUTPUT_DIR", output)
            .env("LOCALCI_TASK_CACHE_DIR", cache)
            .env("LOCALCI_CACHE_DIR", &self.shared_cache)
            .marked(&self.token, ProcessRole::Step(id)))
    }
}

/// A step that starts `local-ci check` in the folder being checked would do so for ever. This gives
/// the variable that tells such a step's local-ci so, and refuses if we are that one.
pub fn reentry_guard(root: &Path) -> Result<(&'static str, String)> {
    const VARIABLE: &str = "LOCAL_CI_CHECKING";
    let outer = std::env::var(VARIABLE).unwrap_or_default();
    let own = text::digest([root.as_os_str().as_encoded_bytes()]);
    if outer.contains(&own) {
        bail!(Problem::refused(
            format!("a step has started local-ci on {} again", root.display()),
            "have that script run the tools themselves",
        ));
    }
    Ok((VARIABLE, outer + &own))
}
