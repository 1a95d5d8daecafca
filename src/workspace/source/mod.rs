//! Where a project's commits come from, and where they are checked out.

mod for_jobs;
mod names;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use fs_err::File;

use super::checked_out::CheckedOut;
use super::clean::{Order, Workspace};
use super::extent::Extent;
use super::mirror::{Mirror, Seen};
use super::workdir::{self, Baseline, Workdir};
use crate::config::values::Text;
use crate::config::{Config, Repo};
use crate::git::merge::Merge;
use crate::git::refs::Refs;
use crate::git::remote::{DOWNLOAD_TIMEOUT, Remote};
use crate::git::{Checkout, Commit, Git};
use crate::github;
use crate::model::{Sha, Slug};
use crate::store::caches::{InUse, WorkspaceId};
use crate::store::{RepoStore, RunFolder, Store};
use crate::sys::{Token, lock};

pub use for_jobs::OtherRepo;
pub use names::unknown_name;

#[derive(Clone)]
pub struct CommitSource {
    store: Store,
    records: RepoStore,
    origin: Remote,
    storage: Storage,
    /// A listing of origin that was just made, and spares the next fetch its own.
    listed: Option<Refs>,
}

#[derive(Clone)]
enum Storage {
    Mirror(Mirror),
    Workdir(Workdir),
}

/// A commit that is ready to be checked out.
pub struct Fetched {
    pub commit: Commit,
    seen: Seen,
    _in_use: Option<InUse>,
}

impl Fetched {
    pub fn refs(&self) -> &Refs {
        &self.seen.refs
    }

    /// Why origin's refs are as the user's checkout last saw them, if they are.
    pub fn origin_fault(&self) -> Option<&str> {
        self.seen.origin_fault.as_deref()
    }
}

impl CommitSource {
    pub fn of_repo(config: &Config, repo: &Repo, records: RepoStore) -> Self {
        let url = repo.remote();
        // The mirror may not exist yet, and a listing does not need it.
        let git = Git::at(repo.workdir.as_deref().unwrap_or(Path::new("/")))
            .setting(github::credential_setting(&repo.slug))
            .signed_in_as(&url)
            .with_lfs();
        let origin = Remote { git, url, timeout: config.network_timeout() };
        let storage = match repo.workdir {
            Some(_) => Storage::Workdir(Workdir::new(origin.clone(), records.clone())),
            None => Storage::Mirror(Mirror::of(origin.clone(), records.mirrors().path())),
        };
        Self { store: Store::at(config.state()), records, origin, storage, listed: None }
    }

    /// Like [`Self::of_repo`], in a workspace of our own even if the repo has a workdir.
    pub fn of_repo_afresh(config: &Config, repo: &Repo, records: RepoStore) -> Result<Self> {
        let mut repo = repo.clone();
        if let Some(workdir) = repo.workdir.take().filter(|_| repo.remote.is_none()) {
            let url = Git::at(&workdir).origin_in_full()?;
            repo.remote = Some(Text(url.context("the workdir has no `origin`")?));
        }
        Ok(Self::of_repo(config, &repo, records))
    }

    /// For the commits of the user's own checkout, which need not be pushed. `url` is its origin's.
    pub fn of_checkout(
        config: &Config,
        checkout: &Checkout,
        url: Option<&str>,
        records: RepoStore,
    ) -> Self {
        let sign_in = url.and_then(Slug::from_remote).as_ref().map(github::credential_setting);
        let url = url.unwrap_or_default().to_owned();
        let git = sign_in.into_iter().fold(checkout.git(), Git::setting).signed_in_as(&url);
        let origin = Remote { git: git.with_lfs(), url, timeout: config.network_timeout() };
        let mirror = Mirror::of_checkout(origin.clone(), checkout, records.mirrors().path());
        Self {
            store: Store::at(config.state()),
            records,
            origin,
            storage: Storage::Mirror(mirror),
            listed: None,
        }
    }

    /// Lets recovery find our git calls if we are killed during one.
    pub fn marked(mut self, token: &Token) -> Self {
        let (Storage::Mirror(Mirror { origin, .. }) | Storage::Workdir(Workdir { origin, .. })) =
            &mut self.storage;
        origin.git = origin.git.clone().marked(token);
        self
    }

    pub fn origin(&self) -> &Remote {
        &self.origin
    }

    /// For questions about the history that has been fetched.
    pub fn git(&self) -> Git {
        match &self.storage {
            Storage::Mirror(mirror) => mirror.git(),
            Storage::Workdir(workdir) => workdir.git().clone(),
        }
    }

    /// Where commits are checked out.
    pub fn path(&self, id: WorkspaceId) -> PathBuf {
        match &self.storage {
            Storage::Mirror(_) => self.records.workspace(id),
            Storage::Workdir(workdir) => workdir.path().to_owned(),
        }
    }

    pub fn workdir(&self) -> Option<&Workdir> {
        match &self.storage {
            Storage::Mirror(_) => None,
            Storage::Workdir(workdir) => Some(workdir),
        }
    }

    /// A workdir that is no checkout explains a failed listing better than git does.
    pub fn list(&self, with_default: bool) -> Result<Refs> {
        let listed = if with_default { self.origin.refs() } else { self.origin.branches() };
        listed.or_else(|error| {
            self.workdir().map(Workdir::verify).transpose()?;
            Err(error.context("could not list origin's branches"))
        })
    }

    /// What origin has now, as the next fetch will go by it.
    pub fn current_refs(&mut self) -> Result<&Refs> {
        let refs = self.listed.take().map_or_else(|| self.list(true), Ok)?;
        Ok(self.listed.insert(refs))
    }

    /// Brings `sha` with all that checking it out needs.
    pub fn fetch(&mut self, sha: &Sha) -> Result<Fetched> {
        let (listed, in_use) = (self.listed.take(), self.start_using()?);
        let _turn = self.take_turn()?;
        let (commit, seen) = match &self.storage {
            Storage::Mirror(mirror) => mirror.fetch(sha, listed)?,
            Storage::Workdir(workdir) => {
                workdir.origin.fetch([sha], &[]).run()?;
                let commit = workdir.git().commit(sha.as_str())?;
                (commit.with_context(|| format!("{sha} is no commit"))?, Seen::default())
            }
        };
        Ok(Fetched { commit, seen, _in_use: in_use })
    }

    /// Like [`Self::fetch`] for the checkout's files as they are now, which become a commit of ours
    /// alone. Origin is not asked. `scratch` is a folder of ours.
    pub fn snapshot(&self, scratch: &Path) -> Result<Fetched> {
        let (in_use, _turn) = (self.start_using()?, self.take_turn()?);
        let (commit, seen) = self.mirror()?.snapshot(scratch)?;
        Ok(Fetched { commit, seen, _in_use: in_use })
    }

    /// Merges the fetched commit into `base`, a branch's head in the listing that the fetch went by.
    /// If that can be done, it is the merge that will be checked out.
    pub fn merge(&self, fetched: &mut Fetched, base: &Sha) -> Result<Merge> {
        let _turn = self.take_turn()?;
        let merge = || self.git().merge(base, &fetched.commit.sha);
        let merged = match &self.storage {
            Storage::Mirror(mirror) => mirror.adding_objects(merge)?,
            Storage::Workdir(workdir) => {
                workdir.origin.fetch([base], &[]).run().and_then(|()| merge())?
            }
        };
        if let Merge::Made(sha) = &merged
            && *sha != fetched.commit.sha
        {
            fetched.commit = self.git().commit(sha.as_str())?.context("the merge has gone")?;
        }
        Ok(merged)
    }

    /// Lets git show how a fetch is getting on.
    pub fn show_progress(&mut self, shows: bool) {
        if let Storage::Mirror(mirror) = &mut self.storage {
            mirror.shows_progress = shows;
        }
    }

    /// Refuses a workdir that holds changes which are not ours. It touches nothing.
    pub fn inspect(&self) -> Result<Baseline> {
        self.workdir().map_or(Ok(Baseline::default()), Workdir::inspect)
    }

    /// `run` takes what stands in the commit's way in a workdir, which always gets the full `extent`.
    pub fn check_out(
        &self,
        fetched: &Fetched,
        id: WorkspaceId,
        extent: Extent,
        baseline: Baseline,
        run: &RunFolder,
    ) -> Result<CheckedOut> {
        if let Some(workdir) = self.workdir() {
            return workdir.check_out(&fetched.commit.sha, baseline, run);
        }
        let checked_out = self.clean_workspace(fetched, &fetched.commit.sha, id, extent)?;
        Workspace::new(&self.records, id)?.sweep_beside()?;
        Ok(checked_out)
    }

    /// Makes the workspace a fresh clone of `sha`, and leaves what is beside it.
    pub fn clean_workspace(
        &self,
        fetched: &Fetched,
        sha: &Sha,
        id: WorkspaceId,
        extent: Extent,
    ) -> Result<CheckedOut> {
        let (mirror, _turn) = (self.mirror()?, self.take_turn()?);
        Workspace::new(&self.records, id)?.check_out(Order {
            mirror,
            sha,
            seen: &fetched.seen,
            extent,
        })
    }

    /// The extent that the run is likely to want, before its plan is known. `workflows` is their folder.
    pub fn likely_extent(
        &self,
        fetched: &Fetched,
        id: WorkspaceId,
        workflows: &str,
    ) -> Result<Extent> {
        if let Some(extent) = Workspace::new(&self.records, id)?.last_extent() {
            return Ok(extent);
        }
        let look =
            self.git().cmd(["cat-file", "-e"]).arg(format!("{}:{workflows}", fetched.commit.sha));
        Ok(if look.answer()?.is_some() { Extent::BARE } else { Extent::FULL })
    }

    fn mirror(&self) -> Result<&Mirror> {
        let Storage::Mirror(mirror) = &self.storage else { bail!("a workdir is no workspace") };
        Ok(mirror)
    }

    /// Gives a new workspace its first files, so that its steps can be seen before any run.
    pub fn fill(&self, fetched: &Fetched, id: WorkspaceId, workflows: &str) -> Result<()> {
        if self.workdir().is_none() && !self.path(id).exists() {
            let _in_use = self.records.lane_folder(id).start_using()?;
            self.clean_workspace(
                fetched,
                &fetched.commit.sha,
                id,
                self.likely_extent(fetched, id, workflows)?,
            )?;
        }
        Ok(())
    }

    /// Undoes what a run did to a workdir. A workspace stays as it is until its next run.
    pub fn release(&self) -> Result<()> {
        self.workdir().map_or(Ok(()), |_| workdir::restore(&self.records))
    }

    /// The runs of all slots share the mirrors, and one at a time adds to them or links their files.
    fn take_turn(&self) -> Result<Option<File>> {
        let path = self.records.mirrors().path().with_file_name("fetching.lock");
        self.workdir()
            .is_none()
            .then(|| lock::unless_stopped(&path, 2 * DOWNLOAD_TIMEOUT))
            .transpose()
    }

    fn start_using(&self) -> Result<Option<InUse>> {
        self.workdir().is_none().then(|| self.records.mirrors().start_using()).transpose()
    }
}
