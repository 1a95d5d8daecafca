//! Which of a step's artifacts are known to hold no secret.
//!
//! They are searched as the run ends, since the values may have changed by the time that a page is written.

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::Result;
use fs_err as fs;

use super::RunFolder;
use crate::model::{Run, StepId};
use crate::sys::files::{self, Durability};
use crate::text;

/// Digests of their paths, since a name may hold a secret too. `None` allows all.
pub struct Publishable(Option<HashSet<String>>);

impl Publishable {
    pub fn allows(&self, path: &str) -> bool {
        self.0.as_ref().is_none_or(|all| all.contains(&text::digest([path])))
    }
}

impl RunFolder {
    /// None of them, if the run had secrets and did not get as far as the search.
    pub fn publishable(&self, run: &Run, id: StepId) -> Publishable {
        Publishable(self.found_clean(id).or_else(|| run.masks.then(HashSet::new)))
    }

    /// What an earlier run found in an artifact that this one has borrowed still counts.
    pub fn note_publishable(
        &self,
        run: &Run,
        id: StepId,
        is_clean: impl Fn(&str) -> bool,
    ) -> Result<()> {
        let (earlier, all) =
            (Publishable(self.found_clean(id)), self.artifacts(id, &run.steps[id]));
        let clean = all.iter().filter(|it| earlier.allows(&it.path) && is_clean(&it.path));
        let lines: Vec<String> = clean.map(|artifact| text::digest([&artifact.path])).collect();
        Ok(files::write_atomic(
            &self.clean_list(id),
            lines.join("\n").as_bytes(),
            Durability::Cached,
        )?)
    }

    pub(super) fn clean_list(&self, id: StepId) -> PathBuf {
        self.step_output(id).with_extension("clean")
    }

    fn found_clean(&self, id: StepId) -> Option<HashSet<String>> {
        Some(fs::read_to_string(self.clean_list(id)).ok()?.lines().map(String::from).collect())
    }
}
