//! Asking a remote what it has, and fetching from it.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;

use super::Git;
use crate::sys::Cmd;

const FETCH_TIMEOUT: Duration = Duration::from_mins(30);

#[derive(Debug, Clone)]
pub struct Remote {
    pub git: Git,
    /// A URL, or the name of one of `git`'s remotes.
    pub url: String,
    /// The deadline for a listing.
    pub timeout: Duration,
}

#[derive(Debug, Clone, Default)]
pub struct Heads {
    /// Each branch's sha, by name.
    pub branches: BTreeMap<String, String>,
    /// The default branch, if it was asked for and has a commit.
    pub default: Option<String>,
}

impl Remote {
    /// Every branch, in one round trip. Asking for the default puts all other refs on the wire too.
    pub fn heads(&self, with_default: bool) -> Result<Heads> {
        let listing = if with_default {
            self.list("--symref", &["HEAD", "refs/heads/*"])?
        } else {
            self.list("--heads", &[])?
        };
        let mut heads = Heads::default();
        for (value, name) in rows(&listing) {
            match (value.strip_prefix("ref: refs/heads/"), name.strip_prefix("refs/heads/")) {
                (Some(branch), _) if name == "HEAD" => heads.default = Some(branch.to_owned()),
                (None, Some(branch)) => {
                    drop(heads.branches.insert(branch.to_owned(), value.to_owned()));
                }
                _ => {}
            }
        }
        heads.default = heads.default.filter(|branch| heads.branches.contains_key(branch));
        Ok(heads)
    }

    /// The commit of the branch with this name, else of the tag, else of the full ref.
    pub fn resolve(&self, name: &str) -> Result<Option<String>> {
        let wanted = [
            format!("refs/heads/{name}"),
            format!("refs/tags/{name}^{{}}"),
            format!("refs/tags/{name}"),
            format!("{name}^{{}}"),
            name.to_owned(),
        ];
        let listing = self.list("--quiet", &wanted.each_ref().map(String::as_str))?;
        // git matches patterns by their tail, so only a whole name counts.
        let sha_of = |wanted: &String| rows(&listing).find(|(_, name)| name == wanted);
        Ok(wanted.iter().find_map(sha_of).map(|(sha, _)| sha.to_owned()))
    }

    /// Brings objects, and writes no ref, tag or `FETCH_HEAD`.
    pub fn fetch_objects(&self, what: &[&str]) -> Cmd {
        let options = ["--no-tags", "--no-prune", "--no-auto-gc", "--refmap="];
        self.fetch(&options).args(what)
    }

    /// `git fetch OPTIONS URL`, to which the caller adds refspecs.
    pub fn fetch(&self, options: &[&str]) -> Cmd {
        let fetch = self.git.cmd(["fetch", "--no-write-fetch-head", "--no-recurse-submodules"]);
        fetch.args(options).args(["--", &self.url]).timeout(FETCH_TIMEOUT)
    }

    fn list(&self, option: &str, patterns: &[&str]) -> Result<String> {
        let list = self.git.cmd(["ls-remote", option, "--", &self.url]);
        list.args(patterns).timeout(self.timeout).text()
    }
}

fn rows(listing: &str) -> impl Iterator<Item = (&str, &str)> {
    listing.lines().filter_map(|line| line.split_once('\t'))
}
