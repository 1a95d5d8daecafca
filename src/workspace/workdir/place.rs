//! Putting exactly one commit's files in a workdir.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::tree::Tree;
use super::{Baseline, Workdir, restore};
use crate::git::remote::{DOWNLOAD_TIMEOUT, Remote};
use crate::git::survey::Change;
use crate::git::{EMPTY_TREE, Git};
use crate::model::Sha;
use crate::store::RunFolder;
use crate::store::restore_point::RestorePoint;
use crate::sys::stamp::FileStamp;
use crate::sys::{files, test_hooks};
use crate::workspace::checked_out::{CheckedOut, PlacedTree};
use crate::workspace::submodules;

impl Workdir {
    /// From here until the workdir is restored, whatever changes in it is ours to undo.
    pub(in crate::workspace) fn check_out(
        &self,
        sha: &Sha,
        baseline: Baseline,
        folder: &RunFolder,
    ) -> Result<CheckedOut> {
        let (git, displaced) = (self.git(), folder.displaced());
        let mut point = RestorePoint {
            workdir: self.path().to_owned(),
            is_owned: false,
            run: folder.id,
            sha: git.head()?,
            untracked: baseline.untracked,
        };
        self.records.save_restore_point(&point)?;
        // Someone may have edited it during the fetch.
        restore::undo(git, &point, &displaced)?;
        let changes = switch(git, point.sha.as_ref(), sha, &displaced)?;
        test_hooks::crash_point("checkout");
        let mut trees =
            vec![PlacedTree { prefix: PathBuf::new(), sha: sha.clone(), git: git.clone() }];
        let mut next = 0;
        while let Some(tree) = trees.get(next) {
            let nested = self.place_submodules(tree, &displaced)?;
            trees.extend(nested);
            next += 1;
        }
        self.fetch_lfs_files()?;

        point.sha = Some(sha.clone());
        // A file that the last commit ignored and this one does not was still there before.
        if trees.len() > 1 || touches(&changes, ".gitignore") {
            point.untracked =
                Tree::survey_all(git)?.iter().flat_map(Tree::untracked_names).collect();
        }
        self.records.save_restore_point(&point)?;

        let (top, mut files) = (fs_err::canonicalize(self.path())?, Vec::new());
        for tree in &trees {
            let tracked = tree.git.tracked()?.into_iter().filter(|file| !file.is_submodule());
            let paths = tracked.map(|file| tree.prefix.join(file.path));
            files.extend(paths.filter_map(|path| FileStamp::of(&top, &path).map(|it| (path, it))));
        }
        CheckedOut::new(top, trees, files, None, folder.path())
    }

    /// Moves those that are there with the same care as the top tree, and has git add the others.
    fn place_submodules(&self, tree: &PlacedTree, displaced: &Path) -> Result<Vec<PlacedTree>> {
        let mut placed = Vec::new();
        for submodule in submodules::wanted(&tree.git)? {
            let (git, prefix) =
                (tree.git.moved_to(&submodule.path), tree.prefix.join(&submodule.path));
            let origin =
                Remote { git: git.clone(), url: "origin".to_owned(), ..self.origin.clone() };
            let is_there = git.dir().join(".git").exists();
            // If the commit is not to be had this way, `submodule update` tries others or says why.
            if let Some(head) = is_there.then(|| git.head()).transpose()?
                && head.as_ref() != Some(&submodule.sha)
                && origin.fetch([&submodule.sha], &[]).answer()?.is_some()
            {
                switch(&git, head.as_ref(), &submodule.sha, &displaced.join(&prefix))?;
            }
            // `--init` would write to the config, which a worktree shares with the user.
            let outer =
                tree.git.clone().setting("submodule.active=.").env("GIT_LITERAL_PATHSPECS", "1");
            let update = outer.cmd(["submodule", "update", "--checkout", "--force", "--"]);
            update.arg(&submodule.path).timeout(DOWNLOAD_TIMEOUT).run()?;
            // git passes over a submodule that the user's config has switched off.
            if git.head()?.as_ref() != Some(&submodule.sha) {
                bail!("the submodule {} is not at its commit", prefix.display());
            }
            placed.push(PlacedTree { prefix, sha: submodule.sha, git });
        }
        Ok(placed)
    }

    /// The checkout filled in the LFS files that changed. Others may be pointers from before.
    fn fetch_lfs_files(&self) -> Result<()> {
        let search =
            ["grep", "--cached", "--quiet", "filter=lfs", "--", ":(glob)**/.gitattributes"];
        if self.git().cmd(search).answer()?.is_some() {
            let pull = self.git().cmd(["lfs", "pull", "--include=", "--exclude="]);
            pull.timeout(DOWNLOAD_TIMEOUT).run()?;
        }
        Ok(())
    }
}

/// Takes one clean tree from a commit to another, and says what differed.
fn switch(git: &Git, from: Option<&Sha>, to: &Sha, displaced: &Path) -> Result<Vec<Change>> {
    let changes = git.changes(from.map_or(EMPTY_TREE, Sha::as_str), to.as_str())?;
    clear_the_way(git.dir(), &changes, displaced)?;
    git.force_checkout(to)?;
    // Line endings and filters apply only as a file is written. A new index has them all written.
    if from.is_some() && touches(&changes, ".gitattributes") {
        git.cmd(["read-tree"]).arg(to).run()?;
        git.force_checkout(to)?;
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
