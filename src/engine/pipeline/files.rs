//! How a run gets a commit's files, and on which terms its steps may change them.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::Attempt;
use crate::config::Repo;
use crate::config::values::PathGlobs;
use crate::engine::edits::EditRule;
use crate::engine::target::TargetFiles;
use crate::model::PlanSource;
use crate::plan::manifest::Manifest;
use crate::workflow;
use crate::workspace::workdir::Baseline;
use crate::workspace::{CheckedOut, CommitSource, Extent, Fetched, TrackedFiles};

/// A commit's files, ready for one job.
pub(super) struct JobFiles {
    pub checked_out: CheckedOut,
    /// Whether it is a workspace that keeps paths in `cache`.
    pub has_caches: bool,
    allow_edits: PathGlobs,
}

impl Attempt<'_> {
    /// Where the files are, or will be.
    pub(super) fn top(&self) -> PathBuf {
        match &self.target.files {
            TargetFiles::OfCommit(source) => source.path(self.target.workspace()),
            TargetFiles::InFolder(top) => top.clone(),
        }
    }

    /// Workflows bring submodules and LFS files only where they ask for them.
    pub(super) fn likely_extent(&self, source: &CommitSource, fetched: &Fetched) -> Result<Extent> {
        if self.target.plan_source() == PlanSource::Config || source.workdir().is_some() {
            return Ok(Extent::FULL);
        }
        source.likely_extent(fetched, self.target.workspace(), workflow::FOLDER)
    }

    pub(super) fn check_out(
        &self,
        source: &CommitSource,
        fetched: &Fetched,
        extent: Extent,
        baseline: Baseline,
    ) -> Result<JobFiles> {
        let mut checked_out = source.check_out(
            fetched,
            self.target.workspace(),
            extent,
            baseline,
            self.recorder.folder(),
        )?;
        let (cache, allow_edits) = declared_paths(self.target.settings, &checked_out.top);
        checked_out.bring_back_caches(&cache)?;
        let has_caches = checked_out.is_workspace() && !cache.patterns.is_empty();
        Ok(JobFiles { checked_out, has_caches, allow_edits })
    }

    pub(super) fn edit_rule(
        &self,
        JobFiles { checked_out, allow_edits, .. }: JobFiles,
    ) -> Result<EditRule> {
        let (is_local, folder) = (self.target.runs_on_this_machine(), self.recorder.folder());
        let tracked = TrackedFiles::new(checked_out, &allow_edits, is_local, folder.path())?;
        Ok(EditRule::new(tracked, folder.leavings().join("files")))
    }
}

/// `cache` and `allow_edits`, from the config or else from the manifest in `top`.
pub(super) fn declared_paths(repo: Option<&Repo>, top: &Path) -> (PathGlobs, PathGlobs) {
    // One that cannot be read declares nothing here. The plan says what is wrong with it.
    let own = Manifest::load(top).unwrap_or_default();
    let configured = |key: fn(&Repo) -> &Option<PathGlobs>| key(repo?).clone();
    (
        configured(|repo| &repo.cache).or(own.cache).unwrap_or_default(),
        configured(|repo| &repo.allow_edits).or(own.allow_edits).unwrap_or_default(),
    )
}
