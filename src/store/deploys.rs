//! `deploys.json`: what was last tried on each branch, and what is live there.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{RepoStore, versioned};
use crate::error::ProblemKind;
use crate::model::{Run, RunId, Sha};
use crate::sys::files::Durability;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Deploys {
    pub branches: BTreeMap<String, BranchDeploys>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct BranchDeploys {
    /// The latest that was tried, and its commit.
    pub tried: RunId,
    pub sha: Sha,
    /// The latest that went through.
    pub live: Option<RunId>,
}

impl BranchDeploys {
    /// Whether the latest that was tried did not go through.
    pub fn has_failed(&self) -> bool {
        self.live != Some(self.tried)
    }
}

impl Deploys {
    /// The run that was last tried on `branch`, if that was of this commit.
    pub fn tried(&self, branch: &str, sha: &Sha) -> Option<RunId> {
        self.branches.get(branch).filter(|it| it.sha == *sha).map(|it| it.tried)
    }

    /// Each commit whose deploy is the last on some branch, and did not go through.
    pub fn failed(&self) -> impl Iterator<Item = &BranchDeploys> {
        self.branches.values().filter(|it| it.has_failed())
    }

    /// A deploy that was superseded never began.
    fn note(&mut self, run: &Run) {
        let before = self.branches.get(&run.subject.reference);
        if let Some(sha) = run.subject.commit()
            && run.subject.is_deploy()
            && !run.was_superseded()
            && before.is_none_or(|before| before.tried <= run.id)
        {
            let live = run.status().is_green().then_some(run.id).or(before.and_then(|it| it.live));
            let now = BranchDeploys { tried: run.id, sha: sha.clone(), live };
            self.branches.insert(run.subject.reference.clone(), now);
        }
    }
}

impl RepoStore {
    /// For anyone. It is quick, and has nothing if the file is lost.
    pub fn known_deploys(&self) -> Deploys {
        versioned::read(&self.deploys_path()).ok().flatten().unwrap_or_default()
    }

    /// For the holder of the repo's claim to deploy. If the file is lost it is made again from the runs'
    /// folders, so that nothing is deployed twice.
    pub fn deploys(&self) -> Result<Deploys> {
        match versioned::read(&self.deploys_path()) {
            Ok(Some(deploys)) => Ok(deploys),
            Err(error) if ProblemKind::NewerFormat.explains(&error) => Err(error),
            _ => {
                let mut deploys = Deploys::default();
                let finished =
                    self.runs().rev().filter_map(|folder| folder.load_finished().ok()?);
                finished.for_each(|run| deploys.note(&run));
                versioned::write(&self.deploys_path(), &deploys, Durability::Synced)?;
                Ok(deploys)
            }
        }
    }

    /// Only the holder of the repo's claim to deploy, or whoever settles its run, may call this.
    pub fn note_deploy(&self, run: &Run) -> Result<Deploys> {
        let mut deploys = self.deploys()?;
        deploys.note(run);
        versioned::write(&self.deploys_path(), &deploys, Durability::Synced)?;
        Ok(deploys)
    }

    fn deploys_path(&self) -> PathBuf {
        self.dir.join("deploys.json")
    }
}
