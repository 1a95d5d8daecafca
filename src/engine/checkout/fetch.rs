//! Getting commits into a workdir, and making the workdir if it is ours to make.

use anyhow::{Context, Result};
use fs_err as fs;
use walkdir::WalkDir;

use super::{Source, Workdir};
use crate::error::Problem;
use crate::git::remote::Remote;
use crate::git::{self, Commit};
use crate::model::Subject;
use crate::store::RunFolder;
use crate::sys::files;

const BRANCHES: &str = "+refs/heads/*:refs/remotes/origin/*";

impl Workdir {
    /// What `name` stands for on the remote: a branch, else a tag, else a commit.
    pub fn resolve(&self, name: Option<&str>) -> Result<Subject> {
        if let Some(subject) = self.resolve_name(name)? {
            return Ok(subject);
        }
        let name = name.unwrap_or_default();
        let commit =
            git::is_sha_prefix(name).then(|| self.find_commit(name)).transpose()?.flatten();
        let sha = commit.ok_or_else(|| Self::unknown_name(name))?.sha;
        Ok(Subject::named(&sha, &sha))
    }

    /// The head of the remote's branch or tag; with no name, of its default branch.
    pub fn resolve_name(&self, name: Option<&str>) -> Result<Option<Subject>> {
        self.verify()?;
        let Some(name) = name else {
            let heads = self.remote.heads(true)?;
            let branch = heads
                .default
                .ok_or(Problem::refused("origin has no default branch", "name a branch"))?;
            return Ok(Some(Subject::named(&heads.branches[&branch], &branch)));
        };
        let sha = if git::is_full_sha(name) { None } else { self.remote.resolve(name)? };
        Ok(sha.map(|sha| Subject::named(&sha, name)))
    }

    pub fn unknown_name(name: &str) -> Problem {
        let cause = format!("origin has no branch, tag or commit named `{name}`");
        Problem::refused(cause, "check its spelling, and that it is pushed")
    }

    /// Brings `sha` with all that checking it out needs.
    pub fn fetch(&self, sha: &str) -> Result<Commit> {
        self.prepare()?;
        match self.source {
            Source::Shallow { .. } => {
                // The ref tells the next fetch what we have, so that it brings only what changed.
                let fetcher = Remote {
                    git: self.fetcher().git.setting("protocol.file.allow=always"),
                    ..self.fetcher()
                };
                fetcher
                    .fetch(&["--no-tags", "--depth=1"])
                    .arg(format!("+{sha}:refs/local-ci/last"))
                    .run()?;
            }
            Source::Clone | Source::Lent => {
                if self.is_owned() && self.git.commit(sha)?.is_none() {
                    self.update_clone(false)?;
                }
                // With the commit here and whole, this does not reach the network.
                self.fetcher().fetch_objects(&[sha]).run()?;
            }
        }
        self.git.commit(sha)?.with_context(|| format!("{sha} is no commit"))
    }

    /// Makes or refreshes our own clone, with the branches and tags that checks like to ask about.
    pub fn update_clone(&self, show_progress: bool) -> Result<()> {
        self.prepare()?;
        let volume = if show_progress { "--progress" } else { "--quiet" };
        let fetch = self.fetcher().fetch(&[volume, "--prune", "--tags", "--force"]);
        fetch.arg(BRANCHES).show_progress(show_progress).run()
    }

    /// Throws our own clone away, so that the next run starts from nothing.
    pub fn discard(&self) -> Result<()> {
        if self.is_owned() {
            files::remove_tree(self.path())?;
        }
        Ok(())
    }

    /// After `error`, moves our own clone aside if it is damaged, so that the next try has a new one.
    pub(in crate::engine) fn discard_if_corrupt(
        &self,
        error: &anyhow::Error,
        folder: &RunFolder,
    ) -> Result<()> {
        let fsck = self.git.cmd(["fsck", "--connectivity-only", "--no-dangling"]);
        // An origin that does not answer explains the error without a look at every object.
        let is_suspect = self.is_owned() && self.remote.heads(false).is_ok();
        if is_suspect && (format!("{error:#}").contains("is corrupt") || fsck.answer()?.is_none()) {
            files::move_aside(self.path(), &folder.leavings().join("broken-clone"))?;
        }
        Ok(())
    }

    fn find_commit(&self, prefix: &str) -> Result<Option<Commit>> {
        self.prepare()?;
        // A local branch may be named like a sha.
        let find = || {
            Ok(self
                .git
                .commit(prefix)?
                .filter(|commit| commit.sha.starts_with(&prefix.to_lowercase())))
        };
        if let found @ Ok(Some(_)) = find() {
            return found;
        }
        let heads = self.remote.heads(false)?;
        let tips: Vec<&str> = heads.branches.values().map(String::as_str).collect();
        self.fetcher().fetch_objects(&tips).run()?;
        if git::is_full_sha(prefix) {
            // It may be on no branch. If the remote lacks it, the look below says so.
            self.fetcher().fetch_objects(&[prefix]).output()?;
        }
        find()
    }

    fn fetcher(&self) -> Remote {
        // Housekeeping that detached itself could still be at work during the check.
        let git =
            self.git.clone().setting("gc.autoDetach=false").setting("maintenance.autoDetach=false");
        Remote { git, ..self.remote.clone() }
    }

    /// Each step can be repeated, so a clone that a kill left half made is simply finished.
    fn prepare(&self) -> Result<()> {
        let origin = match &self.source {
            Source::Lent => return Ok(()),
            Source::Clone => Some(&self.remote.url),
            Source::Shallow { origin } => origin.as_ref(),
        };
        self.remove_stale_locks();
        let is_made = self.git.cmd(["rev-parse", "--git-dir"]).answer()?.is_some();
        if !is_made {
            fs::create_dir_all(self.path())?;
            self.git.cmd(["init", "--quiet", "--template="]).run()?;
        }
        if let Some(url) = origin.map(|url| git::without_credentials(url))
            && self.git.origin()?.as_ref() != Some(&url)
        {
            self.git.cmd(["config", "remote.origin.fetch", BRANCHES]).run()?;
            self.git.cmd(["config", "--", "remote.origin.url", &url]).run()?;
        }
        Ok(())
    }

    /// Only we work in our clone, one at a time, so any lock in it is a dead process's.
    fn remove_stale_locks(&self) {
        let walk = WalkDir::new(self.path().join(".git")).into_iter();
        for entry in walk.filter_entry(|entry| entry.file_name() != "objects").flatten() {
            if entry.path().extension().is_some_and(|extension| extension == "lock") {
                let _ = fs::remove_file(entry.path());
            }
        }
    }
}
