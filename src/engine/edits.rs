//! "No fixer helped": a commit's steps are tested on its files, and not on each other's edits.

use std::collections::HashSet;

use anyhow::Result;

use super::checkout::Workdir;
use crate::model::{Kind, Outcome, Step};
use crate::text;

pub struct EditWatch {
    workdir: Workdir,
    /// What has been answered for: each edited file with a hash of its content, and HEAD.
    seen: HashSet<(String, String)>,
}

impl EditWatch {
    pub fn new(workdir: Workdir, sha: &str) -> Self {
        Self { workdir, seen: [("HEAD".to_owned(), sha.to_owned())].into() }
    }

    /// The failure that a step has earned by editing tracked files, if any. `is_last` says that no
    /// step ran beside it and none follows, so none can gain by its edits.
    pub fn judge(&mut self, step: &Step, is_last: bool) -> Result<Option<Outcome>> {
        if is_last && step.kind != Some(Kind::Lint) {
            return Ok(None);
        }
        // A step that commits its edits leaves no file modified.
        let mut now = vec![("HEAD".to_owned(), self.workdir.git().head()?.unwrap_or_default())];
        now.extend(self.workdir.modified()?.into_iter().map(|name| {
            let content = text::digest(std::fs::read(self.workdir.path().join(&name)));
            (name, content)
        }));
        let names: Vec<&String> =
            now.iter().filter(|edit| !self.seen.contains(edit)).map(|(name, _)| name).collect();
        let is_at_fault =
            !names.is_empty() && !matches!(step.kind, Some(Kind::Setup | Kind::Build));
        let cause = format!(
            "it edited tracked files ({}); commit those edits, or make it a setup or build step",
            text::some_of(&names)
        );
        self.seen = now.into_iter().collect();
        Ok(is_at_fault.then_some(Outcome::Rejected { cause }))
    }
}
