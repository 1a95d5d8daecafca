//! What the fixers changed, told apart from the user's own edits by a picture before and after each.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use fs_err as fs;
use serde::Serialize;

use crate::git::Checkout;
use crate::git::snapshot::Camera;
use crate::model::Step;
use crate::store::RunFolder;

/// The changes in one repository, or in one folder outside git.
#[derive(Debug, Clone, Serialize)]
pub struct Fixes {
    pub top: PathBuf,
    /// Each file's lines added and removed.
    pub files: BTreeMap<PathBuf, (usize, usize)>,
    /// Applied in reverse, it undoes them.
    pub patch: PathBuf,
}

pub(super) struct FixTracker {
    folder: RunFolder,
    watched: Vec<(Camera, Fixes)>,
    /// Which of `watched` the running fixer works in, and its tree before. Fixers run alone.
    before: Option<(usize, String)>,
}

impl FixTracker {
    pub fn new(folder: RunFolder) -> Self {
        Self { folder, watched: Vec::new(), before: None }
    }

    pub fn before(&mut self, step: &Step) -> Result<()> {
        let top = Checkout::top_above(&step.project).unwrap_or(&step.project);
        let place = self
            .watched
            .iter()
            .position(|(_, fixes)| fixes.top == top)
            .unwrap_or(self.watched.len());
        if place == self.watched.len() {
            let patch = self.folder.path().join(format!("fixes-{}.patch", place + 1));
            let fixes = Fixes { top: top.to_owned(), files: BTreeMap::new(), patch };
            self.watched.push((Camera::new(top, self.folder.path())?, fixes));
        }
        self.before = Some((place, self.watched[place].0.tree()?));
        Ok(())
    }

    /// Does nothing unless a fixer was running.
    pub fn after(&mut self) -> Result<()> {
        let Some((place, before)) = self.before.take() else { return Ok(()) };
        // An interrupted fixer has changed files too.
        let _clean_up = crate::sys::interrupt::clean_up();
        let (camera, fixes) = &mut self.watched[place];
        let after = camera.tree()?;
        if after != before {
            let mut patch = fs::File::options().create(true).append(true).open(&fixes.patch)?;
            patch.write_all(&camera.patch(&before, &after)?)?;
            for (path, added, removed) in camera.line_counts(&before, &after)? {
                let counts = fixes.files.entry(path).or_default();
                *counts = (counts.0 + added, counts.1 + removed);
            }
        }
        Ok(())
    }

    pub fn take(&mut self) -> Vec<Fixes> {
        self.watched
            .drain(..)
            .map(|(_, fixes)| fixes)
            .filter(|fixes| !fixes.files.is_empty())
            .collect()
    }
}
