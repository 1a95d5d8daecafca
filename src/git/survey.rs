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

    pub fn is_checked_out_submodule(&self, top: &Path) -> bool {
        self.is_submodule() && top.join(&self.path).join(".git").exists()
    }

    pub fn is_link(&self) -> bool {
        self.mode == "120000"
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
            self.cmd(["status", "--porcelain=v2", "-z", "--no-renames", "--untracked-files=no"]);
        let rows = status.arg("--ignore-submodules=all").env("GIT_OPTIONAL_LOCKS", "0").fields()?;
        let (mut modified, mut doubtful) = (Vec::new(), Vec::new());
        for row in rows.iter().map(|row| row.as_bytes()).filter(|row| !row.starts_with(b"#")) {
            // `1 XY SUB HEAD_MODE INDEX_MODE FILE_MODE HEAD_ID INDEX_ID PATH`; a conflict has two more.
            let columns = if row.starts_with(b"u") { 11 } else { 9 };
            let fields: Vec<&[u8]> = row.splitn(columns, |&byte| byte == b' ').collect();
            let path = PathBuf::from(OsStr::from_bytes(fields[fields.len() - 1]));
            match fields[..] {
                [b"1", b".M", _, _, was, mode, _, id, _]
                    if was == mode && mode.starts_with(b"100") =>
                {
                    doubtful.push((path, id));
                }
                _ => modified.push(path),
            }
        }
        // A file that was committed against its `.gitattributes` reads as modified however often it
        // is checked out. If it holds the commit's very bytes, nobody has changed it.
        for batch in doubtful.chunks(500) {
            let hash = self
                .cmd(["hash-object", "--no-filters", "--"])
                .args(batch.iter().map(|(path, _)| path));
            let ids = hash.answer()?.unwrap_or_default();
            let mut ids = ids.lines().map(str::as_bytes);
            modified.extend(
                batch.iter().filter(|(_, id)| ids.next() != Some(id)).map(|(path, _)| path.clone()),
            );
        }
        Ok(modified)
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
