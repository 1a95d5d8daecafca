//! What the fixers changed, told apart from the user's own edits by a picture before and after each.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use fs_err as fs;
use serde::Serialize;

use crate::git::Checkout;
use crate::git::snapshot::Snapshotter;
use crate::model::Step;
use crate::store::RunFolder;
use crate::sys::interrupt;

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
    watched: Vec<(Snapshotter, Fixes)>,
    /// Those of `watched` that the running fixer may change, each with its tree. Fixers run alone.
    before: Vec<(usize, String)>,
}

impl FixTracker {
    pub fn new(folder: RunFolder) -> Self {
        Self { folder, watched: Vec::new(), before: Vec::new() }
    }

    pub fn before(&mut self, step: &Step) -> Result<()> {
        let mut tops = vec![Checkout::top_above(&step.project).unwrap_or(&step.project).to_owned()];
        while let Some(top) = tops.pop() {
            let place = self
                .watched
                .iter()
                .position(|(_, fixes)| fixes.top == top)
                .unwrap_or(self.watched.len());
            if place == self.watched.len() {
                let patch = self.folder.path().join(format!("fixes-{}.patch", place + 1));
                let snapshotter = Snapshotter::new(&top, self.folder.path())?;
                self.watched.push((snapshotter, Fixes { top, files: BTreeMap::new(), patch }));
            }
            let (snapshotter, _) = &self.watched[place];
            self.before.push((place, snapshotter.tree()?));
            tops.extend(
                snapshotter
                    .nested_repositories()?
                    .into_iter()
                    .filter(|nested| nested.starts_with(&step.project)),
            );
        }
        Ok(())
    }

    /// Does nothing unless a fixer was running.
    pub fn after(&mut self) -> Result<()> {
        for (place, before) in std::mem::take(&mut self.before) {
            // An interrupted fixer has changed files too.
            let _clean_up = interrupt::clean_up();
            let (snapshotter, fixes) = &mut self.watched[place];
            let after = snapshotter.tree()?;
            if after != before {
                let mut patch = fs::File::options().create(true).append(true).open(&fixes.patch)?;
                patch.write_all(&snapshotter.patch(&before, &after)?)?;
                for (path, added, removed) in snapshotter.line_counts(&before, &after)? {
                    let counts = fixes.files.entry(path).or_default();
                    *counts = (counts.0 + added, counts.1 + removed);
                }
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
