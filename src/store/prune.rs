//! Freeing disk: old runs lose their logs and artifacts, and keep their records.

use std::collections::HashSet;
use std::ops::ControlFlow;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::time::SystemTime;

use anyhow::Result;
use fs_err as fs;
use serde::Serialize;
use walkdir::WalkDir;

use super::{RepoStore, RunFolder, Store};
use crate::config::Keep;
use crate::model::RunId;
use crate::sys::files;

/// The logs and artifacts of one run.
#[derive(Debug, Clone, Serialize)]
pub struct Bulk {
    pub repo: String,
    pub run: RunId,
    pub bytes: u64,
    #[serde(skip)]
    written: SystemTime,
    #[serde(skip)]
    paths: Vec<PathBuf>,
}

impl Store {
    /// What must go to meet `keep`, oldest first.
    pub fn prunable(&self, keep: &Keep) -> Result<Vec<Bulk>> {
        let (entries, _) = self.journal().entries()?;
        let (mut total, mut spare, mut counted) = (0, Vec::new(), HashSet::new());
        for repo in self.repos()? {
            let mut protected = repo.latest_of_each_branch(self.last_poll().time())?;
            protected.extend(entries.iter().filter(|e| e.run.repo == repo.name).map(|e| e.run.id));
            for folder in repo.runs() {
                let Some(bulk) = repo.bulk_of(&folder, &mut counted)? else { continue };
                total += bulk.bytes;
                if !protected.contains(&folder.id) && !folder.is_running() {
                    spare.push(bulk);
                }
            }
        }
        spare.sort_by_key(|bulk| (bulk.written, bulk.run));
        let is_excess = |bulk: &Bulk| {
            let age = bulk.written.elapsed().unwrap_or_default();
            let is_over = keep.size.0 > 0 && total > keep.size.0;
            total -= bulk.bytes;
            is_over || keep.age.limit().is_some_and(|limit| age > limit)
        };
        Ok(spare.into_iter().take_while(is_excess).collect())
    }
}

impl RepoStore {
    pub fn prune(&self, bulk: &Bulk) -> Result<()> {
        for path in &bulk.paths {
            if path.is_dir() {
                files::remove_tree(path)?;
                continue;
            }
            files::if_present(fs::remove_file(path))?;
            // If that was a commit's latest log, the link to it leads nowhere now.
            let link = self.dir.join(path.file_name().unwrap_or_default());
            if link.is_symlink() && !link.exists() {
                fs::remove_file(link)?;
            }
        }
        Ok(())
    }

    /// A branch that a later poll found deleted is no branch any more.
    fn latest_of_each_branch(&self, last_poll: Option<SystemTime>) -> Result<HashSet<RunId>> {
        let branches = self.health().branches;
        let (mut seen, mut runs) = (HashSet::new(), HashSet::new());
        self.results().visit(|row| {
            let is_gone = branches.as_ref().is_some_and(|all| !all.contains(&row.reference))
                && last_poll
                    .is_some_and(|poll| poll > row.time + std::time::Duration::from_secs(1));
            if !is_gone && row.reference != row.sha && seen.insert(row.reference.clone()) {
                runs.extend(row.run());
            }
            ControlFlow::<()>::Continue(())
        })?;
        Ok(runs)
    }

    /// A file with several names counts for the newest run that has it, which is the one to free it.
    fn bulk_of(&self, folder: &RunFolder, counted: &mut HashSet<u64>) -> Result<Option<Bulk>> {
        let (mut paths, mut written) = (Vec::new(), SystemTime::UNIX_EPOCH);
        for entry in files::if_present(fs::read_dir(folder.path()))?.into_iter().flatten() {
            let path = entry?.path();
            let is_record = path.extension().is_some_and(|kind| kind == "json" || kind == "jsonl");
            if let Some(metadata) = files::if_present(path.symlink_metadata())?
                && !is_record
                && path != folder.displaced()
            {
                written = written.max(metadata.modified()?);
                paths.push(path);
            }
        }
        let sizes = (paths.iter().flat_map(WalkDir::new))
            .filter_map(|entry| entry.ok()?.metadata().ok().filter(std::fs::Metadata::is_file))
            .filter(|metadata| metadata.nlink() == 1 || counted.insert(metadata.ino()))
            .map(|metadata| metadata.len());
        let bytes = sizes.sum();
        let bulk = Bulk { repo: self.name.clone(), run: folder.id, bytes, written, paths };
        Ok(Some(bulk).filter(|bulk| !bulk.paths.is_empty()))
    }
}
