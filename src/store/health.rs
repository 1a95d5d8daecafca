//! `poll.json`: what the last poll saw of a repo.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::Result;
use fs_err as fs;
use serde::{Deserialize, Serialize};

use super::{RepoStore, versioned};
use crate::model::{Occasion, Sha, Subject, Trigger};
use crate::sys::files::{self, Durability};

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
    /// The open pull requests that are checked, but for those that a named branch's run stands for.
    pub pulls: Vec<Subject>,
    pub follows_bases: bool,
    pub visibility: Option<Visibility>,
    /// Heads that needed no check when `results.tsv` was `results_bytes` long and `pulls` as it is, and
    /// whose verdicts have gone out under `context`. It spares an idle poll from reading the history.
    pub answered: BTreeSet<(Sha, Occasion)>,
    pub context: Option<String>,
    pub results_bytes: u64,
}

/// GitHub is asked again only when a pull request has a new head, so that an idle poll makes one call.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Visibility {
    pub is_public: bool,
    /// The heads that were there when it was asked.
    pub asked_for: BTreeSet<Sha>,
}

/// A pull request that is not checked, and why.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct PassedOver {
    pub number: u64,
    pub reason: String,
}

impl Health {
    pub fn pulls_of<'a>(&'a self, sha: &'a Sha) -> impl Iterator<Item = &'a Subject> {
        self.pulls.iter().filter(move |pull| pull.commit() == Some(sha))
    }

    /// The named branches that have this head.
    pub fn named_at<'a>(&'a self, sha: &'a Sha) -> impl Iterator<Item = &'a String> {
        self.named.iter().filter(move |name| self.watched.get(*name) == Some(sha))
    }

    /// `subject` as the open pull request that it stands for: one from its branch, even if its head was
    /// another at the last poll, or one with this head if it is asked for by hand.
    pub fn as_pull_request(&self, subject: &Subject) -> Option<Subject> {
        let (sha, trigger) = subject.commit().zip(subject.trigger())?;
        if !matches!(trigger, Trigger::ByHand | Trigger::TopicBranch)
            || self.named.contains(&subject.reference)
        {
            return None;
        }
        let of_branch = self.pulls.iter().find(|pull| pull.reference == subject.reference);
        let pull = of_branch
            .or_else(|| self.pulls_of(sha).next().filter(|_| trigger == Trigger::ByHand))?;
        let mut now = Subject::of_ref(sha.clone(), &pull.reference, pull.trigger()?);
        now.base.clone_from(&pull.base);
        Some(now)
    }
}

impl RepoStore {
    /// Why the repo's last run could not even begin. No listing of heads can tell that.
    pub fn refusal(&self) -> Option<String> {
        std::fs::read_to_string(self.refusal_path()).ok()
    }

    pub fn note_refusal(&self, refusal: Option<&str>) -> Result<()> {
        let path = self.refusal_path();
        Ok(match refusal {
            Some(cause) => files::create_parent(&path).and_then(|()| fs::write(path, cause)),
            None => files::if_present(fs::remove_file(path)).map(drop),
        }?)
    }

    /// Every poll writes it anew, so one that cannot be read is as good as none.
    pub fn health(&self) -> Health {
        versioned::read(&self.health_path()).ok().flatten().unwrap_or_default()
    }

    pub fn save_health(&self, health: &Health) -> Result<()> {
        versioned::write(&self.health_path(), health, Durability::Cached)
    }

    fn refusal_path(&self) -> PathBuf {
        self.dir.join("refusal")
    }

    fn health_path(&self) -> PathBuf {
        self.dir.join("poll.json")
    }
}
