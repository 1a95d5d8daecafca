//! The `workdir` that a user configured: bringing it to one commit, and leaving it as it was found.
//!
//! It is theirs, so it keeps its ignored files, and nothing in it is removed without a copy.

mod place;
mod restore;
mod tree;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use self::tree::Tree;
use crate::error::Problem;
use crate::git::Git;
use crate::git::remote::Remote;
use crate::store::RepoStore;
use crate::text;

pub use restore::{repair, restore};

#[derive(Clone)]
pub struct Workdir {
    /// Its git acts on the workdir.
    pub(super) origin: Remote,
    records: RepoStore,
}

/// A workdir as it was before a run.
#[derive(Default)]
pub struct Baseline {
    untracked: BTreeSet<String>,
}

impl Workdir {
    pub(super) fn new(origin: Remote, records: RepoStore) -> Self {
        Self { origin, records }
    }

    pub fn path(&self) -> &Path {
        self.git().dir()
    }

    pub(super) fn git(&self) -> &Git {
        &self.origin.git
    }

    /// Refuses a workdir that is no checkout.
    pub fn verify(&self) -> Result<()> {
        let (path, shown) = (self.path(), self.path().display());
        let asked = self.git().cmd(["rev-parse", "--show-toplevel"]).output()?;
        let top = PathBuf::from(String::from_utf8_lossy(&asked.stdout).trim_end_matches('\n'));
        let fault = match path.canonicalize() {
            Ok(real) if real == top => return Ok(()),
            Ok(_) if path.join(".git").exists() => format!("cannot be used: {}", asked.stderr),
            Ok(_) => "is not the top folder of a git checkout".to_owned(),
            Err(_) => "does not exist".to_owned(),
        };
        let path = text::quoted_path(path);
        bail!(Problem::refused(
            format!("the workdir {shown} {fault}"),
            format!(
                "make it with `git -C YOUR_CLONE worktree add --force --detach {path}`, or leave \
                 `workdir` out and local-ci makes a workspace of its own"
            ),
        ))
    }

    /// Refuses a workdir that holds changes which are not ours. It touches nothing.
    pub fn inspect(&self) -> Result<Baseline> {
        self.verify()?;
        let trees = Tree::survey_all(self.git())?;
        let refuse = |fault: String, fix: String| {
            Err(Problem::refused(format!("the workdir {} {fault}", self.path().display()), fix)
                .into())
        };
        let git = format!("git -C {}", text::quoted_path(self.path()));
        let modified: Vec<String> =
            trees.iter().flat_map(|tree| tree.names(&tree.modified)).collect();
        let unwatched: Vec<String> =
            trees.iter().flat_map(|tree| tree.names(&tree.unwatched)).collect();
        let index_lock = self.git().git_dir().join("index.lock");
        if !modified.is_empty() {
            let fix =
                format!("keep them with `{git} stash`, or drop them with `{git} reset --hard`");
            refuse(format!("has modified tracked files ({})", text::some_of(&modified)), fix)
        } else if !unwatched.is_empty() {
            let fix = format!(
                "run `{git} sparse-checkout disable`, or `git update-index` with \
                 --no-skip-worktree or --no-assume-unchanged"
            );
            refuse(
                format!("is sparse, or hides files from git ({})", text::some_of(&unwatched)),
                fix,
            )
        } else if index_lock.exists() {
            let fix = format!("if no git is running there, remove {}", index_lock.display());
            refuse("is locked by another git".to_owned(), fix)
        } else {
            Ok(Baseline { untracked: trees.iter().flat_map(Tree::untracked_names).collect() })
        }
    }
}
