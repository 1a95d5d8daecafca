//! The jobs of one run: which are known so far, which may start, and how the others ended.
//!
//! A job is taken apart into its legs only when all that it needs has ended, as on GitHub.

mod conclusion;
mod expansion;
mod forecast;
mod listing;
mod names;
mod state;

use std::collections::HashMap;
use std::sync::Arc;

use self::conclusion::{Conclusion, JobResult};
use self::state::{Call, JobState, LegId, Legs, ListedJob};
use super::event::Particulars;
use super::files::Workflows;
use super::job::{JobEnding, ReadyJob};
use super::supplies::Supplies;
use crate::config::JobChoice;
use crate::model::Outcome;

pub use forecast::{Forecast, JobForecast, Prospect};

/// What the config and the run bring to the workflows.
pub struct Terms {
    pub choice: JobChoice,
    /// All that the config has. One that is withheld from this run is empty.
    pub secrets: Vec<(String, String)>,
    pub particulars: Particulars,
    pub supplies: Arc<Supplies>,
}

/// A job is known by its number here.
#[derive(Clone)]
pub enum News {
    /// There is such a job. With an outcome, it will not run. A file's own row is no job.
    Listed { job: usize, label: String, is_job: bool, outcome: Option<Outcome> },
    /// It was to run, and now will not.
    Dropped(usize, Outcome),
    /// It is running, and is to stop.
    Cancelled(usize, Outcome),
}

#[derive(Clone)]
pub struct Board {
    workflows: Workflows,
    supplies: Arc<Supplies>,
    choice: JobChoice,
    /// If there are any, the other jobs are not even listed.
    picks: Vec<String>,
    is_forecast: bool,
    calls: Vec<Call>,
    rows: Vec<ListedJob>,
    /// The rows of files that do not start, until they are listed.
    idle_files: Vec<(names::Names, Outcome)>,
    /// How often each label has been given out, in lower case.
    labels: HashMap<String, usize>,
    /// How many jobs there are, or will be at least.
    size: usize,
    /// Set once no job may start any more.
    abandoned: Option<Outcome>,
    news: Vec<News>,
}

impl Board {
    /// What has happened since the last call.
    pub fn news(&mut self) -> Vec<News> {
        self.advance();
        std::mem::take(&mut self.news)
    }

    /// A job that may start now, which then counts as running.
    pub fn take_next(&mut self) -> Option<(usize, Box<ReadyJob>)> {
        let running: Vec<&ListedJob> =
            self.rows.iter().filter(|row| matches!(row.state, JobState::Running)).collect();
        let has_room = |leg: &LegId| {
            let beside = running
                .iter()
                .filter(|row| row.lineage.iter().any(|it| it.is_of_same_job_as(*leg)));
            self.legs(*leg).is_none_or(|legs| beside.count() < legs.strategy.most_at_once)
        };
        let is_next = |row: &ListedJob| {
            matches!(row.state, JobState::Due(_)) && row.lineage.iter().all(has_room)
        };
        let next = self.rows.iter().position(is_next)?;
        match std::mem::replace(&mut self.rows[next].state, JobState::Running) {
            JobState::Due(task) => Some((next, task)),
            _ => None,
        }
    }

    pub fn finish(&mut self, job: usize, JobEnding { outcome, outputs }: JobEnding) {
        let result = JobResult::of(&outcome);
        self.rows[job].state = JobState::Over(Conclusion { result, outputs });
        let ListedJob { names, lineage, .. } = self.rows[job].clone();
        for failed in lineage.into_iter().filter(|_| result == JobResult::Failure) {
            if self.legs(failed).is_some_and(|legs| legs.strategy.fails_fast) {
                let outcome =
                    Outcome::Blocked { reason: format!("fail-fast, after {}", names.label) };
                let is_sibling = |leg: &LegId| leg.is_of_same_job_as(failed) && *leg != failed;
                self.stop(|row| row.lineage.iter().any(is_sibling), &outcome);
            }
        }
    }

    /// Ends every job that has not started. Those that have are to stop.
    pub fn abandon(&mut self, outcome: &Outcome) {
        self.abandoned = Some(outcome.clone());
        self.stop(|_| true, outcome);
    }

    /// Whether the commit's files are not all that decides what the jobs do.
    pub fn reads_event(&self) -> bool {
        self.calls.iter().any(|call| call.workflow.reads_event)
    }

    fn stop(&mut self, is_meant: impl Fn(&ListedJob) -> bool, outcome: &Outcome) {
        for (job, row) in self.rows.iter_mut().enumerate().filter(|(_, row)| is_meant(row)) {
            match row.state {
                JobState::Due(_) => {
                    row.state = JobState::Over(JobResult::Cancelled.into());
                    self.news.push(News::Dropped(job, outcome.clone()));
                }
                JobState::Running => self.news.push(News::Cancelled(job, outcome.clone())),
                JobState::Over(_) => {}
            }
        }
    }

    fn legs(&self, LegId { call, job, .. }: LegId) -> Option<&Legs> {
        self.calls[call].jobs[job].as_ref()
    }
}
