//! What a run is to do, beside any workflows: a list of steps that share their files.

use std::collections::HashMap;
use std::fmt;
use std::ops::Index;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::{Action, Label, Outcome, Step, StepId};

#[derive(Debug, Clone, Default)]
pub struct Plan {
    pub source: PlanSource,
    steps: Vec<Step>,
}

/// Who says what a run's steps are.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PlanSource {
    /// The config's `check` or `deploy`: one step, whose label says nothing.
    Config,
    Mise,
    /// `.local-ci.json`, with detection turned off.
    Checks,
    Workflows,
    Detection,
    /// The project's own files, which have not been read yet.
    #[default]
    Project,
}

impl Plan {
    /// Each step's `needs` are places in `steps`.
    pub fn new(steps: Vec<Step>) -> Self {
        Self { source: PlanSource::Project, steps }
    }

    pub fn made_by(self, source: PlanSource) -> Self {
        Self { source, ..self }
    }

    /// With one more step, whose outcome is known.
    pub fn and_known(mut self, label: Label, project: &Path, outcome: Outcome) -> Self {
        self.steps.push(Step::new(label, None, project.to_owned(), Action::Known(outcome)));
        self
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
        Self { source: self.source, steps: order.iter().map(step).collect() }
    }
}

impl Index<StepId> for Plan {
    type Output = Step;

    fn index(&self, id: StepId) -> &Step {
        &self.steps[id]
    }
}

impl fmt::Display for PlanSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Config => "the config",
            Self::Mise => "mise tasks",
            Self::Checks => ".local-ci.json",
            Self::Workflows => "workflows",
            Self::Detection => "detection",
            Self::Project => "the project",
        })
    }
}

/// A record from before 0.2.0 says only whether the plan was a single command.
pub(super) mod stored_source {
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    use super::PlanSource;

    #[derive(Serialize, Deserialize)]
    struct Stored {
        single_command: bool,
        #[serde(default)]
        source: PlanSource,
    }

    #[allow(clippy::trivially_copy_pass_by_ref, reason = "serde calls it so")]
    pub fn serialize<S: Serializer>(&source: &PlanSource, to: S) -> Result<S::Ok, S::Error> {
        Stored { single_command: source == PlanSource::Config, source }.serialize(to)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<PlanSource, D::Error> {
        let Stored { single_command, source } = Stored::deserialize(from)?;
        Ok(if single_command { PlanSource::Config } else { source })
    }
}
