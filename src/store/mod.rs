//! Everything that local-ci knows, as files. `docs/files.md` describes them.
//!
//! A repo's name never starts with a dot, so the files that all repos share do.

pub mod announced;
pub mod artifacts;
pub mod caches;
pub mod claims;
pub mod deploys;
pub mod health;
pub mod journal;
pub mod marker;
pub mod notices;
pub mod outbox;
pub mod overview;
pub mod passes;
pub mod prune;
pub mod publishable;
pub mod queue;
pub mod rate_limit;
pub mod restore_point;
pub mod results;
mod runs;
mod verdicts;
pub mod versioned;
mod whole_log;

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;
use fs_err as fs;

use crate::sys::files;
use crate::text;

pub use runs::{OpenRun, RunFolder};

#[derive(Debug, Clone)]
pub struct Store {
    root: PathBuf,
}

/// One repo's folder in the store.
#[derive(Debug, Clone)]
pub struct RepoStore {
    pub name: String,
    dir: PathBuf,
}

/// A file whose age says when something last happened.
pub struct TimeStamp(PathBuf);

impl Store {
    /// Room for one run's records.
    const RESERVE_BYTES: usize = 512 << 10;

    /// For reading; makes nothing.
    pub fn at(root: &Path) -> Self {
        Self { root: root.to_owned() }
    }

    /// For writing.
    pub fn create(root: &Path) -> Result<Self> {
        files::create_private_dir(root)?;
        Ok(Self::at(root))
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn repo(&self, name: &str) -> RepoStore {
        RepoStore { name: name.to_owned(), dir: self.root.join(name) }
    }

    /// Every repo that has records, configured or not, by name.
    pub fn repos(&self) -> Result<Vec<RepoStore>> {
        let entries = files::if_present(fs::read_dir(&self.root))?.into_iter().flatten().flatten();
        let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
        let mut repos: Vec<RepoStore> =
            names.map(|name| self.repo(&name)).filter(RepoStore::has_records).collect();
        repos.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(repos)
    }

    /// The folder for a project that no config names: `name`, unless something else has that.
    pub fn repo_for(&self, name: &str, identity: &str, is_reserved: bool) -> RepoStore {
        let plain = self.repo(name);
        let distinct = self.repo(&format!("{name}-{}", &text::digest([identity])[..6]));
        let is_free = !is_reserved && !distinct.dir.exists();
        match plain.identity() {
            Some(owner) if is_free && owner == identity => plain,
            None if is_free && !plain.dir.exists() => plain,
            _ => distinct,
        }
    }

    pub fn last_poll(&self) -> TimeStamp {
        TimeStamp(self.root.join(".last-poll"))
    }

    pub fn last_prune(&self) -> TimeStamp {
        TimeStamp(self.root.join(".last-prune"))
    }

    /// Sets some space aside, so that a run which fills the disk can still be recorded. If the
    /// disk is full already that space is needed now, and the answer is false.
    pub fn keep_reserve(&self) -> bool {
        let reserve = self.root.join(".reserve");
        let is_tight =
            files::free_space(&self.root).is_ok_and(|free| free < 2 * Self::RESERVE_BYTES as u64);
        let is_kept = !is_tight
            && (reserve.exists() || fs::write(&reserve, vec![1; Self::RESERVE_BYTES]).is_ok());
        if !is_kept {
            self.release_reserve();
        }
        is_kept
    }

    pub fn release_reserve(&self) {
        let _ = fs::remove_file(self.root.join(".reserve"));
    }
}

impl RepoStore {
    pub fn dir(&self) -> &Path {
        &self.dir
    }

    pub fn has_records(&self) -> bool {
        !self.name.starts_with('.')
            && (self.results().path().is_file() || self.dir.join(runs::COUNTER).is_file())
    }

    /// The origin or folder of the project, if it was first run with no config.
    pub fn identity(&self) -> Option<String> {
        std::fs::read_to_string(self.dir.join("identity")).ok()
    }

    pub fn claim(&self, identity: &str) -> Result<()> {
        if self.identity().is_none() {
            fs::create_dir_all(&self.dir)?;
            let path = self.dir.join("identity");
            files::write_atomic(&path, identity.as_bytes(), files::Durability::Cached)?;
        }
        Ok(())
    }
}

impl TimeStamp {
    pub fn time(&self) -> Option<SystemTime> {
        self.0.metadata().and_then(|metadata| metadata.modified()).ok()
    }

    pub fn touch(&self) -> Result<()> {
        let file = fs::File::options().create(true).append(true).open(&self.0)?;
        Ok(file.file().set_modified(SystemTime::now())?)
    }
}
