//! A commit whose files are in place.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::caches::SetAside;
use super::extent::{Brought, Extent};
use crate::config::values::PathGlobs;
use crate::git::Git;
use crate::model::Sha;
use crate::sys::stamp::{self, FileStamp};

pub struct CheckedOut {
    /// Absolute, with no links in it.
    pub top: PathBuf,
    pub brought: Brought,
    pub(super) trees: Vec<PlacedTree>,
    /// Each tracked file, in submodules too, before any step has run.
    pub(super) files: Vec<(PathBuf, FileStamp)>,
    /// What the last run left, in a workspace of our own.
    pub(super) aside: Option<SetAside>,
    pub(super) is_workspace: bool,
}

/// The commit's own tree, or a submodule's.
pub(super) struct PlacedTree {
    pub prefix: PathBuf,
    pub sha: Sha,
    /// A repository that has its objects.
    pub git: Git,
}

impl CheckedOut {
    /// `scratch` is a folder of ours.
    pub(super) fn new(
        top: PathBuf,
        trees: Vec<PlacedTree>,
        files: Vec<(PathBuf, FileStamp)>,
        aside: Option<SetAside>,
        scratch: &Path,
    ) -> Result<Self> {
        stamp::await_next_tick(scratch)?;
        let brought = Brought::new(Extent::FULL, true, true);
        Ok(Self { top, brought, trees, files, is_workspace: aside.is_some(), aside })
    }

    /// False for the user's workdir.
    pub fn is_workspace(&self) -> bool {
        self.is_workspace
    }

    /// Puts the last run's caches back, and removes all else that it left. The list of caches may be
    /// among the commit's files, so this comes after them.
    pub fn bring_back_caches(&mut self, declared: &PathGlobs) -> Result<()> {
        self.aside.take().map_or(Ok(()), |aside| aside.bring_back_caches(declared))
    }
}
