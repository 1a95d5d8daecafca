//! Putting exactly one commit's files in a workdir.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::tree::Tree;
use super::{Baseline, CHECKOUT_TIMEOUT, Workdir, force_checkout, restore};
use crate::git::remote::Remote;
use crate::git::survey::Change;
use crate::git::{EMPTY_TREE, Git};
use crate::store::RunFolder;
use crate::store::restore_point::RestorePoint;
use crate::sys::{files, test_hooks};

impl Workdir {
    /// Gives a new clone of ours its first files, so that its steps can be seen before any run.
    pub fn fill(&self, sha: Option<&str>) -> Result<()> {
        match sha {
            Some(sha) if self.is_owned() && self.git.head()?.is_none() => {
                force_checkout(&self.git, sha)
            }
            _ => Ok(()),
        }
    }

    /// From here until the workdir is restored, whatever changes in it is ours to undo.
    pub(in crate::engine) fn check_out(
        &self,
        sha: &str,
        baseline: Baseline,
        folder: &RunFolder,
    ) -> Result<()> {
        let mut lease = RestorePoint {
            workdir: self.path().to_owned(),
            is_owned: self.is_owned(),
            run: folder.id,
            sha: self.git.head()?,
            untracked: baseline.untracked,
        };
        self.records.save_restore_point(&lease)?;
        // Someone may have edited our own clone since its last run, or a lent one during the fetch.
        restore::undo(&self.git, &lease, &folder.displaced())?;
        let changes = switch(&self.git, lease.sha.as_deref(), sha, &folder.displaced())?;
        test_hooks::crash_point("checkout");
        let has_submodules = self.path().join(".gitmodules").exists();
        if has_submodules {
            self.switch_submodules(&self.git, &folder.displaced())?;
            self.add_submodules()?;
        }
        self.fetch_lfs_files()?;

        lease.sha = Some(sha.to_owned());
        // A file that the last commit ignored and this one does not was still there before.
        if has_submodules || touches(&changes, ".gitignore") {
            if self.is_owned() {
                restore::undo(&self.git, &lease, &folder.displaced())?;
            } else {
                lease.untracked =
                    Tree::survey_all(&self.git)?.iter().flat_map(Tree::untracked_names).collect();
            }
        }
        self.records.save_restore_point(&lease)
    }

    /// Moves the submodules that are there with the same care as the top tree.
    fn switch_submodules(&self, git: &Git, displaced: &Path) -> Result<()> {
        for pinned in
            git.tracked()?.into_iter().filter(|entry| entry.is_checked_out_submodule(git.dir()))
        {
            let (nested, displaced) = (git.nested(&pinned.path), displaced.join(&pinned.path));
            let origin =
                Remote { git: nested.clone(), url: "origin".to_owned(), ..self.remote.clone() };
            let head = nested.head()?;
            // If the commit is not to be had this way, `add_submodules` tries others or says why.
            if head.as_ref() != Some(&pinned.id)
                && origin.fetch_objects(&[&pinned.id]).answer()?.is_some()
            {
                switch(&nested, head.as_deref(), &pinned.id, &displaced)?;
            }
            self.switch_submodules(&nested, &displaced)?;
        }
        Ok(())
    }

    fn add_submodules(&self) -> Result<()> {
        // `--init` and `sync` write to the config, which a lent worktree shares with the user.
        let git = self.git.clone().setting("submodule.active=.");
        let mut update = git.cmd(["submodule", "update", "--checkout", "--force", "--recursive"]);
        if self.is_owned() {
            git.cmd(["submodule", "sync", "--recursive"]).run()?;
            update = update.arg("--init");
        }
        update.timeout(CHECKOUT_TIMEOUT).run()?;
        // git passes over a submodule that the user's config has switched off.
        let states = git.cmd(["submodule", "status", "--recursive"]).text()?;
        match states.lines().find(|line| !line.starts_with(' ')) {
            Some(line) => bail!("a submodule is not at its commit: {line}"),
            None => Ok(()),
        }
    }

    /// The checkout filled in the LFS files that changed. Others may be pointers from before.
    fn fetch_lfs_files(&self) -> Result<()> {
        let search =
            ["grep", "--cached", "--quiet", "filter=lfs", "--", ":(glob)**/.gitattributes"];
        if self.git.cmd(search).answer()?.is_some() {
            let pull = self.git.cmd(["lfs", "pull", "--include=", "--exclude="]);
            pull.timeout(CHECKOUT_TIMEOUT).run()?;
        }
        Ok(())
    }
}

/// Takes one clean tree from a commit to another, and says what differed.
fn switch(git: &Git, from: Option<&str>, to: &str, displaced: &Path) -> Result<Vec<Change>> {
    let changes = git.changes(from.unwrap_or(EMPTY_TREE), to)?;
    clear_the_way(git.dir(), &changes, displaced)?;
    force_checkout(git, to)?;
    // Line endings and filters apply only as a file is written. A new index has them all written.
    if from.is_some() && touches(&changes, ".gitattributes") {
        git.cmd(["read-tree", to]).run()?;
        force_checkout(git, to)?;
    }
    Ok(changes)
}

fn touches(changes: &[Change], name: &str) -> bool {
    changes.iter().any(|change| change.path.ends_with(name))
}

/// Moves aside what a forced checkout would write over, and submodules that it would leave.
fn clear_the_way(top: &Path, changes: &[Change], displaced: &Path) -> Result<()> {
    let tracked: BTreeSet<&Path> = changes
        .iter()
        .filter(|change| !change.is_added)
        .map(|change| change.path.as_path())
        .collect();
    for change in changes.iter().filter(|change| change.is_added || change.drops_submodule) {
        let mut path = PathBuf::new();
        for part in &change.path {
            path.push(part);
            let Ok(found) = top.join(&path).symlink_metadata() else { break };
            if found.is_dir() && path != change.path {
                continue;
            }
            if found.is_dir() || !tracked.contains(path.as_path()) {
                files::move_aside(&top.join(&path), &displaced.join(&path))?;
            }
            break;
        }
    }
    Ok(())
}
