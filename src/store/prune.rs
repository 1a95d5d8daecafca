//! Freeing disk: old runs lose their logs and artifacts but keep their records, and idle caches go.

use std::collections::HashSet;
use std::ops::ControlFlow;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use anyhow::Result;
use fs_err as fs;
use serde::Serialize;
use walkdir::WalkDir;

use super::caches::CacheFolder;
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

/// A workspace or cache that no run is using.
#[derive(Debug, Clone, Serialize)]
pub struct IdleCache {
    pub path: PathBuf,
    pub bytes: u64,
    #[serde(skip)]
    pub folder: CacheFolder,
    #[serde(skip)]
    used: SystemTime,
}

impl Store {
    /// The caches that have been idle for `at_least`: those that must go to meet `keep`, oldest
    /// first, and the others. They have a `keep` to themselves, so that they never cost a log.
    pub fn idle_caches(
        &self,
        keep: &Keep,
        at_least: Duration,
    ) -> Result<(Vec<IdleCache>, Vec<IdleCache>)> {
        let (mut idle, mut counted) = (Vec::new(), HashSet::new());
        for folder in self.cache_folders()? {
            let is_idle = |used: &SystemTime| used.elapsed().unwrap_or_default() >= at_least;
            if let Some(used) = folder.idle_since().filter(is_idle) {
                let path = folder.path().to_owned();
                let bytes = bytes_in(std::slice::from_ref(&path), &mut counted);
                idle.push(IdleCache { path, bytes, folder, used });
            }
        }
        idle.sort_by_key(|cache| cache.used);
        let total = idle.iter().map(|cache| cache.bytes).sum();
        let kept = idle.split_off(excess(keep, total, idle.iter().map(|it| (it.used, it.bytes))));
        Ok((idle, kept))
    }

    /// What must go to meet `keep`, oldest first.
    pub fn prunable(&self, keep: &Keep) -> Result<Vec<Bulk>> {
        let (entries, _) = self.journal().entries()?;
        let (mut total, mut spare, mut counted) = (0, Vec::new(), HashSet::new());
        for repo in self.repos()? {
            let mut protected = repo.latest_of_each_branch(self.last_poll().time())?;
            protected.extend(repo.known_deploys().branches.values().map(|deploys| deploys.tried));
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
        spare.truncate(excess(keep, total, spare.iter().map(|bulk| (bulk.written, bulk.bytes))));
        Ok(spare)
    }
}

/// How many of `oldest_first`, each a time and a size, must go for `total` bytes to meet `keep`.
fn excess(
    keep: &Keep,
    mut total: u64,
    oldest_first: impl Iterator<Item = (SystemTime, u64)>,
) -> usize {
    let is_excess = |(time, bytes): &(SystemTime, u64)| {
        let is_over = keep.size.0 > 0 && total > keep.size.0;
        total -= bytes;
        is_over || keep.age.limit().is_some_and(|limit| time.elapsed().is_ok_and(|age| age > limit))
    };
    oldest_first.take_while(is_excess).count()
}

/// A file with several names counts only the first time that it is met.
fn bytes_in(paths: &[PathBuf], counted: &mut HashSet<u64>) -> u64 {
    (paths.iter().flat_map(WalkDir::new))
        .filter_map(|entry| entry.ok()?.metadata().ok().filter(std::fs::Metadata::is_file))
        .filter(|metadata| metadata.nlink() == 1 || counted.insert(metadata.ino()))
        .map(|metadata| metadata.len())
        .sum()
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
            for link in [link.with_extension("deploy.log"), link] {
                if link.is_symlink() && !link.exists() {
                    fs::remove_file(link)?;
                }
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
                && last_poll.is_some_and(|poll| poll > row.time + Duration::from_secs(1));
            if !is_gone && row.reference != row.sha.as_str() && seen.insert(row.reference.clone()) {
                runs.extend(row.run);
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
        let bytes = bytes_in(&paths, counted);
        let bulk = Bulk { repo: self.name.clone(), run: folder.id, bytes, written, paths };
        Ok(Some(bulk).filter(|bulk| !bulk.paths.is_empty()))
    }
}
