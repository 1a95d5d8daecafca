//! Undoing what a run did to its workdir, with a copy kept of all that is undone.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use fs_err as fs;
use walkdir::WalkDir;

use super::tree::Tree;
use crate::error::{Problem, ProblemKind};
use crate::git::Git;
use crate::model::Sha;
use crate::store::RepoStore;
use crate::store::restore_point::RestorePoint;
use crate::sys::{files, interrupt};

/// After a run that has just ended.
pub fn restore(records: &RepoStore) -> Result<()> {
    let Some(point) = records.restore_point()? else { return Ok(()) };
    go_back(records, &point, &records.run(point.run).leavings())
}

/// After a run that an earlier process left, if there is one.
pub fn repair(records: &RepoStore) -> Result<()> {
    match records.restore_point() {
        Ok(None) => Ok(()),
        Ok(Some(point)) if records.run(point.run).is_running() => Ok(()),
        Err(error) if ProblemKind::NewerFormat.explains(&error) => Err(error),
        // Since then the user may have worked there, so what is moved aside is kept for good.
        Ok(Some(point)) if !point.is_owned => {
            go_back(records, &point, &records.run(point.run).displaced())
        }
        // With no word of what is ours, the workdir is refused if need be.
        _ => records.drop_restore_point(),
    }
}

fn go_back(records: &RepoStore, point: &RestorePoint, kept: &Path) -> Result<()> {
    let git = Git::at(&point.workdir).with_lfs();
    let undone = undo(&git, point, kept).or_else(|_| {
        // The usual cause is a folder that the check made read-only.
        files::make_writable(&point.workdir);
        undo(&git, point, kept)
    });
    match undone {
        Err(error) if interrupt::pending().is_some() => Err(error),
        // The restore point stays, or what the check left would pass for the user's own files.
        Err(error) if point.workdir.join(".git").exists() => bail!(Problem::refused(
            format!(
                "could not put the workdir {} back in order: {error:#}",
                point.workdir.display()
            ),
            "fix that, or delete the workdir and make it again",
        )),
        // The next look at a workdir that is no checkout says how to make one.
        _ => records.drop_restore_point(),
    }
}

/// Brings the workdir back to what `point` describes.
pub(super) fn undo(git: &Git, point: &RestorePoint, kept: &Path) -> Result<()> {
    let mut trees = vec![Tree::survey(git.clone(), PathBuf::new())?];
    while let Some(mut tree) = trees.pop() {
        for lock in ["index.lock", "HEAD.lock"] {
            files::if_present(fs::remove_file(tree.git.git_dir().join(lock)))?;
        }
        let head = tree.git.head()?;
        // A submodule stays at its commit: the next checkout moves it in any case.
        let wanted =
            point.sha.clone().filter(|_| tree.prefix.as_os_str().is_empty()).or(head.clone());
        if wanted != head || !tree.modified.is_empty() || !tree.unwatched.is_empty() {
            reset_tracked(&tree, wanted.as_ref(), kept)?;
            tree = Tree::survey(tree.git, tree.prefix)?;
        }
        while sweep_untracked(&tree, point, kept)? {
            tree = Tree::survey(tree.git, tree.prefix)?;
        }
        trees.extend(tree.survey_submodules()?);
    }
    Ok(())
}

/// The index is reset before the files, so that a file which the check only staged is not deleted.
fn reset_tracked(tree: &Tree, sha: Option<&Sha>, kept: &Path) -> Result<()> {
    let git = &tree.git;
    let Some(sha) = sha else { return git.cmd(["read-tree", "--empty"]).run() };
    git.cmd(["update-ref", "--no-deref", "HEAD"]).arg(sha).run()?;
    // `--reset` keeps what git knows of unchanged files, and with it any order to overlook them.
    git.cmd(["read-tree"]).args(tree.unwatched.is_empty().then_some("--reset")).arg(sha).run()?;
    git.cmd(["update-index", "-q", "--refresh"]).output()?;

    let patch = files::free_name(&kept.join(&tree.prefix).join("changes.patch"));
    files::create_parent(&patch)?;
    let mut output = OsString::from("--output=");
    output.push(patch);
    git.cmd(["diff-files", "--patch", "--binary", "--ignore-submodules"]).arg(output).run()?;

    git.force_checkout(sha)
}

/// Says whether it moved a `.gitignore`, which may have been hiding more.
fn sweep_untracked(tree: &Tree, point: &RestorePoint, kept: &Path) -> Result<bool> {
    let is_new = |path: &&PathBuf| !point.untracked.contains(&tree.name(path));
    for file in tree.untracked_files.iter().filter(is_new) {
        files::move_aside(
            &tree.git.dir().join(file),
            &kept.join("files").join(&tree.prefix).join(file),
        )?;
    }
    for folder in tree.untracked_folders.iter().filter(is_new) {
        // Only empty folders go, so one that holds ignored files stays.
        for entry in
            WalkDir::new(tree.git.dir().join(folder)).contents_first(true).into_iter().flatten()
        {
            let _ = entry.file_type().is_dir().then(|| fs::remove_dir(entry.path()));
        }
    }
    Ok(tree.untracked_files.iter().filter(is_new).any(|file| file.ends_with(".gitignore")))
}
