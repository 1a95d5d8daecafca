//! Runs as lines of a list.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::time::Duration;

use anyhow::Result;

use super::frame::Moment;
use super::site::ReportFolder;
use crate::model::{Run, RunId, RunStatus};
use crate::store::RepoStore;
use crate::store::overview::Brief;
use crate::store::results::Row;
use crate::text;

/// A run, or a verdict that has no record.
#[derive(Clone)]
pub struct RunLine {
    pub status: RunStatus,
    pub title: String,
    /// The branch as git names it, and as people read it.
    pub branch: String,
    pub reference: String,
    /// The commit in full, and as people read it.
    pub commit: String,
    pub summary: String,
    pub duration: Duration,
    pub time: Moment,
    pub link: Option<String>,
    pub is_working_dir: bool,
    pub run: Option<Run>,
}

impl RunLine {
    pub fn of_run(site: &ReportFolder<'_>, run: Run) -> Self {
        let entry = Self::new(&Brief::of_run(&run));
        Self { link: site.link(&Run::page(&run.repo, run.id)), run: Some(run), ..entry }
    }

    pub fn of_row(site: &ReportFolder<'_>, repo: &RepoStore, row: Row) -> Self {
        match repo.run_of(&row) {
            Ok(Some(run)) => Self::of_run(site, run),
            _ => Self::new(&Brief::of_row(row, None)),
        }
    }

    fn new(brief: &Brief) -> Self {
        let Brief { subject, status, .. } = brief;
        let title = match subject.title.as_str() {
            "" if subject.commit().is_none() => "Working directory".to_owned(),
            "" => format!("Commit {}", subject.short()),
            title => text::printable(title).into_owned(),
        };
        // The page outlives the moment, so it does not say for how long.
        let is_running = *status == RunStatus::Running;
        let summary = if is_running { "running" } else { &brief.summary };
        Self {
            status: *status,
            title,
            branch: subject.reference.clone(),
            reference: text::printable(&subject.name()).into_owned(),
            commit: subject.short(),
            summary: text::printable(summary).into_owned(),
            duration: brief.duration,
            time: Moment(brief.time),
            link: None,
            is_working_dir: subject.commit().is_none(),
            run: None,
        }
    }

    pub fn id(&self) -> Option<RunId> {
        self.run.as_ref().map(|run| run.id)
    }

    pub fn is_running(&self) -> bool {
        self.status == RunStatus::Running
    }

    pub fn took(&self) -> String {
        if self.is_running() { String::new() } else { text::precise_duration(self.duration) }
    }

    /// All that a small mark for the run stands for.
    pub fn caption(&self) -> String {
        let Self { status, commit, reference, title, .. } = self;
        format!("{status}: {title} ({reference}, {commit}) {}", self.took())
    }
}

/// The last `count` verdicts, newest first.
pub fn verdicts(site: &ReportFolder<'_>, repo: &RepoStore, count: usize) -> Result<Vec<RunLine>> {
    let rows = repo.results().latest(count)?;
    Ok(rows.into_iter().map(|row| RunLine::of_row(site, repo, row)).collect())
}

/// Those of the last `count` runs that are running, were cut short or had a working directory.
pub fn without_verdicts(
    site: &ReportFolder<'_>,
    repo: &RepoStore,
    verdicts: &[RunLine],
    count: usize,
) -> Vec<RunLine> {
    let known: HashSet<RunId> = verdicts.iter().filter_map(RunLine::id).collect();
    let others = repo.runs().take(count).filter(|folder| !known.contains(&folder.id));
    others.filter_map(|folder| Some(RunLine::of_run(site, site.run(repo, folder.id)?))).collect()
}

/// The `count` newest of both kinds, newest first.
pub fn newest<'a>(
    verdicts: &'a [RunLine],
    others: &'a [RunLine],
    count: usize,
) -> Vec<&'a RunLine> {
    let mut all: Vec<&RunLine> = verdicts.iter().chain(others).collect();
    all.sort_by_key(|entry| Reverse(entry.id()));
    all.truncate(count);
    all
}
