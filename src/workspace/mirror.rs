//! Our own store of a repository's objects. No check ever runs in it.
//!
//! It has no branches or tags, which could go stale or clash. Its refs only say which tips it holds
//! whole, so that a fetch brings just what is new.

use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use fs_err as fs;
use walkdir::WalkDir;

use crate::git::refs::Refs;
use crate::git::remote::{DOWNLOAD_TIMEOUT, Remote};
use crate::git::snapshot::Snapshotter;
use crate::git::{self, Checkout, Commit, Git};
use crate::model::Sha;
use crate::sys::files::{self, Durability};
use crate::sys::parallel;
use crate::{error, text};

/// Each is linked into the workspace for every run.
const MOST_FILES: usize = 100;

#[derive(Clone)]
pub struct Mirror {
    dir: PathBuf,
    /// Its git has the settings for all our calls. Its URL is empty if a checkout has no origin.
    pub origin: Remote,
    /// The user's own, if that is where the commit is.
    checkout: Option<Checkout>,
    pub shows_progress: bool,
}

/// The refs that a fresh clone gets.
#[derive(Default)]
pub struct Seen {
    pub refs: Refs,
    /// Set if origin could not be asked, so that they are the user's checkout's.
    pub origin_fault: Option<String>,
}

impl Mirror {
    pub fn of(origin: Remote, mirrors: &Path) -> Self {
        Self { dir: mirrors.join("origin"), origin, checkout: None, shows_progress: false }
    }

    /// It is kept apart, since it holds what the user has not pushed.
    pub fn of_checkout(origin: Remote, checkout: &Checkout, mirrors: &Path) -> Self {
        let checkout = Some(checkout.clone());
        Self { dir: mirrors.join("checkout"), checkout, ..Self::of(origin, mirrors) }
    }

    /// For the submodule at `path`. The user's copy of it stands in only where origin is out of reach
    /// in any case.
    pub fn of_submodule(&self, path: &Path, url: String, seen: &Seen) -> Result<Self> {
        let users = self.checkout.as_ref().filter(|_| seen.origin_fault.is_some());
        let users = users.map(|outer| outer.top.join(path)).filter(|top| top.join(".git").exists());
        let name = text::digest(
            [self.dir.as_os_str(), path.as_os_str(), url.as_ref()]
                .map(std::ffi::OsStr::as_encoded_bytes),
        );
        // git allows fewer protocols for a URL that comes from a repository's files.
        let git = self.origin.git.moved_to(Path::new("/")).env("GIT_PROTOCOL_FROM_USER", "0");
        Ok(Self {
            dir: self.dir.with_file_name(&name[..16]),
            origin: Remote { git, url, timeout: self.origin.timeout },
            checkout: users.map(|top| Checkout::around(&top)).transpose()?.flatten(),
            shows_progress: self.shows_progress,
        })
    }

    /// For another repository, which `git` can reach.
    pub fn beside(&self, git: Git, url: &str) -> Self {
        let origin = Remote { git, url: url.to_owned(), timeout: self.origin.timeout };
        Self {
            dir: self.dir.with_file_name(&text::digest([url])[..16]),
            ..Self::of(origin, &self.dir)
        }
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    pub fn git(&self) -> Git {
        self.origin.git.moved_to(&self.dir).env("GIT_DIR", &self.dir)
    }

    /// git for the working tree at `top`.
    pub fn git_in(&self, top: &Path) -> Git {
        let git = self.origin.git.moved_to(top);
        match &self.checkout {
            // This is how LFS finds the files of a commit that is not pushed yet.
            Some(users) => {
                git.env("GIT_ALTERNATE_OBJECT_DIRECTORIES", users.common_dir().join("objects"))
            }
            None => git,
        }
    }

    /// Origin's URL as a check may see it.
    pub fn public_url(&self) -> Option<String> {
        Some(git::without_credentials(&self.origin.url)).filter(|url| !url.is_empty())
    }

    /// Brings what a clone of origin would have now, and `sha`. `listed` spares asking origin.
    pub fn fetch(&self, sha: &Sha, listed: Option<Refs>) -> Result<(Commit, Seen)> {
        let listed = match (listed, &self.checkout) {
            (Some(refs), _) => Ok(refs),
            (None, Some(users)) if self.origin.url.is_empty() => users.last_seen_refs(),
            (None, Some(_)) => self.origin.refs(),
            (None, None) => Ok(self.origin.refs()?),
        };
        let listed = listed.map_err(|error| error::explain(&error));
        self.adding_objects(|| match self.fetch_listed(sha, &listed) {
            Err(_) if self.discard_if_damaged()? => self.fetch_listed(sha, &listed),
            fetched => fetched,
        })
    }

    /// Brings the files of the user's checkout as they are now, and origin's refs as that last saw them.
    pub fn snapshot(&self, scratch: &Path) -> Result<(Commit, Seen)> {
        let users = self.checkout.as_ref().context("only a checkout has a snapshot")?;
        self.adding_objects(|| {
            self.prepare()?;
            let not_asked = Err("it was not asked".to_owned());
            let (seen, snapshotter) = parallel::both(
                || self.fetch_for_checkout(users.head.as_ref(), &not_asked, users),
                || Snapshotter::new(&users.top, scratch),
            );
            let sha = snapshotter?.commit(users.head.as_ref(), &self.dir.join("objects/pack"))?;
            self.conclude(&sha, seen?)
        })
    }

    /// Tells the changes that `work` makes from a check's, which can reach the same files through
    /// its own links to them.
    pub fn adding_objects<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let census = self.dir.join("census");
        if self.dir.exists() && fs::read_to_string(&census).ok() != Some(self.census()) {
            self.discard_if_damaged()?;
        }
        let done = work()?;
        fs::write(census, self.census())?;
        Ok(done)
    }

    pub fn bring_from_origin<'a>(&self, shas: impl IntoIterator<Item = &'a Sha>) -> Result<()> {
        self.prepare()?;
        let shas: Vec<&Sha> = shas.into_iter().collect();
        // Only a checkout that is shallow itself can have left us so.
        if self.dir.join("shallow").exists() && self.checkout.is_some() && !shas.is_empty() {
            self.remote_at(&self.origin.url).fetch(shas.iter().copied(), &["--unshallow"]).run()?;
        }
        self.bring(&self.remote_at(&self.origin.url), shas)
    }

    /// If git finds fault with it, it goes, and the answer is true.
    pub fn discard_if_damaged(&self) -> Result<bool> {
        let fsck = self.git().cmd(["fsck", "--no-dangling", "--no-progress"]).output();
        let is_damaged = fsck.is_ok_and(|fsck| !fsck.status.success());
        if is_damaged && self.dir.exists() {
            files::discard(&self.dir)?;
            return Ok(true);
        }
        Ok(false)
    }

    fn fetch_listed(&self, sha: &Sha, listed: &Result<Refs, String>) -> Result<(Commit, Seen)> {
        self.prepare()?;
        let seen = if let Some(users) = &self.checkout {
            self.fetch_for_checkout(Some(sha), listed, users)?
        } else {
            let refs = listed.clone().map_err(anyhow::Error::msg)?;
            self.bring_from_origin(refs.tips().chain([sha]))?;
            Seen { refs, origin_fault: None }
        };
        self.conclude(sha, seen)
    }

    fn conclude(&self, sha: &Sha, seen: Seen) -> Result<(Commit, Seen)> {
        let commit = self.git().commit(sha.as_str())?;
        let commit = commit.with_context(|| format!("{sha} is no commit"))?;
        self.hold(&seen.refs.tips().chain([sha]).cloned().collect())?;
        self.pack_if_due();
        Ok((commit, seen))
    }

    /// A laptop with no network can still check a commit.
    fn fetch_for_checkout(
        &self,
        sha: Option<&Sha>,
        listed: &Result<Refs, String>,
        users: &Checkout,
    ) -> Result<Seen> {
        let from_origin = listed.clone().and_then(|refs| {
            let has_origin = !self.origin.url.is_empty();
            let brought = if has_origin { self.bring_from_origin(refs.tips()) } else { Ok(()) };
            brought.map(|()| refs).map_err(|error| error::explain(&error))
        });
        let seen = match from_origin {
            Ok(refs) => Seen { refs, origin_fault: None },
            Err(fault) => Seen { refs: users.last_seen_refs()?, origin_fault: Some(fault) },
        };
        let mut local = self.remote_at(&users.top.to_string_lossy());
        local.git = local.git.setting("protocol.file.allow=always");
        self.bring(&local, seen.refs.tips().chain(sha))?;
        Ok(seen)
    }

    fn bring<'a>(&self, from: &Remote, shas: impl IntoIterator<Item = &'a Sha>) -> Result<()> {
        let mut held = self.held()?;
        let wanted: Vec<&Sha> = shas.into_iter().filter(|&sha| held.insert(sha.clone())).collect();
        if wanted.is_empty() {
            return Ok(());
        }
        let volume = if self.shows_progress { "--progress" } else { "--quiet" };
        let fetch = from.fetch(wanted, &[volume, "--keep", "--update-shallow"]);
        fetch.show_progress(self.shows_progress).run()?;
        self.hold(&held)
    }

    fn remote_at(&self, url: &str) -> Remote {
        Remote { git: self.git(), url: url.to_owned(), timeout: self.origin.timeout }
    }

    fn held(&self) -> Result<BTreeSet<Sha>> {
        let lines = files::if_present(fs::read(self.dir.join("packed-refs")))?.unwrap_or_default();
        let lines = String::from_utf8_lossy(&lines);
        Ok(lines.lines().filter_map(|line| line.split_once(' ')?.0.parse().ok()).collect())
    }

    fn hold(&self, tips: &BTreeSet<Sha>) -> Result<()> {
        if *tips != self.held()? {
            let lines: Vec<String> =
                tips.iter().map(|sha| format!("{sha} refs/held/{sha}\n")).collect();
            files::write_atomic(
                &self.dir.join("packed-refs"),
                lines.concat().as_bytes(),
                Durability::Cached,
            )?;
        }
        Ok(())
    }

    /// Makes it if it is not there, and else clears what a git that was killed left.
    fn prepare(&self) -> Result<()> {
        if self.dir.exists() {
            let is_junk = |file: &PathBuf| {
                let name = file.file_name().unwrap_or_default().to_string_lossy();
                name.starts_with("tmp_")
                    || file.extension().is_some_and(|it| it == "lock" || it == "keep")
            };
            let all =
                files::paths_in(&self.dir).chain(files::paths_in(&self.dir.join("objects/pack")));
            return all.filter(is_junk).try_for_each(|file| files::remove_tree(&file));
        }
        let draft = self.dir.with_extension("draft");
        let git = self.origin.git.moved_to(Path::new("/")).env("GIT_DEFAULT_REF_FORMAT", "files");
        files::remove_tree(&draft)?;
        // Copying the user's packs takes a fraction of the time that fetching them would.
        let is_seeded = self.checkout.as_ref().filter(|it| it.is_complete()).is_some_and(|users| {
            let git = git.clone().setting("protocol.file.allow=always");
            let clone =
                git.cmd(["clone", "--bare", "--no-hardlinks", "--dissociate", "--template="]);
            clone.arg("--").arg(&users.top).arg(&draft).timeout(DOWNLOAD_TIMEOUT).run().is_ok()
        });
        if !is_seeded {
            files::remove_tree(&draft)?;
            git.cmd(["init", "--bare", "--template=", "--object-format=sha1"]).arg(&draft).run()?;
        }
        Ok(fs::rename(draft, &self.dir)?)
    }

    /// A hash of the names, sizes and modes of its object files, none of which git ever changes.
    fn census(&self) -> String {
        let all = WalkDir::new(self.dir.join("objects")).sort_by_file_name().into_iter().flatten();
        text::digest(all.filter_map(|file| {
            let found = file.metadata().ok().filter(std::fs::Metadata::is_file)?;
            Some(format!("{} {} {}", file.file_name().display(), found.len(), found.mode()))
        }))
    }

    /// Merges the small packs and leaves the large ones. If it fails, runs are only slower.
    fn pack_if_due(&self) {
        if WalkDir::new(self.dir.join("objects")).into_iter().nth(MOST_FILES).is_some() {
            let repack = ["repack", "-q", "-d", "-n", "--geometric=2", "--no-write-bitmap-index"];
            let _ = self.git().cmd(repack).timeout(DOWNLOAD_TIMEOUT).run();
        }
    }
}
