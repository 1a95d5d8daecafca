//! Undoing what a run did to its workdir, with a copy kept of all that is undone.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use fs_err as fs;
use walkdir::WalkDir;

use super::tree::Tree;
use super::{force_checkout, git_for};
use crate::error::{Problem, ProblemKind};
use crate::git::Git;
use crate::store::RepoStore;
use crate::store::restore_point::RestorePoint;
use crate::sys::{files, interrupt};

/// Ends the lease of a run that has just ended. Says whether tracked files had changed.
pub fn restore(records: &RepoStore) -> Result<bool> {
    let Some(lease) = records.restore_point()? else { return Ok(false) };
    drop_restore_point(records, &lease, &records.run(lease.run).leavings())
}

/// Ends a lease that an earlier process left, if there is one.
pub fn repair(records: &RepoStore) -> Result<()> {
    let lease = match records.restore_point() {
        // With no word of what is ours, a lent workdir is refused if need be, and ours is cleaned.
        Err(error) if !ProblemKind::NewerFormat.explains(&error) => {
            return records.drop_restore_point();
        }
        lease => lease?,
    };
    let Some(lease) = lease else { return Ok(()) };
    // Since then the user may have worked there, so what is moved aside is kept for good.
    let folder = records.run(lease.run);
    drop_restore_point(
        records,
        &lease,
        &if lease.is_owned { folder.leavings() } else { folder.displaced() },
    )
    .map(drop)
}

fn drop_restore_point(records: &RepoStore, lease: &RestorePoint, kept: &Path) -> Result<bool> {
    let git = git_for(&lease.workdir);
    let mut undone = if lease.workdir.exists() { undo(&git, lease, kept) } else { Ok(true) };
    if undone.is_err() {
        // The usual cause is a folder that the check made read-only.
        files::make_writable(&lease.workdir)?;
        undone = undo(&git, lease, kept).map(|_| true);
    }
    let may_pass = |error: &anyhow::Error| {
        interrupt::pending().is_some() || files::tells_of_full_disk(&format!("{error:#}"))
    };
    match undone {
        Err(error) if may_pass(&error) => return Err(error),
        Err(_) if lease.is_owned => files::move_aside(&lease.workdir, &kept.join("broken-clone"))?,
        // The lease stays, or what the check left would pass for the user's own files.
        Err(error) if lease.workdir.join(".git").exists() => bail!(Problem::refused(
            format!(
                "could not put the workdir {} back in order: {error:#}",
                lease.workdir.display()
            ),
            "fix that, or delete the workdir and make it again",
        )),
        // The next look at a workdir that is no checkout says how to make one.
        _ => {}
    }
    records.drop_restore_point()?;
    Ok(undone.unwrap_or(true))
}

/// Brings the workdir back to what `lease` describes. Says whether tracked files had changed.
pub(super) fn undo(git: &Git, lease: &RestorePoint, kept: &Path) -> Result<bool> {
    let (mut had_changed, mut trees) = (false, vec![Tree::survey(git.clone(), PathBuf::new())?]);
    while let Some(mut tree) = trees.pop() {
        for lock in ["index.lock", "HEAD.lock"] {
            files::if_present(fs::remove_file(tree.git.git_dir().join(lock)))?;
        }
        let head = tree.git.head()?;
        // A submodule stays at its commit: the next checkout moves it in any case.
        let wanted =
            lease.sha.clone().filter(|_| tree.prefix.as_os_str().is_empty()).or(head.clone());
        if wanted != head || !tree.modified.is_empty() || !tree.unwatched.is_empty() {
            reset_tracked(&tree, wanted.as_deref(), kept)?;
            tree = Tree::survey(tree.git, tree.prefix)?;
            had_changed = true;
        }
        while sweep_untracked(&tree, lease, kept)? {
            tree = Tree::survey(tree.git, tree.prefix)?;
        }
        trees.extend(tree.survey_submodules()?);
    }
    Ok(had_changed)
}

/// The index is reset before the files, so that a file which the check only staged is not deleted.
fn reset_tracked(tree: &Tree, sha: Option<&str>, kept: &Path) -> Result<()> {
    let git = &tree.git;
    let Some(sha) = sha else { return git.cmd(["read-tree", "--empty"]).run() };
    git.cmd(["update-ref", "--no-deref", "HEAD", sha]).run()?;
    // `--reset` keeps what git knows of unchanged files, and with it any order to overlook them.
    git.cmd(["read-tree"]).args(tree.unwatched.is_empty().then_some("--reset")).arg(sha).run()?;
    git.cmd(["update-index", "-q", "--refresh"]).output()?;

    let patch = files::free_name(&kept.join(&tree.prefix).join("changes.patch"));
    files::create_parent(&patch)?;
    let mut output = OsString::from("--output=");
    output.push(patch);
    git.cmd(["diff-files", "--patch", "--binary", "--ignore-submodules"]).arg(output).run()?;

    force_checkout(git, sha)
}

/// Says whether it moved a `.gitignore`, which may have been hiding more.
fn sweep_untracked(tree: &Tree, lease: &RestorePoint, kept: &Path) -> Result<bool> {
    let is_new = |path: &&PathBuf| !lease.untracked.contains(&tree.name(path));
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
