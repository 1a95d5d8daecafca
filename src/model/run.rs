//! The record of one attempt, as `run.json` stores it and every view reads it.

use std::fmt;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::time::{millis, utc};
use super::{
    Grade, Label, Outcome, PlanSource, Policy, Recheck, State, StepId, StepRecord, Subject, Verdict,
};
use crate::text;

/// Runs count up from 1 in each repo.
pub type RunId = u64;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Run {
    pub id: RunId,
    pub repo: String,
    #[serde(flatten)]
    pub subject: Subject,
    pub policy: Policy,
    /// 1 for a commit's first check.
    pub attempt: usize,
    /// Whether its statuses go to GitHub.
    pub posts: bool,
    /// The name of a commit's status. A record from before 0.2.0 has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub context: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub recheck: Option<Recheck>,
    /// Whether a poll began it, so that a later poll may find it superseded.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_polled: bool,
    /// Whether it had values to mask, so that its artifacts must be searched before they are published.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub masks: bool,
    /// Whether it went without a secret that a named branch's run gets, and so cannot stand for one.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub lacks_secrets: bool,
    /// A digest of what the config said about workflows, if any ran.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub workflow_settings: Option<String>,
    /// A digest of the choice of jobs for which a later commit's `paths` may count from this one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub vouches_for: Option<String>,
    /// The slot that it had, counted from 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub slot: Option<usize>,
    #[serde(flatten, with = "super::plan::stored_source")]
    pub source: PlanSource,
    #[serde(with = "utc")]
    pub started: SystemTime,
    #[serde(with = "millis", rename = "duration_ms")]
    pub duration: Duration,
    /// In the order in which they became known.
    pub steps: Vec<StepRecord>,
    /// Set when a run under [`Policy::Commit`] ends.
    pub verdict: Option<Verdict>,
    /// Whether a process was still working on the run when the record was read.
    #[serde(skip)]
    pub running: bool,
}

/// A run of any policy, in one word.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RunStatus {
    Running,
    Ended(State),
    /// A `check` whose findings only warn.
    Warning,
    /// A `check` that found nothing to run.
    Nothing,
}

impl Run {
    /// It gets its id with its folder.
    pub fn new(repo: &str, subject: Subject, policy: Policy) -> Self {
        Self {
            id: 0,
            repo: repo.to_owned(),
            subject,
            policy,
            attempt: 1,
            posts: false,
            context: None,
            recheck: None,
            is_polled: false,
            masks: false,
            lacks_secrets: false,
            workflow_settings: None,
            vouches_for: None,
            slot: None,
            source: PlanSource::Project,
            started: SystemTime::now(),
            duration: Duration::ZERO,
            steps: Vec::new(),
            verdict: None,
            running: false,
        }
    }

    /// Where the run's page is, below the root of the web report.
    pub fn page(repo: &str, id: RunId) -> String {
        format!("{repo}/runs/{id}/index.html")
    }

    pub fn ended(&self) -> SystemTime {
        self.started + self.duration
    }

    /// How long it took, or has taken so far.
    pub fn elapsed(&self) -> Duration {
        if self.running { self.started.elapsed().unwrap_or_default() } else { self.duration }
    }

    pub fn status(&self) -> RunStatus {
        match (&self.verdict, self.policy) {
            _ if self.running => RunStatus::Running,
            (Some(verdict), _) => RunStatus::Ended(verdict.state),
            (None, Policy::Commit) => RunStatus::Ended(State::Error),
            (None, _) if self.was_cut_short() => RunStatus::Ended(State::Error),
            (None, policy) => match policy.grade_all(&self.steps) {
                Grade::Pass => RunStatus::Ended(State::Success),
                Grade::Skip => RunStatus::Nothing,
                Grade::Warn => RunStatus::Warning,
                Grade::Fail => RunStatus::Ended(State::Failure),
            },
        }
    }

    /// What happened, in a few words that may be published.
    pub fn summary(&self) -> String {
        match &self.verdict {
            _ if self.running => format!("running for {}", text::duration(self.elapsed())),
            Some(verdict) => verdict.summary.clone(),
            None if self.policy == Policy::Commit => Outcome::Interrupted.headline(),
            None => Verdict::of(self).summary,
        }
    }

    /// Whether it was told to stop, and so says nothing new about the code.
    pub fn was_cut_short(&self) -> bool {
        let mut outcomes = self.steps.iter().map(StepRecord::outcome_or_interrupted);
        outcomes.any(Outcome::is_cut_short)
    }

    pub fn was_superseded(&self) -> bool {
        self.steps.iter().any(|step| matches!(step.outcome, Some(Outcome::Superseded { .. })))
    }

    /// Whether views and statuses speak of its steps by their labels.
    pub fn names_its_steps(&self) -> bool {
        self.source != PlanSource::Config
    }

    /// In the order in which views show them: each job, and then its steps.
    pub fn step_ids(&self) -> impl DoubleEndedIterator<Item = StepId> + use<> {
        let mut ids: Vec<StepId> = StepId::of_all(&self.steps).collect();
        ids.sort_by_key(|&id| self.steps[id].job.unwrap_or(id));
        ids.into_iter()
    }

    /// The rows that its result goes by.
    pub fn judged(&self) -> impl Iterator<Item = &StepRecord> + Clone {
        self.steps.iter().filter(|step| step.is_judged())
    }

    /// The label, with that of any job before it.
    pub fn full_label(&self, id: StepId) -> String {
        let step = &self.steps[id];
        let job = step.job.map(|job| format!("{}: ", self.steps[job].label));
        job.unwrap_or_default() + &step.label
    }

    /// Whether all there is to show is the output of the config's `check`.
    pub fn is_one_command(&self) -> bool {
        !self.names_its_steps() && self.steps.len() == 1
    }

    /// The line above a step's output in a log of several steps.
    pub fn heading(&self, id: StepId) -> String {
        let (step, label) = (&self.steps[id], self.full_label(id));
        match &step.outcome {
            None => format!("==> {label}"),
            Some(outcome) if step.started => {
                format!("==> {label}: {outcome} ({})", text::precise_duration(step.duration))
            }
            Some(outcome) => format!("==> {label}: {outcome}"),
        }
    }

    pub fn reused_anything(&self) -> bool {
        self.steps.iter().any(|step| matches!(step.outcome, Some(Outcome::Reused { .. })))
    }

    /// The step to show first: the earliest that went wrong. A job stands aside for a step of its own.
    pub fn first_trouble(&self) -> Option<StepId> {
        let wrong = || self.step_ids().filter(|&id| self.steps[id].went_wrong());
        let first = wrong().find(|&id| self.steps[id].is_judged())?;
        wrong().find(|&id| self.steps[id].job == Some(first)).or(Some(first))
    }

    /// Ends the run from outside its steps. Those under way get `outcome`; if there are none, a
    /// step named `label` is added to carry it.
    pub fn halt(&mut self, label: &str, outcome: &Outcome) {
        if !self.steps.iter().any(StepRecord::is_under_way) {
            self.steps.push(StepRecord::ended(Label::bare(label), outcome.clone()));
        }
        let blocked = Outcome::Blocked { reason: outcome.headline() };
        for step in self.steps.iter_mut().filter(|step| step.outcome.is_none()) {
            step.outcome = Some(if step.started { outcome } else { &blocked }.clone());
        }
    }
}

impl RunStatus {
    pub fn is_green(self) -> bool {
        self == Self::Ended(State::Success)
    }
}

impl fmt::Display for RunStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Running => "running",
            Self::Ended(state) => state.word(),
            Self::Warning => "warning",
            Self::Nothing => "nothing",
        })
    }
}

impl Serialize for RunStatus {
    fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_str(self)
    }
}
