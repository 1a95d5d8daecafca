//! What only one run may have at a time, however many slots there are.

use std::path::PathBuf;

use anyhow::Result;
use fs_err as fs;

use super::Store;
use crate::model::Sha;
use crate::sys::lock::{self, PassingLock};
use crate::text;

/// Claims are taken in this order, so that no two runs wait for each other. Each text is a repo's name.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Claim {
    /// With the branch's name. Its checks may deploy, so an older one must not outlast a newer.
    Branch(String, String),
    Commit(String, Sha),
    Deploy(String),
    /// The repo has one record of how to restore a workdir, wherever the config puts that.
    RestorePoint(String),
    Folder(PathBuf),
}

/// While it lives, its claims are ours.
pub struct Claimed {
    _locks: Vec<PassingLock>,
}

impl Store {
    /// `None` if another run has any of them, unless `waits`.
    pub fn claim(&self, mut claims: Vec<Claim>, waits: bool) -> Result<Option<Claimed>> {
        claims.sort();
        claims.dedup();
        fs::create_dir_all(self.claims())?;
        let take = |claim| PassingLock::take(&self.lock_for(claim), waits);
        let locks = claims.iter().map(take).collect::<Result<Option<_>, _>>()?;
        Ok(locks.map(|locks| Claimed { _locks: locks }))
    }

    pub fn is_claimed(&self, claim: &Claim) -> bool {
        lock::is_held(&self.lock_for(claim))
    }

    fn lock_for(&self, claim: &Claim) -> PathBuf {
        self.claims().join(&text::digest([format!("{claim:?}")])[..32])
    }

    fn claims(&self) -> PathBuf {
        self.root.join(".claims")
    }
}
