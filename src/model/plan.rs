//! What a run is to do: jobs, each a list of steps.

use std::collections::HashMap;
use std::ops::Index;

use serde::{Deserialize, Serialize};

use super::{Step, StepId};

#[derive(Debug, Clone, Default)]
pub struct Plan {
    /// Of all jobs, in order.
    steps: Vec<Step>,
    jobs: Vec<Job>,
}

/// Steps that share their files. A job of a commit starts in a clean workspace.
#[derive(Debug, Clone)]
pub struct Job {
    pub steps: Vec<StepId>,
}

/// Who says what a run's steps are.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "bool", into = "bool")]
pub enum PlanSource {
    /// The config's `check`: one step, whose label says nothing.
    Config,
    /// The project's own files.
    Project,
}

impl Plan {
    /// Each step's `needs` are places in `steps`.
    pub fn of_one_job(steps: Vec<Step>) -> Self {
        Self { jobs: vec![Job { steps: StepId::of_all(&steps).collect() }], steps }
    }

    pub fn jobs(&self) -> &[Job] {
        &self.jobs
    }

    pub fn steps(&self) -> &[Step] {
        &self.steps
    }

    pub fn ids(&self) -> impl DoubleEndedIterator<Item = StepId> + use<> {
        StepId::of_all(&self.steps)
    }

    /// The steps that are wanted, with all that they need.
    pub fn narrowed(self, is_wanted: impl Fn(&Step) -> bool) -> Self {
        let mut is_kept: Vec<bool> = self.steps.iter().map(is_wanted).collect();
        for id in self.ids().rev() {
            for &need in &self[id].needs {
                is_kept[need] |= is_kept[id];
            }
        }
        let kept: Vec<StepId> = self.ids().filter(|&id| is_kept[id]).collect();
        self.rearranged(&kept)
    }

    /// Only the steps of `order`, in that order.
    pub fn rearranged(self, order: &[StepId]) -> Self {
        let new_id: HashMap<&StepId, StepId> = order.iter().zip(StepId::of_all(order)).collect();
        let renumber = |ids: &[StepId]| -> Vec<StepId> {
            let mut ids: Vec<StepId> =
                ids.iter().filter_map(|id| new_id.get(id)).copied().collect();
            ids.sort();
            ids
        };
        let step = |&id: &StepId| Step { needs: renumber(&self[id].needs), ..self[id].clone() };
        Self {
            steps: order.iter().map(step).collect(),
            jobs: self.jobs.iter().map(|job| Job { steps: renumber(&job.steps) }).collect(),
        }
    }
}

impl Index<StepId> for Plan {
    type Output = Step;

    fn index(&self, id: StepId) -> &Step {
        &self.steps[id]
    }
}

/// A record says only whether the plan was a single command.
impl From<bool> for PlanSource {
    fn from(is_single_command: bool) -> Self {
        if is_single_command { Self::Config } else { Self::Project }
    }
}

impl From<PlanSource> for bool {
    fn from(source: PlanSource) -> Self {
        source == PlanSource::Config
    }
}
