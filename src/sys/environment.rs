//! A set of environment variables, to look at and change before a program gets it.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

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

#[derive(Debug, Clone, Default)]
pub struct Environment(pub BTreeMap<OsString, OsString>);

impl Environment {
    /// This process's own, as far as a child may have it.
    pub fn inherited() -> Self {
        let is_gits = |name: &OsString| GIT_REPOSITORY_VARIABLES.iter().any(|gits| name == gits);
        Self(std::env::vars_os().filter(|(name, _)| !is_gits(name)).collect())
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
