//! How a run gets a commit's files, and on which terms its steps may change them.

use std::path::PathBuf;

use anyhow::{Context, Result};

use super::Attempt;
use crate::config::Repo;
use crate::config::values::PathGlobs;
use crate::engine::edits::EditRule;
use crate::engine::reuse::TreeReuse;
use crate::engine::target::TargetFiles;
use crate::plan::manifest::Manifest;
use crate::sys::interrupt;
use crate::workspace::workdir::Baseline;
use crate::workspace::{CheckedOut, CommitSource, Fetched, TrackedFiles};

/// A commit's files, ready for one job.
pub(super) struct JobFiles {
    pub checked_out: CheckedOut,
    /// Whether it is a workspace that keeps paths in `cache`.
    pub has_caches: bool,
    allow_edits: PathGlobs,
}

impl Attempt<'_> {
    /// `None` for a folder of the user's.
    pub(super) fn fetch(&mut self) -> Result<Option<(CommitSource, Fetched)>> {
        let TargetFiles::OfCommit(source) = &self.target.files else { return Ok(None) };
        let mut source = source.clone().marked(&self.token);
        let fetched = source.fetch(self.target.subject.commit().context("no commit is named")?)?;
        if let Some(fault) = fetched.origin_fault().filter(|_| interrupt::pending().is_none()) {
            self.engine.warn(&format!(
                "origin is out of reach, so its branches and the tags are as your checkout has them: {fault}"
            ));
        }
        self.recorder.run_mut().subject.title.clone_from(&fetched.commit.title);
        self.tree_reuse = TreeReuse::new(&self.target, &fetched.commit.tree);
        Ok(Some((source, fetched)))
    }

    /// Where the files are, or will be.
    pub(super) fn top(&self) -> PathBuf {
        match &self.target.files {
            TargetFiles::OfCommit(source) => source.path(self.target.lane()),
            TargetFiles::InFolder(top) => top.clone(),
        }
    }

    pub(super) fn check_out(
        &self,
        source: &CommitSource,
        fetched: &Fetched,
        baseline: Baseline,
    ) -> Result<JobFiles> {
        let mut checked_out =
            source.check_out(fetched, self.target.lane(), baseline, self.recorder.folder())?;
        // One that cannot be read declares nothing here. The plan says what is wrong with it.
        let own = Manifest::load(&checked_out.top).unwrap_or_default();
        let configured = |key: fn(&Repo) -> &Option<PathGlobs>| key(self.target.settings?).clone();
        let cache = configured(|repo| &repo.cache).or(own.cache).unwrap_or_default();
        checked_out.bring_back_caches(&cache)?;
        let has_caches = checked_out.is_workspace() && !cache.patterns.is_empty();
        let allow_edits =
            configured(|repo| &repo.allow_edits).or(own.allow_edits).unwrap_or_default();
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
