//! Merging two commits with no working tree.

use anyhow::{Result, bail};

use super::Git;
use crate::model::Sha;

/// The first with `git merge-tree --write-tree`.
pub const OLDEST_GIT: [u32; 2] = [2, 38];
const USAGE_ERROR: i32 = 129;

pub(super) const IDENTITY: [(&str, &str); 4] = [
    ("GIT_AUTHOR_NAME", "local-ci"),
    ("GIT_AUTHOR_EMAIL", "local-ci@localhost"),
    ("GIT_COMMITTER_NAME", "local-ci"),
    ("GIT_COMMITTER_EMAIL", "local-ci@localhost"),
];

/// The machine's merge drivers and attributes could settle what GitHub calls a conflict.
const NO_OUTSIDE_SETTINGS: [(&str, &str); 3] =
    [("GIT_CONFIG_GLOBAL", "/dev/null"), ("GIT_CONFIG_NOSYSTEM", "1"), ("GIT_ATTR_NOSYSTEM", "1")];

pub enum Merge {
    /// The head itself, if it already holds the base.
    Made(Sha),
    /// In these files.
    Conflict(Vec<String>),
    NoCommonHistory,
    GitIsTooOld,
}

impl Git {
    /// What `git merge HEAD` would make on `base`. It writes objects, and no ref or index.
    pub fn merge(&self, base: &Sha, head: &Sha) -> Result<Merge> {
        let fork = self.cmd(["merge-base"]).args([base, head]).output()?;
        match fork.status.code() {
            Some(0) if fork.stdout.starts_with(base.as_str().as_bytes()) => {
                return Ok(Merge::Made(head.clone()));
            }
            Some(0) => {}
            Some(1) => return Ok(Merge::NoCommonHistory),
            _ => bail!("`git merge-base` failed ({}): {}", fork.status, fork.stderr),
        }
        let git = self.clone().setting("core.attributesFile=/dev/null");
        let merge = git.cmd(["merge-tree", "--write-tree", "--name-only", "--no-messages", "-z"]);
        let merge = merge.envs(NO_OUTSIDE_SETTINGS);
        // A checkout of the base would go by the base's `.gitattributes`.
        let merged = merge.args([base, head]).env("GIT_ATTR_SOURCE", base).output()?;
        let listing = String::from_utf8_lossy(&merged.stdout);
        let mut fields = listing.split_terminator('\0');
        match (merged.status.code(), fields.next()) {
            (Some(0), Some(tree)) => {
                let commit = self.cmd(["commit-tree", "--no-gpg-sign", tree]).envs(IDENTITY);
                let commit = commit.args(["-p", base.as_str(), "-p", head.as_str(), "-m"]);
                Ok(Merge::Made(commit.arg(format!("Merge {head} into {base}")).text()?.parse()?))
            }
            (Some(1), Some(_)) => Ok(Merge::Conflict(fields.map(String::from).collect())),
            (Some(USAGE_ERROR), _) => Ok(Merge::GitIsTooOld),
            _ => bail!("`git merge-tree` failed ({}): {}", merged.status, merged.stderr),
        }
    }
}
