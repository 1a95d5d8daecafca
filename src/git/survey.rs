//! How a working tree differs from its commit. Nothing here writes.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::{GITLINK_MODE, Git};

/// One file as the index has it.
#[derive(Debug, Clone)]
pub struct Tracked {
    pub path: PathBuf,
    pub mode: String,
    pub id: String,
    /// git has been told not to look at it: sparse, skip-worktree or assume-unchanged.
    pub is_unwatched: bool,
}

/// One path that differs between two commits.
#[derive(Debug, Clone)]
pub struct Change {
    pub path: PathBuf,
    pub is_added: bool,
    pub drops_submodule: bool,
}

impl Tracked {
    pub fn is_submodule(&self) -> bool {
        self.mode == GITLINK_MODE
    }
}

impl Git {
    pub fn tracked(&self) -> Result<Vec<Tracked>> {
        let listing = self.cmd(["ls-files", "-z", "-v", "--stage"]).bytes()?;
        let parse = |row: &[u8]| {
            let tab = memchr::memchr(b'\t', row)?;
            let mut words = str::from_utf8(&row[..tab]).ok()?.split(' ');
            Some(Tracked {
                is_unwatched: !matches!(words.next()?, "H" | "M"),
                mode: words.next()?.to_owned(),
                id: words.next()?.to_owned(),
                path: OsStr::from_bytes(&row[tab + 1..]).into(),
            })
        };
        let rows = listing.split(|&byte| byte == 0).filter(|row| !row.is_empty());
        rows.map(parse).collect::<Option<_>>().context("git ls-files printed something unexpected")
    }

    /// Tracked files that differ from HEAD, staged or not. Submodules are left to the caller.
    pub fn modified(&self) -> Result<Vec<PathBuf>> {
        let status =
            self.cmd(["status", "--porcelain", "-z", "--no-renames", "--untracked-files=no"]);
        let rows = status.arg("--ignore-submodules=all").env("GIT_OPTIONAL_LOCKS", "0").fields()?;
        Ok(rows.iter().map(|row| OsStr::from_bytes(&row.as_bytes()[3..]).into()).collect())
    }

    /// What is neither tracked nor ignored: the files and nested repositories, then the outermost
    /// folders that hold nothing tracked, which may be empty.
    pub fn untracked(&self) -> Result<(Vec<PathBuf>, Vec<PathBuf>)> {
        let list = || self.cmd(["ls-files", "-z", "--others", "--exclude-standard"]);
        let (folders, files): (Vec<_>, Vec<_>) = (list().arg("--directory").fields()?.into_iter())
            .partition(|path| path.as_bytes().ends_with(b"/"));
        let files = if folders.is_empty() { files } else { list().fields()? };
        let tidy = |paths: Vec<_>| {
            paths.iter().map(|path| Path::new(path).components().collect()).collect()
        };
        Ok((tidy(files), tidy(folders)))
    }

    pub fn changes(&self, from: &str, to: &str) -> Result<Vec<Change>> {
        let diff = self.cmd(["diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none"]);
        let fields = diff.args([from, to]).fields()?;
        let change = |[row, path]: &[std::ffi::OsString; 2]| {
            // `:OLD_MODE NEW_MODE OLD_ID NEW_ID LETTER`
            let row = row.to_string_lossy();
            let modes: Vec<&str> = row.trim_start_matches(':').split(' ').take(2).collect();
            Change {
                path: path.into(),
                is_added: row.ends_with('A'),
                drops_submodule: matches!(modes[..], [GITLINK_MODE, new] if new != GITLINK_MODE),
            }
        };
        Ok(fields.as_chunks().0.iter().map(change).collect())
    }
}
