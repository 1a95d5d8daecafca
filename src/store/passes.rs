//! Passes by the key of what they checked, so that the same work is not done twice.

use std::path::PathBuf;

use anyhow::Result;
use fs_err as fs;
use serde::{Deserialize, Serialize};

use super::caches::Lane;
use super::{RepoStore, RunFolder, versioned};
use crate::model::{Artifact, PassedIn, Run, StepId};
use crate::sys::files::{self, Durability};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Pass {
    pub origin: PassedIn,
    /// The step that passed. For a whole run, any step that has a log.
    pub step: StepId,
    /// What that step's manifest named.
    pub artifacts: Vec<Artifact>,
    /// It may owe something to a `cache` that a topic or a run by hand filled.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub had_unreviewed_caches: bool,
}

impl Pass {
    pub fn counts_in(&self, lane: Lane) -> bool {
        !(self.had_unreviewed_caches && lane == Lane::NamedBranches)
    }
}

impl RepoStore {
    /// The pass under `key`, if its log has not been pruned.
    pub fn recall(&self, key: &str) -> Option<Pass> {
        let pass: Pass = versioned::read(&self.passes().join(key)).ok()??;
        self.is_intact(&pass).then_some(pass)
    }

    pub fn remember(&self, key: &str, pass: &Pass) -> Result<()> {
        versioned::write(&self.passes().join(key), pass, Durability::Cached)
    }

    pub fn forget(&self, key: &str) -> Result<()> {
        Ok(files::if_present(fs::remove_file(self.passes().join(key))).map(drop)?)
    }

    /// The finished run in which `pass` was earned.
    pub fn run_behind(&self, pass: &Pass) -> Option<Run> {
        let run = self.run(pass.origin.run).load_finished().ok()??;
        (run.subject.sha() == pass.origin.sha.as_ref()).then_some(run)
    }

    /// Forgets the passes whose logs are gone.
    pub fn forget_pruned(&self) -> Result<()> {
        for file in files::if_present(fs::read_dir(self.passes()))?.into_iter().flatten() {
            let key = file?.file_name().to_string_lossy().into_owned();
            if self.recall(&key).is_none() {
                self.forget(&key)?;
            }
        }
        Ok(())
    }

    fn is_intact(&self, pass: &Pass) -> bool {
        self.run(pass.origin.run).step_log(pass.step).exists()
    }

    fn passes(&self) -> PathBuf {
        self.dir.join("passes")
    }
}

impl RunFolder {
    /// Gives step `id` the log and artifacts of an earlier step. They are hard links, so they
    /// take no room and outlive the pruning of the earlier run.
    pub fn borrow_step(&self, id: StepId, from: &Self, from_step: StepId) -> Result<()> {
        fs::create_dir_all(self.step_output(id))?;
        files::link_tree(&from.step_output(from_step), &self.step_output(id))?;
        files::if_present(fs::copy(from.clean_list(from_step), self.clean_list(id)))?;
        Ok(fs::hard_link(from.step_log(from_step), self.step_log(id))?)
    }

    /// Clears a step's log and output folder. They may be borrowed, so they are never written over.
    pub fn clear_step(&self, id: StepId) -> Result<()> {
        files::if_present(fs::remove_file(self.step_log(id)))?;
        files::if_present(fs::remove_file(self.clean_list(id)))?;
        files::remove_tree(&self.step_output(id))
    }
}
