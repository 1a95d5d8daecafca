//! Which of a commit's tracked files have been edited, and putting them back.
//!
//! It goes by stamps and bytes, and never by the `.git` that a check can change.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};
use std::io::{self, BufRead, BufReader};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use fs_err as fs;
use tempfile::TempDir;

use super::checked_out::{CheckedOut, PlacedTree};
use crate::config::values::PathGlobs;
use crate::sys::stamp::{self, FileStamp};
use crate::sys::watch::{self, FolderWatch};
use crate::sys::{files, parallel};

pub struct TrackedFiles {
    top: PathBuf,
    trees: Vec<PlacedTree>,
    /// Each file as it was at the last look; `None` if it was gone.
    stamps: Vec<(PathBuf, Option<FileStamp>)>,
    /// The place of each in `stamps`, for once the kernel names files.
    places: OnceCell<HashMap<PathBuf, usize>>,
    /// Those whose proper content is in `scratch`, where a missing one is meant to be missing.
    copied: HashSet<PathBuf>,
    scratch: TempDir,
    watch: FolderWatch,
    has_seen_all: bool,
}

impl TrackedFiles {
    /// Follows all but the `exempt`. `is_local` says that every step runs on this machine.
    pub fn new(
        files: CheckedOut,
        exempt: &PathGlobs,
        is_local: bool,
        scratch: &Path,
    ) -> Result<Self> {
        let followed = files.files.into_iter().filter(|(path, _)| !exempt.covers(path));
        Ok(Self {
            watch: FolderWatch::new(&files.top, is_local),
            top: files.top,
            trees: files.trees,
            stamps: followed.map(|(path, stamp)| (path, Some(stamp))).collect(),
            places: OnceCell::new(),
            copied: HashSet::new(),
            scratch: tempfile::tempdir_in(scratch)?,
            has_seen_all: true,
        })
    }

    /// The files that were changed since the last look, and are not as they should be.
    pub fn edited(&mut self) -> Result<Vec<PathBuf>> {
        let touched = self.touched()?;
        self.copy_originals(&touched)?;
        let differs = |path: &PathBuf| !is_same(&self.top.join(path), &self.proper(path));
        Ok(touched.into_iter().filter(differs).collect())
    }

    /// Like [`Self::edited`], for the edits that the kernel does not report, such as through a link.
    pub fn edited_unseen(&mut self) -> Result<Vec<PathBuf>> {
        if self.has_seen_all {
            return Ok(Vec::new());
        }
        self.watch = FolderWatch::new(&self.top, false);
        self.edited()
    }

    /// Takes the files as they are now for what they should be.
    pub fn accept(&mut self) -> Result<()> {
        for path in self.touched()? {
            copy(&self.top.join(&path), &self.proper(&path))?;
            self.copied.insert(path);
        }
        Ok(())
    }

    /// Puts back files that [`Self::edited`] gave, and keeps their edited form in `kept`.
    pub fn undo(&mut self, edited: &[PathBuf], kept: &Path) -> Result<()> {
        for path in edited {
            let file = self.top.join(path);
            // A folder on the way may have become a link to somewhere else.
            if file.parent().is_some_and(|dir| crate::sys::paths::real(dir) == dir) {
                if files::is_taken(&file) {
                    files::move_aside(&file, &kept.join(path))?;
                }
                copy(&self.proper(path), &file)?;
            }
        }
        self.touched().map(drop)
    }

    fn touched(&mut self) -> Result<Vec<PathBuf>> {
        let (top, stamps) = (&self.top, &self.stamps);
        let paths = || stamps.iter().map(|(path, _)| path.as_path());
        let reported = self.watch.changes(|| watch::folders_of(paths()));
        self.has_seen_all = reported.is_none();
        let mut suspects: Vec<usize> = match reported {
            Some(reported) => {
                let places =
                    self.places.get_or_init(|| paths().map(Path::to_owned).zip(0..).collect());
                reported.iter().filter_map(|path| places.get(path).copied()).collect()
            }
            None => (0..stamps.len()).collect(),
        };
        suspects.sort_unstable();
        suspects.dedup();
        let changed = parallel::on_each_core(&suspects, |share| {
            let now = share.iter().map(|&place| (place, FileStamp::of(top, &stamps[place].0)));
            now.filter(|&(place, now)| now != stamps[place].1).collect::<Vec<_>>()
        });
        let mut touched = Vec::new();
        for (place, now) in changed.concat() {
            self.stamps[place].1 = now;
            touched.push(self.stamps[place].0.clone());
        }
        if !touched.is_empty() {
            stamp::await_next_tick(self.scratch.path())?;
        }
        touched.sort();
        Ok(touched)
    }

    /// Has git write these files as the commit has them, with any filters applied.
    fn copy_originals(&mut self, paths: &[PathBuf]) -> Result<()> {
        let mut wanted: Vec<&PathBuf> =
            paths.iter().filter(|it| !self.copied.contains(*it)).collect();
        // A submodule comes after the tree that holds it.
        for (number, PlacedTree { prefix, sha, git }) in self.trees.iter().enumerate().rev() {
            let own: Vec<&PathBuf> =
                wanted.extract_if(.., |path| path.starts_with(prefix)).collect();
            if own.is_empty() {
                continue;
            }
            let index = self.scratch.path().join(format!("index-{number}"));
            let git = git.clone().env("GIT_INDEX_FILE", &index).setting("core.splitIndex=false");
            if !index.exists() {
                git.cmd(["read-tree"]).arg(sha).run()?;
            }
            let write = git.cmd(["checkout-index", "--force", "-z", "--stdin", "--prefix"]);
            let inside = own.iter().filter_map(|path| path.strip_prefix(prefix).ok());
            write.arg(self.proper(prefix).join("")).input(inside, 0).run()?;
        }
        self.copied.extend(paths.iter().cloned());
        Ok(())
    }

    fn proper(&self, path: &Path) -> PathBuf {
        self.scratch.path().join("files").join(path)
    }
}

/// Makes `to` what `from` is: a file, a link, or nothing.
fn copy(from: &Path, to: &Path) -> Result<()> {
    files::remove_tree(to)?;
    match from.symlink_metadata() {
        Ok(found) if found.is_symlink() => {
            files::create_parent(to)?;
            fs::os::unix::fs::symlink(fs::read_link(from)?, to)?;
        }
        Ok(found) if found.is_file() => {
            files::create_parent(to)?;
            fs::copy(from, to)?;
        }
        _ => {}
    }
    Ok(())
}

/// Whether git would see no difference.
fn is_same(one: &Path, other: &Path) -> bool {
    let tracked =
        |path: &Path| path.symlink_metadata().ok().filter(|it| it.is_file() || it.is_symlink());
    match (tracked(one), tracked(other)) {
        (Some(a), Some(b)) if a.is_file() && b.is_file() => {
            (a.len(), a.mode() & 0o100) == (b.len(), b.mode() & 0o100)
                && has_same_bytes(one, other).unwrap_or(false)
        }
        (Some(_), Some(_)) => one.read_link().ok() == other.read_link().ok(),
        (a, b) => a.is_none() && b.is_none(),
    }
}

/// The two are of one length.
fn has_same_bytes(one: &Path, other: &Path) -> io::Result<bool> {
    let (mut one, mut other) =
        (BufReader::new(fs::File::open(one)?), BufReader::new(fs::File::open(other)?));
    loop {
        let (a, b) = (one.fill_buf()?, other.fill_buf()?);
        let length = a.len().min(b.len());
        if length == 0 || a[..length] != b[..length] {
            return Ok(length == 0);
        }
        one.consume(length);
        other.consume(length);
    }
}
