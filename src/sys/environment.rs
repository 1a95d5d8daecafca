//! A set of environment variables, to look at and change before a program gets it.

use std::collections::BTreeMap;
use std::env;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::sync::{PoisonError, RwLock};

use anyhow::{Context, Result};

/// Hooks export these, and they would point a child's git at the wrong repository.
const GIT_REPOSITORY_VARIABLES: [&str; 14] = [
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_CONFIG",
    "GIT_DIR",
    "GIT_GRAFT_FILE",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_INTERNAL_SUPER_PREFIX",
    "GIT_NO_REPLACE_OBJECTS",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_REPLACE_REF_BASE",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
];

/// It stands apart from our own PATH, since a poll reads the config again while threads are running.
static EXTENDED_PATH: RwLock<Option<OsString>> = RwLock::new(None);

#[derive(Debug, Clone, Default)]
pub struct Environment(pub BTreeMap<OsString, OsString>);

impl Environment {
    /// This process's own, as far as a child may have it.
    pub fn inherited() -> Self {
        let is_gits = |name: &OsString| GIT_REPOSITORY_VARIABLES.iter().any(|gits| name == gits);
        let path = EXTENDED_PATH.read().unwrap_or_else(PoisonError::into_inner).clone();
        let own = env::vars_os().filter(|(name, _)| !is_gits(name));
        Self(own.chain(path.map(|path| ("PATH".into(), path))).collect())
    }

    /// Adds folders to the PATH that is inherited, in place of any that were added before.
    pub fn extend_path(before: &[PathBuf], after: &[PathBuf]) -> Result<()> {
        let own = env::var_os("PATH").unwrap_or_else(|| "/usr/bin:/bin".into());
        let all = before.iter().cloned().chain(env::split_paths(&own)).chain(after.iter().cloned());
        let path = env::join_paths(all).context("a folder in `path` cannot go on PATH")?;
        *EXTENDED_PATH.write().unwrap_or_else(PoisonError::into_inner) =
            Some(path).filter(|_| !(before.is_empty() && after.is_empty()));
        Ok(())
    }

    /// An empty value counts as none.
    pub fn get(&self, name: &str) -> Option<&OsStr> {
        self.0.get(OsStr::new(name)).map(OsString::as_os_str).filter(|value| !value.is_empty())
    }

    pub fn set(&mut self, name: impl Into<OsString>, value: impl Into<OsString>) {
        self.0.insert(name.into(), value.into());
    }

    pub fn set_all(&mut self, pairs: &BTreeMap<String, String>) {
        self.0.extend(pairs.iter().map(|(name, value)| (name.into(), value.into())));
    }

    /// Where `program` is, as a shell started in `dir` would find it.
    pub fn find_program(&self, program: &str, dir: &Path) -> Option<PathBuf> {
        which::which_in(program, self.get("PATH"), dir).ok()
    }
}
