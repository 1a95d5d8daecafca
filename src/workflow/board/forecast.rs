//! What would become of each job, as far as that can be told before any has run.

use std::collections::{HashSet, VecDeque};

use serde::Serialize;
use serde_json::json;

use super::state::{JobState, LegId};
use super::{Board, News};
use crate::error::Problem;
use crate::model::Outcome;
use crate::text;
use crate::workflow::advice::Advice;

#[derive(Debug, Clone, Default)]
pub struct Forecast {
    pub jobs: Vec<JobForecast>,
    /// What is missing for the jobs that would run.
    pub advice: Vec<Advice>,
}

#[derive(Debug, Clone)]
pub struct JobForecast {
    /// Such as `ci/test (3.12)`.
    pub label: String,
    pub prospect: Prospect,
    /// All that a pattern may match it by.
    pub names: Vec<String>,
    /// For a job that would not run.
    pub outcome: Option<Outcome>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Prospect {
    Runs,
    /// Its matrix, runner or inputs come from an earlier job.
    Undecided,
    /// GitHub would skip it too.
    Skipped,
    LeftOut,
    CannotRun,
    /// It needs a job that cannot run.
    Blocked,
    /// An action of its could not be fetched.
    Unavailable,
    Invalid,
}

impl JobForecast {
    pub fn reason(&self) -> Option<String> {
        match &self.outcome {
            Some(Outcome::LeftOut { reason }) => Some(reason.clone()),
            Some(Outcome::CannotRun { lacking, skip }) => {
                Some(format!("it needs {lacking}; \"skip\": {} accepts that", json!([skip])))
            }
            Some(outcome) => Some(outcome.to_string()),
            None => {
                (self.prospect == Prospect::Undecided).then(|| "an earlier job decides".to_owned())
            }
        }
    }

    /// The entry of `workflows.skip` that would accept that it cannot run.
    pub fn skip(&self) -> Option<&str> {
        if let Some(Outcome::CannotRun { skip, .. }) = &self.outcome { Some(skip) } else { None }
    }
}

impl Board {
    /// Each job that runs is taken to pass.
    pub fn forecast(mut self) -> Forecast {
        self.play_through()
    }

    /// Keeps to the jobs that these words stand for, and to those that they need.
    pub fn pick(&mut self, words: &[String]) -> Result<(), Problem> {
        let mut played = self.clone();
        let labels: Vec<String> =
            played.play_through().jobs.into_iter().map(|it| it.label).collect();
        for word in words {
            let named: Vec<_> =
                played.rows.iter().filter(|row| row.names.answers_to(word)).collect();
            if named.is_empty() {
                let fix =
                    format!("the jobs are {}; --dry-run lists them all", text::some_of(&labels));
                return Err(Problem::refused(format!("no job is named `{word}`"), fix));
            }
            let legs = named.iter().flat_map(|row| &row.lineage);
            let needed: HashSet<String> = legs.flat_map(|leg| played.ids_needed_by(*leg)).collect();
            self.picks.extend(needed.into_iter().chain([word.clone()]));
        }
        Ok(())
    }

    fn play_through(&mut self) -> Forecast {
        let mut all = Forecast::default();
        self.is_forecast = true;
        loop {
            for news in self.news() {
                let News::Listed { job, label, outcome, .. } = news else { continue };
                let prospect = match (&outcome, &self.rows[job].state) {
                    (None, JobState::Due(_)) => Prospect::Runs,
                    (None, _) => Prospect::Undecided,
                    (Some(Outcome::Skipped { .. } | Outcome::Unaffected), _) => Prospect::Skipped,
                    (Some(Outcome::LeftOut { .. }), _) => Prospect::LeftOut,
                    (Some(Outcome::InvalidWorkflow { .. }), _) => Prospect::Invalid,
                    (Some(Outcome::Unavailable { .. }), _) => Prospect::Unavailable,
                    (Some(Outcome::Blocked { .. }), _) => Prospect::Blocked,
                    (Some(_), _) => Prospect::CannotRun,
                };
                all.jobs.push(JobForecast {
                    label,
                    names: self.rows[job].names.for_patterns(),
                    prospect,
                    outcome,
                });
            }
            let Some((job, ready)) = self.take_next() else { return all };
            all.advice.extend(ready.advice);
            self.finish(job, Outcome::Passed.into());
        }
    }

    /// Directly or through others.
    fn ids_needed_by(&self, LegId { call, job, .. }: LegId) -> Vec<String> {
        let call = &self.calls[call];
        let (mut needed, mut waiting) = (HashSet::new(), VecDeque::from([job]));
        while let Some(job) = waiting.pop_front() {
            waiting.extend(
                call.workflow.jobs[job].needs.iter().copied().filter(|&need| needed.insert(need)),
            );
        }
        needed.into_iter().map(|need| call.names.id_of(&call.workflow.jobs[need])).collect()
    }
}
