//! The entries of `actions/cache`, by GitHub's rules for keys and branches.

use std::cmp::Reverse;
use std::path::Path;
use std::time::{Duration, SystemTime};

use anyhow::Result;
use fs_err as fs;
use walkdir::WalkDir;

use super::machine::Places;
use super::search::Search;
use super::trigger::Change;
use crate::model::Trigger;
use crate::store::RepoStore;
use crate::store::caches::{CacheFolder, InUse};
use crate::sys::{copy, files, paths};
use crate::text;

/// On GitHub every source is newer than any cache. A workspace keeps its files' dates, and a build tool
/// must not take what another commit built for current.
const MADE_OLDER_BY: Duration = Duration::from_hours(10 * 365 * 24);
/// The entry is whole once its key is there.
const KEY: &str = "key";

pub struct SavedCaches {
    records: RepoStore,
    /// Those whose entries it may read, in order. It writes only to the first.
    scopes: Vec<String>,
}

/// What a step names: the patterns of its files, and its key.
#[derive(Clone)]
pub struct CacheName {
    pub paths: String,
    pub key: String,
}

pub struct SavedCache {
    pub key: String,
    folder: CacheFolder,
    saved: SystemTime,
    _in_use: Option<InUse>,
}

impl SavedCaches {
    pub fn new(records: RepoStore, change: &Change) -> Self {
        let of_branch = |name: &str| format!("branch {name}");
        let own = match change.subject.trigger() {
            Some(Trigger::NamedBranch | Trigger::TopicBranch) => {
                of_branch(&change.subject.reference)
            }
            Some(Trigger::PullRequest(number)) => format!("pull request {number}"),
            _ => "by hand".to_owned(),
        };
        let mut scopes = vec![own, of_branch(change.base()), of_branch(&change.default_branch)];
        scopes.dedup();
        Self { records, scopes }
    }

    /// In each scope, the entry with that key, or else the newest whose key starts with it or with a fallback.
    pub fn find(
        &self,
        name: &CacheName,
        fallbacks: &[&str],
        places: &Places,
    ) -> Result<Option<SavedCache>> {
        for scope in &self.scopes {
            let mut all = self.entries(scope, name, places);
            all.sort_by_key(|entry| Reverse(entry.saved));
            let place_of = |key: &&str| {
                let exact = all.iter().position(|entry| entry.key == *key);
                exact.or_else(|| all.iter().position(|entry| entry.key.starts_with(key)))
            };
            if let Some(place) = [&*name.key].iter().chain(fallbacks).find_map(place_of) {
                let entry = all.swap_remove(place);
                let in_use = Some(entry.folder.start_using()?);
                // A prune may have been quicker.
                return Ok(entry
                    .folder
                    .path()
                    .join(KEY)
                    .exists()
                    .then_some(SavedCache { _in_use: in_use, ..entry }));
            }
        }
        Ok(None)
    }

    /// Gives a line for the log. As on GitHub, a cache that cannot be saved fails no job.
    pub fn save_and_tell(&self, name: &CacheName, places: &Places) -> String {
        match self.save(name, places) {
            Ok(count) => format!("saved {} as `{}`", text::count(count, "file"), name.key),
            Err(error) => format!("could not save `{}`: {error:#}", name.key),
        }
    }

    /// Says how many files it saved. An entry that is there is never replaced.
    fn save(&self, name: &CacheName, places: &Places) -> Result<usize> {
        let search = Search::new(name.paths.lines(), &places.workspace, &places.home())
            .map_err(anyhow::Error::msg)?;
        let mut found = search.keeping_to(|root| is_kept(root, places)).files();
        found.retain(|file| {
            !file.starts_with(&places.scratch) || !file.is_symlink() || places.holds(file)
        });
        if found.is_empty()
            || self.entries(&self.scopes[0], name, places).iter().any(|it| it.key == name.key)
        {
            return Ok(0);
        }
        let is_bound = found.iter().any(|file| mentions(file, seat_of(places)));
        let folder = format!(
            "{}{}",
            prefix(&self.scopes[0], name, is_bound.then_some(places)),
            &text::digest([&name.key])[..16]
        );
        let folder = self.records.saved_cache(&folder);
        let _in_use = folder.start_using()?;
        let draft = tempfile::tempdir_in(folder.path())?;
        for file in &found {
            let stored = roots(places)
                .into_iter()
                .find_map(|(name, root)| Some(Path::new(name).join(file.strip_prefix(root).ok()?)));
            copy::entry(file, &draft.path().join(stored.unwrap_or_default()), Duration::ZERO)?;
        }
        // If this fails, another job has saved it meanwhile.
        if fs::rename(draft.path(), folder.path().join("files")).is_ok() {
            files::write_atomic(
                &folder.path().join(KEY),
                name.key.as_bytes(),
                files::Durability::Cached,
            )?;
        }
        Ok(found.len())
    }

    fn entries(&self, scope: &str, name: &CacheName, places: &Places) -> Vec<SavedCache> {
        let prefixes = [None, Some(places)].map(|bound| prefix(scope, name, bound));
        let read = |folder: CacheFolder| {
            let own = folder.path().file_name()?.to_str()?;
            let file =
                prefixes.iter().any(|it| own.starts_with(it)).then(|| folder.path().join(KEY))?;
            Some(SavedCache {
                key: fs::read_to_string(&file).ok()?,
                saved: file.metadata().ok()?.modified().ok()?,
                folder,
                _in_use: None,
            })
        };
        self.records.saved_caches().filter_map(read).collect()
    }
}

impl SavedCache {
    pub fn restore(&self, places: &Places) -> Result<()> {
        for (name, root) in roots(places) {
            let stored = self.folder.path().join("files").join(name);
            let mut checked = None;
            for entry in
                WalkDir::new(&stored).into_iter().flatten().filter(|it| !it.file_type().is_dir())
            {
                let to = root.join(entry.path().strip_prefix(&stored)?);
                let folder = to.parent().unwrap_or(root);
                if checked.as_deref() == Some(folder) || is_kept(folder, places) {
                    copy::entry(entry.path(), &to, MADE_OLDER_BY)?;
                    checked = Some(folder.to_owned());
                }
            }
        }
        Ok(())
    }
}

/// What an entry's paths count from, each with its name there.
fn roots(places: &Places) -> [(&'static str, &Path); 3] {
    [("workspace", &places.workspace), ("scratch", &places.scratch), ("elsewhere", Path::new("/"))]
}

/// Not what a job's home only links to, which is warm in any case, and nothing of the user's.
fn is_kept(path: &Path, places: &Places) -> bool {
    let is_temporary =
        || !path.starts_with(seat_of(places)) && paths::real(path).starts_with("/tmp");
    places.holds(path) || !places.is_wrapped && is_temporary()
}

/// The folder that holds all of the job's own.
fn seat_of(places: &Places) -> &Path {
    places.workspace.parent().unwrap_or(&places.workspace)
}

/// On GitHub every job has the same paths. Here an entry that names its own, as a virtual environment
/// does, would lead another workspace to this one's code. So it is `bound` to the places that it was saved from.
fn prefix(scope: &str, name: &CacheName, bound: Option<&Places>) -> String {
    let seat = bound.map(|places| seat_of(places).to_string_lossy()).unwrap_or_default();
    text::digest([scope, name.paths.trim(), &seat])[..16].to_owned()
}

fn mentions(file: &Path, folder: &Path) -> bool {
    if let Ok(target) = file.read_link() {
        return target.starts_with(folder);
    }
    let finder = memchr::memmem::Finder::new(folder.as_os_str().as_encoded_bytes());
    let search =
        |source| files::any_piece(source, finder.needle().len(), |it| finder.find(it).is_some());
    file.is_file() && std::fs::File::open(file).and_then(search).unwrap_or(false)
}
