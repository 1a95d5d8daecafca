//! `<git-dir>/local-ci-status`: the last local result, which the push gate reads.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};
use fs_err as fs;

use crate::model::{Grade, Sha};
use crate::sys::files;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Marker {
    /// HEAD when the run began; `None` before the first commit.
    pub sha: Option<Sha>,
    pub result: Grade,
    /// Seconds since 1970.
    pub time: u64,
}

impl Marker {
    pub fn now(sha: Option<&Sha>, result: Grade) -> Self {
        let time = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
        Self { sha: sha.cloned(), result, time }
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

    /// Whether this takes the place of what was read, in a checkout at `head`. `is_whole` says that
    /// its run left no step out.
    pub fn replaces(
        &self,
        before: &Result<Option<Self>>,
        head: Option<&Sha>,
        is_whole: bool,
    ) -> bool {
        let is_of_head = |marker: &Self| marker.sha.as_ref() == head;
        let result_before = match before {
            // What is known of HEAD matters more to a push than a verdict on some other commit.
            Ok(Some(before)) if is_of_head(before) && !is_of_head(self) => return false,
            Ok(before) => before.as_ref().map_or(Grade::Skip, |before| before.result),
            // A garbled marker blocks a push, as FAIL does.
            Err(_) => Grade::Fail,
        };
        // A run that left steps out can only say worse.
        is_whole || self.result >= result_before.max(Grade::Warn)
    }

    pub fn write(&self, git_dir: &Path) -> Result<()> {
        let sha = self.sha.as_ref().map_or("", Sha::as_str);
        let line = format!("sha={sha} result={} ts={}\n", self.result.result_word(), self.time);
        // One short write is never seen in part, and replacing the file would wait for the disk.
        let mut file = fs::File::options().create(true).write(true).open(Self::path(git_dir))?;
        file.write_all(line.as_bytes())?;
        Ok(file.set_len(line.len() as u64)?)
    }

    fn parse(line: &str) -> Option<Self> {
        let words = || line.trim_start_matches('\u{feff}').split_whitespace();
        let field = |name: &str| words().find_map(|word| word.strip_prefix(name));
        Some(Self {
            sha: field("sha=")?.parse().ok(),
            result: Grade::from_result_word(field("result=")?)?,
            time: field("ts=")?.parse().ok()?,
        })
    }
}
