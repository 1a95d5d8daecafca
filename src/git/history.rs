//! Questions about how commits are related.

use anyhow::Result;

use super::Git;
use crate::model::Sha;

impl Git {
    /// `None` if they have no commit in common.
    pub fn merge_base(&self, a: &Sha, b: &Sha) -> Result<Option<Sha>> {
        Ok(self.cmd(["merge-base"]).args([a, b]).answer()?.and_then(|sha| sha.parse().ok()))
    }

    /// The commit that the first parents of `sha` end in.
    pub fn root_of(&self, sha: &Sha) -> Result<Sha> {
        Ok(self.cmd(["rev-list", "--first-parent", "--max-parents=0"]).arg(sha).text()?.parse()?)
    }

    /// The files that differ, under both names if they were moved. `None` if a commit is not here.
    pub fn changed_files(&self, from: &Sha, to: &Sha) -> Result<Option<Vec<String>>> {
        let diff = self.cmd(["diff-tree", "-r", "-z", "--name-only", "--no-renames"]);
        let names = diff.arg("--ignore-submodules=none").args([from, to]).answer()?;
        Ok(names.map(|names| names.split_terminator('\0').map(String::from).collect()))
    }
}
