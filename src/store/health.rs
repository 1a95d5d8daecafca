//! `poll.json`: what the last poll saw of a repo.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{RepoStore, versioned};
use crate::model::{Occasion, Sha};
use crate::sys::files::Durability;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Health {
    /// What stands in the way of checking this repo.
    pub problems: Vec<String>,
    pub passed_over: Vec<PassedOver>,
    /// Every branch that origin had; `None` if it has never been listed.
    pub branches: Option<BTreeSet<String>>,
    /// The head of each watched branch.
    pub watched: BTreeMap<String, Sha>,
    /// Those of the watched branches that get a run of their own.
    pub named: BTreeSet<String>,
    /// Heads that needed no check when `results.tsv` was `results_bytes` long, and whose verdicts
    /// have gone out under `context`. It spares an idle poll from reading the history.
    pub answered: BTreeSet<(Sha, Occasion)>,
    pub context: Option<String>,
    pub results_bytes: u64,
}

/// A pull request that is not checked, and why.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct PassedOver {
    pub number: u64,
    pub reason: String,
}

impl RepoStore {
    /// Every poll writes it anew, so one that cannot be read is as good as none.
    pub fn health(&self) -> Health {
        versioned::read(&self.health_path()).ok().flatten().unwrap_or_default()
    }

    pub fn save_health(&self, health: &Health) -> Result<()> {
        versioned::write(&self.health_path(), health, Durability::Cached)
    }

    fn health_path(&self) -> PathBuf {
        self.dir.join("poll.json")
    }
}
