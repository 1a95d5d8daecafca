//! `results.tsv`: one line for each check of a commit.

use std::collections::HashMap;
use std::io::Write;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::Result;
use fs_err as fs;

use super::RepoStore;
use crate::model::{RunId, Sha, State};
use crate::sys::lines::LinesBackwards;
use crate::sys::{files, lock};
use crate::text;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Row {
    pub time: SystemTime,
    pub sha: Sha,
    pub state: State,
    pub duration: Duration,
    pub reference: String,
    pub log: PathBuf,
    /// `None` for a row with no run folder.
    pub run: Option<RunId>,
}

pub struct Results(PathBuf);

impl Row {
    fn parse(line: &[u8]) -> Option<Self> {
        let line = String::from_utf8_lossy(line);
        let line = line.trim_start_matches('\u{feff}').trim_end_matches('\r');
        let [time, sha, state, seconds, reference, log] = line.split('\t').collect::<Vec<_>>()[..]
        else {
            return None;
        };
        Some(Self {
            time: humantime::parse_rfc3339_weak(time).ok()?,
            sha: sha.parse().ok()?,
            state: state.parse().ok()?,
            duration: Duration::from_secs(seconds.parse().ok()?),
            reference: reference.to_owned(),
            log: log.into(),
            run: run_in(log),
        })
    }

    fn line(&self) -> String {
        let Self { sha, state, .. } = self;
        let (time, seconds) = (text::timestamp(self.time), self.duration.as_secs());
        let (reference, log) = (text::printable(&self.reference), self.log.to_string_lossy());
        format!("{time}\t{sha}\t{state}\t{seconds}\t{reference}\t{}\n", text::printable(&log))
    }
}

/// The format has six columns, so the last, `…/runs/<id>/<sha>.log`, also names the run.
fn run_in(log: &str) -> Option<RunId> {
    let (folder, _) = log.rsplit_once('/')?;
    folder.rsplit_once("/runs/")?.1.parse().ok()
}

impl RepoStore {
    pub fn results(&self) -> Results {
        Results(self.dir.join("results.tsv"))
    }
}

impl Results {
    pub fn path(&self) -> &Path {
        &self.0
    }

    /// The file's length, which changes with every new verdict.
    pub fn bytes(&self) -> u64 {
        self.0.metadata().map_or(0, |metadata| metadata.len())
    }

    /// Shows `visit` each row, newest first, until it breaks. A line that is no row is passed over.
    pub fn visit<T>(&self, mut visit: impl FnMut(Row) -> ControlFlow<T>) -> Result<Option<T>> {
        self.visit_lines(|line| Row::parse(line).map_or(ControlFlow::Continue(()), &mut visit))
    }

    /// The newest row that has `words` somewhere in it and that `is_wanted`.
    pub fn find(&self, words: &str, is_wanted: impl Fn(&Row) -> bool) -> Result<Option<Row>> {
        let finder = memchr::memmem::Finder::new(words);
        self.visit_lines(|line| {
            let row = finder.find(line).and_then(|_| Row::parse(line)).filter(&is_wanted);
            row.map_or(ControlFlow::Continue(()), ControlFlow::Break)
        })
    }

    /// The commit's verdict.
    pub fn latest_of(&self, sha: &Sha) -> Result<Option<Row>> {
        self.find(sha.as_str(), |row| row.sha == *sha)
    }

    /// The last `count` rows, newest first.
    pub fn latest(&self, count: usize) -> Result<Vec<Row>> {
        let mut rows = Vec::new();
        self.visit(|row| {
            rows.push(row);
            if rows.len() < count { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        })?;
        Ok(rows)
    }

    /// Every row of each of these commits, newest first, in one pass.
    pub fn attempts<'a>(
        &self,
        shas: impl IntoIterator<Item = &'a Sha>,
    ) -> Result<HashMap<&'a str, Vec<Row>>> {
        let mut attempts: HashMap<&str, Vec<Row>> =
            shas.into_iter().map(|sha| (sha.as_str(), Vec::new())).collect();
        if !attempts.is_empty() {
            self.visit_lines(|line| {
                let mut tabs = memchr::memchr_iter(b'\t', line);
                let sha =
                    tabs.next().zip(tabs.next()).map(|(before, after)| &line[before + 1..after]);
                if let Some(rows) = sha.and_then(|sha| attempts.get_mut(str::from_utf8(sha).ok()?))
                {
                    rows.extend(Row::parse(line));
                }
                ControlFlow::<()>::Continue(())
            })?;
        }
        Ok(attempts)
    }

    /// Every row of one commit, newest first.
    pub fn attempts_of(&self, sha: &Sha) -> Result<Vec<Row>> {
        Ok(self.attempts([sha])?.into_values().flatten().collect())
    }

    pub fn append(&self, row: &Row) -> Result<()> {
        // Another slot's line must not pass for a torn one while it is being written.
        let mut file = lock::exclusive(&self.0, Duration::from_mins(1))?;
        self.set_aside_torn_line(&file)?;
        file.write_all(row.line().as_bytes())?;
        Ok(file.sync_data()?)
    }

    /// Ending a torn line could turn it into a verdict, so it moves to `results.torn` instead.
    fn set_aside_torn_line(&self, file: &fs::File) -> Result<()> {
        let end = files::tail(&self.0, 64 << 10)?;
        let torn = &end[memchr::memrchr(b'\n', &end).map_or(0, |at| at + 1)..];
        if !torn.is_empty() {
            let kept = self.0.with_extension("torn");
            fs::File::options()
                .create(true)
                .append(true)
                .open(kept)?
                .write_all(&[torn, b"\n"].concat())?;
            file.set_len(self.bytes() - torn.len() as u64)?;
        }
        Ok(())
    }

    fn visit_lines<T>(&self, mut visit: impl FnMut(&[u8]) -> ControlFlow<T>) -> Result<Option<T>> {
        let Some(file) = files::if_present(fs::File::open(&self.0))? else { return Ok(None) };
        let mut lines = LinesBackwards::new(file)?;
        while let Some(line) = lines.previous()? {
            if let ControlFlow::Break(found) = visit(line) {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(256))]

        #[test]
        fn any_ref_and_path_make_one_row_that_reads_back(reference in "(?s).*", log in "(?s).*") {
            let row = Row {
                time: SystemTime::UNIX_EPOCH,
                sha: "a".repeat(40).parse().unwrap(),
                state: State::Failure,
                duration: Duration::from_secs(41),
                reference: reference.clone(),
                log: log.into(),
                run: None,
            };
            let line = row.line();
            prop_assert_eq!(line.matches('\n').count(), 1);
            let read = Row::parse(line.trim_end_matches('\n').as_bytes()).unwrap();
            prop_assert_eq!((read.sha, read.state), (row.sha, row.state));
            prop_assert_eq!(read.reference, text::printable(&reference));
        }
    }
}
