//! `<git-dir>/local-ci-status`: the last local result, which the push gate reads.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};
use fs_err as fs;

use crate::model::Grade;
use crate::sys::files;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Marker {
    /// HEAD when the run began; empty before the first commit.
    pub sha: String,
    pub result: Grade,
    /// Seconds since 1970.
    pub time: u64,
}

impl Marker {
    pub fn now(sha: &str, result: Grade) -> Self {
        let time = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
        Self { sha: sha.to_owned(), result, time }
    }

    pub fn path(git_dir: &Path) -> PathBuf {
        git_dir.join("local-ci-status")
    }

    /// `None` if there is no marker; an error if it is garbled.
    pub fn read(git_dir: &Path) -> Result<Option<Self>> {
        let path = Self::path(git_dir);
        let parse = |line: String| {
            Self::parse(&line).with_context(|| format!("{} is garbled", path.display()))
        };
        files::if_present(fs::read_to_string(&path))?.map(parse).transpose()
    }

    pub fn write(&self, git_dir: &Path) -> Result<()> {
        let line =
            format!("sha={} result={} ts={}\n", self.sha, self.result.result_word(), self.time);
        // One short write is never seen in part, and replacing the file would wait for the disk.
        let mut file = fs::File::options().create(true).write(true).open(Self::path(git_dir))?;
        file.write_all(line.as_bytes())?;
        Ok(file.set_len(line.len() as u64)?)
    }

    fn parse(line: &str) -> Option<Self> {
        let words = || line.trim_start_matches('\u{feff}').split_whitespace();
        let field = |name: &str| words().find_map(|word| word.strip_prefix(name));
        Some(Self {
            sha: field("sha=")?.to_owned(),
            result: Grade::from_result_word(field("result=")?)?,
            time: field("ts=")?.parse().ok()?,
        })
    }
}
