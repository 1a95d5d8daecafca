//! The user's checkout around some folder.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::Git;
use super::refs::Refs;
use crate::error::Problem;
use crate::model::{Sha, Subject, Trigger};

#[derive(Debug, Clone)]
pub struct Checkout {
    pub top: PathBuf,
    /// This worktree's own git folder.
    pub git_dir: PathBuf,
    /// `None` before the first commit.
    pub head: Option<Sha>,
    /// `None` when HEAD is detached.
    pub branch: Option<String>,
}

impl Checkout {
    /// The nearest folder at or above `dir` that has a `.git`. It starts no process.
    pub fn top_above(dir: &Path) -> Option<&Path> {
        dir.ancestors().find(|folder| folder.join(".git").exists())
    }

    /// `None` outside any working tree.
    pub fn around(dir: &Path) -> Result<Option<Self>> {
        if Self::top_above(dir).is_none() {
            return Ok(None);
        }
        let ask = Git::within(dir).cmd(["rev-parse", "--show-toplevel", "--absolute-git-dir"]);
        // With no commit yet git prints the two folders, then fails on HEAD.
        let output = ask.args(["HEAD", "--symbolic-full-name", "HEAD", "--"]).output()?;
        let mut lines = output.stdout.split(|&byte| byte == b'\n').map(OsStr::from_bytes);
        let (Some(top), Some(git_dir)) = (lines.next(), lines.next()) else { return Ok(None) };
        let mut names = lines.filter(|_| output.status.success()).map(OsStr::to_string_lossy);
        Ok(Some(Self {
            top: top.into(),
            git_dir: git_dir.into(),
            head: names.next().and_then(|sha| sha.parse().ok()),
            branch: names
                .next()
                .and_then(|name| name.strip_prefix("refs/heads/").map(String::from)),
        }))
    }

    /// The git folder that all worktrees of this clone share.
    pub fn common_dir(&self) -> PathBuf {
        let pointer = std::fs::read_to_string(self.git_dir.join("commondir")).unwrap_or_default();
        self.git_dir.join(pointer.trim_end())
    }

    /// The commit that `revision` names here, under its branch's name if it names one.
    pub fn subject_of(&self, revision: &str) -> Result<Subject> {
        let git = self.git();
        let branch = if revision == "HEAD" { self.branch.as_deref() } else { Some(revision) };
        let on_branch = branch.map(|name| {
            git.cmd(["show-ref", "--verify", "--hash"]).arg(format!("refs/heads/{name}")).answer()
        });
        let on_branch = on_branch.transpose()?.flatten();
        let commit = git.commit(on_branch.as_deref().unwrap_or(revision))?.ok_or_else(|| {
            Problem::refused(
                format!("`{revision}` names no commit here"),
                "commit first, or see `git log`",
            )
        })?;
        let reference = on_branch.and(branch).unwrap_or(commit.sha.as_str());
        let mut subject = Subject::of_ref(commit.sha.clone(), reference, Trigger::ByHand);
        subject.title = commit.title;
        Ok(subject)
    }

    /// Origin's branches as of the last fetch here, and this clone's tags.
    pub fn last_seen_refs(&self) -> Result<Refs> {
        // It prints them as a listing of origin would.
        let format =
            "--format=%(if)%(symref)%(then)ref: %(symref)%(else)%(objectname)%(end)%09%(refname)";
        let list = self.git().cmd(["for-each-ref", format, "refs/remotes/origin/", "refs/tags/"]);
        let listing = list.text()?.replace("\trefs/remotes/origin/HEAD", "\tHEAD");
        Ok(Refs::parse(&listing.replace("refs/remotes/origin/", "refs/heads/")))
    }

    /// Whether it holds every object of its history itself, being neither shallow nor partial.
    pub fn is_complete(&self) -> bool {
        let dir = self.common_dir();
        let mut packs = crate::sys::files::paths_in(&dir.join("objects/pack"));
        !dir.join("shallow").exists()
            && packs.all(|pack| pack.extension() != Some("promisor".as_ref()))
    }

    pub fn git(&self) -> Git {
        Git::within(&self.top)
    }
}
