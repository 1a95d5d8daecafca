//! What a plan is asked for.

use std::path::{Path, PathBuf};

use crate::model::Command;
use crate::sys::{Cmd, Environment};

/// Which of a project's possible steps are wanted.
#[derive(Debug, Clone, Copy, Default)]
pub struct Options {
    /// The plan is for a verdict, which a slip in the set-up must not turn green.
    pub for_verdict: bool,
    /// Workflows take the place of detection, unless there are mise tasks.
    pub has_workflows: bool,
    pub no_fix: bool,
    pub no_build: bool,
    /// Nothing that was installed or tested earlier is trusted.
    pub fresh_deps: bool,
    pub with_behat: bool,
    pub with_shellcheck: bool,
}

impl Options {
    /// What is installed in the user's own folder is theirs, so there it is not made again.
    pub fn of_verdict(fresh_deps: bool) -> Self {
        Self { for_verdict: true, no_fix: true, fresh_deps, ..Self::default() }
    }
}

/// Prepares a command that runs the project's own code, as a step would be run.
pub type Launch<'a> = &'a dyn Fn(&Command) -> Cmd;

pub struct Request<'a> {
    /// The folder that labels count from: absolute, with no links in it.
    pub root: &'a Path,
    /// The folders to scan, in the same form. With none, the root and its usual sub-packages.
    pub dirs: &'a [PathBuf],
    pub options: Options,
    /// What the steps will start with.
    pub environment: &'a Environment,
    /// `None` for a dry run, which must execute nothing of the project's.
    pub launch: Option<Launch<'a>>,
}
