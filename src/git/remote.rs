//! Asking a remote what it has, and fetching from it.

use std::time::Duration;

use anyhow::Result;

use super::Git;
use super::refs::Refs;
use crate::model::Sha;
use crate::sys::Cmd;

/// For a fetch, and for a checkout, which can download LFS files and submodules.
pub const DOWNLOAD_TIMEOUT: Duration = Duration::from_mins(30);

#[derive(Debug, Clone)]
pub struct Remote {
    pub git: Git,
    /// A URL, or the name of one of `git`'s remotes.
    pub url: String,
    /// The deadline for a listing.
    pub timeout: Duration,
}

impl Remote {
    /// Every ref, and the default branch, in one round trip.
    pub fn refs(&self) -> Result<Refs> {
        self.list("--symref")
    }

    /// The branches alone, which keeps the refs of every pull request off the wire.
    pub fn branches(&self) -> Result<Refs> {
        self.list("--heads")
    }

    /// Brings these objects with their history, and writes no ref, tag or `FETCH_HEAD`. If they are
    /// here and whole already, it does not reach the network.
    pub fn fetch<'a>(&self, wanted: impl IntoIterator<Item = &'a Sha>, options: &[&str]) -> Cmd {
        let fetch = self.git.cmd(["fetch", "--no-write-fetch-head", "--no-recurse-submodules"]);
        let fetch = fetch.args(["--no-tags", "--no-prune", "--no-auto-gc", "--refmap=", "--stdin"]);
        fetch.args(options).args(["--", &self.url]).input(wanted, b'\n').timeout(DOWNLOAD_TIMEOUT)
    }

    fn list(&self, option: &str) -> Result<Refs> {
        let list = self.git.cmd(["ls-remote", option, "--", &self.url]);
        Ok(Refs::parse(&list.timeout(self.timeout).text()?))
    }
}
