//! What the board knows of each workflow under way, each of its jobs, and each leg.

use std::sync::Arc;

use super::conclusion::{Conclusion, JobResult};
use super::names::Names;
use crate::workflow::expression::{Course, Scope, Value};
use crate::workflow::file::{Job, Workflow};
use crate::workflow::files::Workflows;
use crate::workflow::job::ReadyJob;
use crate::workflow::library::RemoteRepo;
use crate::workflow::secrets::SecretContext;

/// A workflow that has started, or that a job has called.
#[derive(Clone)]
pub struct Call {
    pub workflow: Arc<Workflow>,
    /// The repository that has it, with all its workflows, unless that is the one being checked.
    pub origin: Option<(RemoteRepo, Workflows)>,
    pub names: Names,
    pub scope: Scope,
    /// The `github` context of a push that would have started it too, for a pull request.
    pub as_push: Option<Value>,
    pub secrets: SecretContext,
    /// The legs that it is part of, from the outermost.
    pub lineage: Vec<LegId>,
    /// For each of the workflow's jobs, once all that it needs have ended.
    pub jobs: Vec<Option<Legs>>,
    pub conclusion: Option<Conclusion>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct LegId {
    pub call: usize,
    pub job: usize,
    pub leg: usize,
}

#[derive(Clone)]
pub struct Legs {
    pub parts: Vec<LegBody>,
    pub strategy: Strategy,
    /// Of all the jobs before it, and not only those that it names.
    pub course: Course,
    pub conclusion: Option<Conclusion>,
}

#[derive(Clone, Copy)]
pub struct Strategy {
    pub fails_fast: bool,
    pub most_at_once: usize,
}

#[derive(Clone, Copy)]
pub enum LegBody {
    Listed(usize),
    Call(usize),
}

/// What the user sees as one job.
#[derive(Clone)]
pub struct ListedJob {
    pub names: Names,
    pub lineage: Vec<LegId>,
    pub state: JobState,
}

#[derive(Clone)]
pub enum JobState {
    Due(Box<ReadyJob>),
    Running,
    Over(Conclusion),
}

impl LegId {
    pub fn is_of_same_job_as(self, other: Self) -> bool {
        (self.call, self.job) == (other.call, other.job)
    }
}

impl Call {
    pub fn new(
        workflow: Arc<Workflow>,
        names: Names,
        scope: Scope,
        secrets: SecretContext,
    ) -> Self {
        let jobs = vec![None; workflow.jobs.len()];
        Self {
            workflow,
            origin: None,
            names,
            scope,
            as_push: None,
            secrets,
            lineage: Vec::new(),
            jobs,
            conclusion: None,
        }
    }

    /// The jobs that `job` needs, each with its legs. `None` until all have ended.
    pub fn needs_of(&self, job: &Job) -> Option<Vec<EndedJob<'_>>> {
        job.needs.iter().map(|&place| self.ended(place)).collect()
    }

    pub fn all_jobs(&self) -> Option<Vec<EndedJob<'_>>> {
        (0..self.jobs.len()).map(|place| self.ended(place)).collect()
    }

    fn ended(&self, place: usize) -> Option<EndedJob<'_>> {
        let Legs { course, conclusion, .. } = self.jobs[place].as_ref()?;
        Some(EndedJob {
            id: &self.workflow.jobs[place].id,
            conclusion: conclusion.as_ref()?,
            before: *course,
        })
    }
}

/// A job that has ended.
pub struct EndedJob<'a> {
    pub id: &'a str,
    pub conclusion: &'a Conclusion,
    before: Course,
}

impl EndedJob<'_> {
    pub fn context(all: &[Self]) -> Value {
        Value::object(all.iter().map(|need| (need.id, need.conclusion.context())))
    }

    /// A failure or a skip carries on down a chain of jobs, past any that ran in spite of it.
    pub fn course(all: &[Self]) -> Course {
        let any = |result: JobResult, course: Course| {
            all.iter().any(|it| it.conclusion.result == result || it.before == course)
        };
        if any(JobResult::Failure, Course::Failure) {
            Course::Failure
        } else if all
            .iter()
            .all(|it| it.conclusion.result == JobResult::Success && it.before == Course::Success)
        {
            Course::Success
        } else {
            Course::Skipped
        }
    }
}
