//! A project's own files: those that git tracks or would add.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

use ignore::WalkBuilder;

use crate::git::{Checkout, Git};

/// Folders of other people's code and of build output, which no scan enters.
pub const FOREIGN_FOLDERS: [&str; 3] = ["node_modules", "vendor", "target"];

const PYTHON_ENVIRONMENTS: [&str; 4] = [".venv", "venv", ".tox", ".nox"];

#[derive(Default)]
pub struct Listings {
    /// Each repository's files, sorted, from the first time that they were asked for.
    files: RefCell<HashMap<PathBuf, Vec<String>>>,
}

impl Listings {
    /// Sorted paths, relative to `dir`. A tracked file may have been deleted since.
    pub fn files_in(&self, dir: &Path) -> Vec<String> {
        let known: Option<Vec<String>> = self.look(dir, |all, prefix| {
            let first = all.partition_point(|path| path.as_str() < prefix);
            let inside = all[first..].iter().map_while(|path| path.strip_prefix(prefix));
            inside.filter(|path| !is_vendored(path)).map(String::from).collect()
        });
        // git knows of none if it is missing, or if the folder is itself an ignored one.
        known.filter(|files| !files.is_empty()).unwrap_or_else(|| walk(dir))
    }

    /// Whether `dir` has a file of that name. Where git cannot say, any that is there counts.
    pub fn has(&self, dir: &Path, name: &str) -> bool {
        let is_listed = |all: &[String], prefix: &str| {
            all.is_empty() || all.binary_search(&format!("{prefix}{name}")).is_ok()
        };
        self.look(dir, is_listed).unwrap_or(true) && dir.join(name).is_file()
    }

    /// Shows `look` the files of the repository around `dir`, and how those in `dir` start.
    fn look<T>(&self, dir: &Path, look: impl FnOnce(&[String], &str) -> T) -> Option<T> {
        let top = Checkout::top_above(dir)?;
        let mut listings = self.files.borrow_mut();
        let all = listings.entry(top.to_owned()).or_insert_with(|| ask_git(top));
        Some(look(all, &dir.strip_prefix(top).ok()?.join("").to_string_lossy()))
    }
}

/// Some projects commit their dependencies, which are still not theirs to check.
fn is_vendored(path: &str) -> bool {
    path.rsplit('/').skip(1).any(|folder| matches!(folder, "vendor" | "node_modules"))
}

fn never_entered() -> impl Iterator<Item = &'static str> {
    FOREIGN_FOLDERS.into_iter().chain(PYTHON_ENVIRONMENTS)
}

fn ask_git(top: &Path) -> Vec<String> {
    let list = Git::at(top).cmd(["ls-files", "-z", "--cached", "--others", "--exclude-standard"]);
    let list = list.args(never_entered().map(|folder| format!("--exclude={folder}/")));
    let output = list.bytes().unwrap_or_default();
    let mut files: Vec<String> =
        String::from_utf8_lossy(&output).split_terminator('\0').map(String::from).collect();
    files.sort();
    files.dedup();
    files
}

fn walk(dir: &Path) -> Vec<String> {
    let is_own = |entry: &ignore::DirEntry| {
        !never_entered().chain([".git"]).any(|name| entry.file_name() == name)
    };
    let entries = (WalkBuilder::new(dir).standard_filters(false))
        .git_ignore(true)
        .require_git(false)
        .filter_entry(is_own)
        .build();
    let mut files: Vec<String> = (entries.flatten())
        .filter(|entry| entry.file_type().is_some_and(|kind| !kind.is_dir()))
        .filter_map(|entry| Some(entry.path().strip_prefix(dir).ok()?.display().to_string()))
        .collect();
    files.sort();
    files
}
