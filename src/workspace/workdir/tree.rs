//! The state of one working tree in a workdir: the top one, or a submodule's.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::git::Git;
use crate::sys::parallel::both;

pub struct Tree {
    pub git: Git,
    /// Where it is below the workdir. The paths that follow count from here.
    pub prefix: PathBuf,
    pub modified: Vec<PathBuf>,
    pub unwatched: Vec<PathBuf>,
    pub untracked_files: Vec<PathBuf>,
    pub untracked_folders: Vec<PathBuf>,
    submodules: Vec<PathBuf>,
}

impl Tree {
    pub fn survey(git: Git, prefix: PathBuf) -> Result<Self> {
        // Each of the three goes through every file, so they go together.
        let (modified, (untracked, tracked)) =
            both(|| git.modified(), || both(|| git.untracked(), || git.tracked()));
        let ((untracked_files, untracked_folders), tracked) = (untracked?, tracked?);
        let (mut unwatched, mut submodules) = (Vec::new(), Vec::new());
        for entry in tracked {
            if entry.is_unwatched {
                unwatched.push(entry.path);
            } else if entry.is_checked_out_submodule(git.dir()) {
                submodules.push(entry.path);
            }
        }
        Ok(Self {
            git,
            prefix,
            modified: modified?,
            unwatched,
            untracked_files,
            untracked_folders,
            submodules,
        })
    }

    /// The top tree and every submodule that is checked out.
    pub fn survey_all(git: &Git) -> Result<Vec<Self>> {
        let (mut trees, mut next) = (vec![Self::survey(git.clone(), PathBuf::new())?], 0);
        while let Some(tree) = trees.get(next) {
            let nested = tree.survey_submodules()?;
            trees.extend(nested);
            next += 1;
        }
        Ok(trees)
    }

    pub fn survey_submodules(&self) -> Result<Vec<Self>> {
        let survey = |path: &PathBuf| Self::survey(self.git.moved_to(path), self.prefix.join(path));
        self.submodules.iter().map(survey).collect()
    }

    /// `path` as seen from the workdir.
    pub fn name(&self, path: &Path) -> String {
        self.prefix.join(path).to_string_lossy().into_owned()
    }

    pub fn names(&self, paths: &[PathBuf]) -> Vec<String> {
        paths.iter().map(|path| self.name(path)).collect()
    }

    pub fn untracked_names(&self) -> Vec<String> {
        [self.names(&self.untracked_files), self.names(&self.untracked_folders)].concat()
    }
}
