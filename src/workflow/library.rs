//! The repositories that hold remote actions and workflows. Each commit is fetched once.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result};
use fs_err as fs;

use crate::git::Git;
use crate::git::remote::Remote;
use crate::model::{Outcome, Sha, Slug};
use crate::store::Store;
use crate::store::caches::InUse;
use crate::sys::files::{self, Durability};
use crate::sys::interrupt;
use crate::{error, github, text};

/// How long we go by what a branch or a tag stood for.
const FRESH_FOR: Duration = Duration::from_hours(24);
const FETCH_TIMEOUT: Duration = Duration::from_mins(5);

pub struct Library {
    store: Store,
    /// That of the repo that is being checked.
    host: String,
    timeout: Duration,
    /// Within a run a name keeps its meaning, and one that has failed is not tried again.
    known: Mutex<HashMap<String, Result<RemoteRepo, Outcome>>>,
    in_use: Mutex<Vec<InUse>>,
}

/// One commit of another repository.
#[derive(Debug, Clone)]
pub struct RemoteRepo {
    /// `owner/repo`.
    pub name: String,
    pub reference: String,
    /// Its files, which nothing may change.
    pub dir: PathBuf,
}

impl Library {
    pub fn new(store: Store, host: &str, timeout: Duration) -> Self {
        Self {
            store,
            host: host.to_owned(),
            timeout,
            known: Mutex::default(),
            in_use: Mutex::default(),
        }
    }

    pub fn get(&self, name: &str, reference: &str) -> Result<RemoteRepo, Outcome> {
        let (mut known, whole) = (
            self.known.lock().unwrap_or_else(PoisonError::into_inner),
            format!("{name}@{reference}"),
        );
        let fetch = || {
            // An Enterprise server passes on to the public site what it does not have.
            let from = |host: &str| {
                self.fetch(
                    &format!("{host}/{name}").parse().map_err(anyhow::Error::msg)?,
                    reference,
                )
            };
            let dir = from(&self.host).or_else(|error| {
                if self.host == Slug::PUBLIC_HOST { Err(error) } else { from(Slug::PUBLIC_HOST) }
            });
            let failure = |error| Outcome::Unavailable {
                what: format!("could not fetch {whole}"),
                cause: error::explain(&error),
            };
            let dir =
                dir.map_err(|error| interrupt::pending().unwrap_or_else(|| failure(error)))?;
            Ok(RemoteRepo { name: name.to_owned(), reference: reference.to_owned(), dir })
        };
        known.entry(whole.clone()).or_insert_with(fetch).clone()
    }

    fn fetch(&self, slug: &Slug, reference: &str) -> Result<PathBuf> {
        files::create_private_dir(self.store.root())?;
        let git = Git::at(Path::new("/")).setting(github::credential_setting(slug));
        let remote = Remote { git, url: slug.web_url(), timeout: self.timeout };
        let sha = reference.parse().or_else(|_| self.look_up(&remote, reference))?;
        let folder = self.store.fetched_files(&name_for(&remote, sha.as_str()));
        self.in_use.lock().unwrap_or_else(PoisonError::into_inner).push(folder.start_using()?);
        let dir = folder.path().join("files");
        if !dir.is_dir() {
            let draft = tempfile::tempdir_in(folder.path())?;
            let (objects, files) = (draft.path().join("git"), draft.path().join("files"));
            remote
                .git
                .cmd(["init", "--quiet", "--bare", "--template=", "--object-format=sha1"])
                .arg(&objects)
                .run()?;
            let remote =
                Remote { git: remote.git.moved_to(&objects).env("GIT_DIR", &objects), ..remote };
            remote.fetch([&sha], &["--quiet", "--depth=1"]).timeout(FETCH_TIMEOUT).run()?;
            remote.git.export(&sha, &files)?;
            // Another slot may have been quicker.
            fs::rename(files, &dir)
                .or_else(|error| if dir.is_dir() { Ok(()) } else { Err(error) })?;
        }
        Ok(dir)
    }

    /// If the remote is out of reach, what the name last stood for does for another day.
    fn look_up(&self, remote: &Remote, reference: &str) -> Result<Sha> {
        let note =
            self.store.fetched_files(&name_for(remote, reference)).path().with_extension("ref");
        let last: Option<Sha> = fs::read_to_string(&note).ok().and_then(|sha| sha.parse().ok());
        let age = note.metadata().ok().and_then(|it| it.modified().ok()?.elapsed().ok());
        if let Some(sha) = last.as_ref().filter(|_| age.is_some_and(|age| age < FRESH_FOR)) {
            return Ok(sha.clone());
        }
        let sha = match (remote.refs(), last) {
            (Ok(refs), _) => {
                let found = refs.tag_or_full_ref(reference).or_else(|| refs.branch(reference));
                found.cloned().context("it has no such tag or branch")?
            }
            (Err(_), Some(last)) => last,
            (Err(error), None) => return Err(error),
        };
        files::create_parent(&note)?;
        files::write_atomic(&note, sha.as_str().as_bytes(), Durability::Cached)?;
        Ok(sha)
    }
}

fn name_for(remote: &Remote, reference: &str) -> String {
    text::digest([&remote.url.to_lowercase(), reference])[..32].to_owned()
}
