//! "No fixer helped": a commit's steps are tested on its files, and not on each other's edits.

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::Result;

use crate::git::Git;
use crate::model::{Kind, Outcome, Step};
use crate::text;

pub struct EditWatch {
    git: Git,
    /// Files that have been answered for.
    seen: HashSet<PathBuf>,
}

impl EditWatch {
    pub fn new(git: Git) -> Self {
        Self { git, seen: HashSet::new() }
    }

    /// The failure that a step has earned by editing tracked files, if any.
    /// `is_last` says that no step ran beside it and none follows, so none can gain by its edits.
    pub fn judge(&mut self, step: &Step, is_last: bool) -> Result<Option<Outcome>> {
        if is_last && step.kind != Some(Kind::Lint) {
            return Ok(None);
        }
        let edited = self.git.modified()?.into_iter().filter(|path| self.seen.insert(path.clone()));
        let names: Vec<String> = edited.map(|path| path.display().to_string()).collect();
        let may_edit = matches!(step.kind, Some(Kind::Setup | Kind::Build));
        let cause = format!(
            "it edited tracked files ({}); commit those edits, or make it a setup or build step",
            text::some_of(&names)
        );
        Ok((!may_edit && !names.is_empty()).then_some(Outcome::Rejected { cause }))
    }
}
