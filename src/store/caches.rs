//! Folders that only make runs faster: workspaces, mirrors of origins, and the steps' caches.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::Result;
use fs_err as fs;

use super::{RepoStore, Store};
use crate::model::{Run, Trigger};
use crate::sys::{files, lock};
use crate::text;

/// The folder, beside a workspace, that holds its steps' caches.
pub const STEP_CACHES: &str = ".steps";
const FETCHED: &str = ".actions";
const SAVED: &str = "saved";
const WORKSPACES: &str = "workspaces";
/// The usual state folder, from the home, and the folder in the home that takes its workspaces.
const USUAL_STATE: &str = ".local/state/local-ci";
const IN_THE_OPEN: &str = "local-ci-work";
const WORKING_DIR_CACHE: &str = "cache";

/// Runs that may see what each other left. What one lane leaves never reaches another.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Lane {
    NamedBranches,
    /// Pull requests and topic branches.
    Topics,
    ByHand,
    Deploys,
    WorkingDir,
    /// Workflows on a picture of the working directory.
    Snapshots,
}

/// Each slot has a workspace of its own in each lane.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct WorkspaceId {
    pub lane: Lane,
    /// Counted from 1.
    pub slot: usize,
    /// Each of a run's jobs that run at once has another. Counted from 1.
    pub seat: usize,
}

impl WorkspaceId {
    /// The one that `add` fills, and that previews read.
    pub const FIRST: Self = Self { lane: Lane::NamedBranches, slot: 1, seat: 1 };

    pub fn of(run: &Run) -> Self {
        Self { lane: Lane::of(run.subject.trigger()), slot: run.slot.unwrap_or(1), seat: 1 }
    }
}

/// Its lock, which lies beside it, says whether it is in use and, by its age, when it last was.
#[derive(Debug, Clone)]
pub struct CacheFolder(PathBuf);

/// While one lives, its folder is not pruned.
pub struct InUse {
    _lock: fs::File,
}

impl Lane {
    pub fn of(trigger: Option<Trigger>) -> Self {
        match trigger {
            Some(Trigger::NamedBranch) => Self::NamedBranches,
            Some(Trigger::TopicBranch | Trigger::PullRequest(_)) => Self::Topics,
            Some(Trigger::ByHand) => Self::ByHand,
            Some(Trigger::Deploy) => Self::Deploys,
            None => Self::WorkingDir,
        }
    }
}

impl Store {
    /// `LOCALCI_CACHE_DIR`, which all repos share.
    pub fn shared_cache(&self, lane: Lane) -> CacheFolder {
        CacheFolder(self.root.join(if matches!(lane, Lane::NamedBranches | Lane::Deploys) {
            ".cache-named"
        } else {
            ".cache"
        }))
    }

    /// The files of one commit of a repository that holds actions or workflows.
    pub fn fetched_files(&self, name: &str) -> CacheFolder {
        CacheFolder(self.root.join(FETCHED).join(name))
    }

    /// The toolchains that we have had installed.
    pub fn toolchains(&self) -> CacheFolder {
        CacheFolder(self.root.join(".toolchains"))
    }

    /// Those that are there.
    pub(super) fn cache_folders(&self) -> Result<Vec<CacheFolder>> {
        let mut all = vec![
            self.shared_cache(Lane::NamedBranches),
            self.shared_cache(Lane::Topics),
            self.toolchains(),
        ];
        all.extend(CacheFolder::all_in(&self.root.join(FETCHED)));
        for repo in self.repos()? {
            all.extend(CacheFolder::all_in(&repo.all_workspaces()).chain(repo.saved_caches()));
            all.extend([CacheFolder(repo.dir.join(WORKING_DIR_CACHE)), repo.mirrors()]);
        }
        all.retain(|folder| folder.0.is_dir());
        Ok(all)
    }
}

impl RepoStore {
    /// Where the workspaces are, with the mirrors that they have hard links to.
    ///
    /// Not below the usual state folder, which is hidden: some tools refuse any file whose path has
    /// a hidden folder in it, and would fail here on a commit that passes in a fresh clone.
    fn work_dir(&self) -> PathBuf {
        let below_home = Path::new(USUAL_STATE).join(&self.name);
        let home = self.dir.ancestors().nth(below_home.iter().count());
        // One that is a link has been moved on purpose, as to a larger disk.
        let is_usual =
            self.dir.ends_with(below_home) && !self.dir.parent().is_some_and(Path::is_symlink);
        match home.filter(|_| is_usual) {
            Some(home) => home.join(IN_THE_OPEN).join(&self.name),
            None => self.dir.clone(),
        }
    }

    fn all_workspaces(&self) -> PathBuf {
        self.work_dir().join(WORKSPACES)
    }

    /// The workspace and its steps' caches. The names that we use in it start with a dot.
    pub fn lane_folder(&self, WorkspaceId { lane, slot, seat }: WorkspaceId) -> CacheFolder {
        let kind = match lane {
            Lane::NamedBranches => "named",
            Lane::Topics => "topics",
            Lane::ByHand => "by-hand",
            Lane::Snapshots => "snapshots",
            // A repo's deploys go one at a time, and may rely on the path.
            Lane::Deploys => return CacheFolder(self.all_workspaces().join("deploy")),
            Lane::WorkingDir => return CacheFolder(self.dir.join(WORKING_DIR_CACHE)),
        };
        let name = if slot == 1 { kind.to_owned() } else { format!("{kind}-{slot}") };
        let name = if seat == 1 { name } else { format!("{name}-job{seat}") };
        CacheFolder(self.all_workspaces().join(name))
    }

    /// The first seat beside `id` that no job has, which is ours while the lock lives.
    pub fn take_seat(&self, mut id: WorkspaceId) -> Result<(WorkspaceId, fs::File)> {
        files::create_private_dir(&self.all_workspaces())?;
        loop {
            let path = self.lane_folder(id).0.with_added_extension("seat");
            match lock::try_exclusive(&path)? {
                Some(lock) => return Ok((id, lock)),
                None => id.seat += 1,
            }
        }
    }

    /// The folders of all the seats that have been beside `id`, its own first.
    pub fn seat_folders(&self, id: WorkspaceId) -> impl Iterator<Item = CacheFolder> {
        let others = (2..).map(move |seat| self.lane_folder(WorkspaceId { seat, ..id }));
        [self.lane_folder(id)].into_iter().chain(others.take_while(|it| it.lock_path().exists()))
    }

    /// Where commits are checked out.
    pub fn workspace(&self, id: WorkspaceId) -> PathBuf {
        self.lane_folder(id).0.join(&self.name)
    }

    /// `LOCALCI_TASK_CACHE_DIR`.
    pub fn step_cache(&self, id: WorkspaceId, label: &str) -> PathBuf {
        let above = if id.lane == Lane::WorkingDir { "" } else { STEP_CACHES };
        self.lane_folder(id).0.join(above).join(&text::digest([label])[..16])
    }

    /// One entry of a workflow's `actions/cache`.
    pub fn saved_cache(&self, name: &str) -> CacheFolder {
        CacheFolder(self.dir.join(SAVED).join(name))
    }

    pub fn saved_caches(&self) -> impl Iterator<Item = CacheFolder> + use<> {
        CacheFolder::all_in(&self.dir.join(SAVED))
    }

    pub fn mirrors(&self) -> CacheFolder {
        CacheFolder(self.work_dir().join("mirrors"))
    }
}

impl CacheFolder {
    fn all_in(dir: &Path) -> impl Iterator<Item = Self> + use<> {
        let folders =
            files::entries(dir).filter(|it| it.file_type().is_ok_and(|kind| kind.is_dir()));
        folders.map(|it| it.path()).filter(|path| !files::is_discarded(path)).map(Self)
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// Makes it if need be.
    pub fn start_using(&self) -> Result<InUse> {
        self.0.parent().map(files::create_private_dir).transpose()?;
        // Only a prune that is removing it can stand in the way.
        let lock = lock::shared(&self.lock_path(), Duration::from_mins(30))?;
        lock.file().set_modified(SystemTime::now())?;
        fs::create_dir_all(&self.0)?;
        Ok(InUse { _lock: lock })
    }

    /// `None` while it is in use.
    pub(super) fn idle_since(&self) -> Option<SystemTime> {
        let Ok(lock) = self.lock_path().metadata() else {
            return self.0.metadata().ok()?.modified().ok();
        };
        lock::try_exclusive(&self.lock_path()).ok()?.and(lock.modified().ok())
    }

    /// Waits for any prune that is looking at it. Only the holder of its slot may call this.
    pub fn remove(&self) -> Result<()> {
        let _in_use = self.start_using()?;
        files::discard(&self.0)
    }

    /// Leaves it if it is in use, and says whether it has gone.
    pub fn remove_if_idle(&self) -> Result<bool> {
        let Some(_lock) = lock::try_exclusive(&self.lock_path())? else { return Ok(false) };
        // Half a cache must not pass for a whole one if we are killed.
        files::discard(&self.0)?;
        Ok(true)
    }

    fn lock_path(&self) -> PathBuf {
        self.0.with_added_extension("lock")
    }
}
