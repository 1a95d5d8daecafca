//! One unit of planned work.

use std::fmt;
use std::ops::{Index, IndexMut};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Command, Label, Outcome};

/// A step's place in its plan, and so in its run's record.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct StepId(pub usize);

#[derive(Debug, Clone)]
pub struct Step {
    /// Unique within a plan.
    pub label: Label,
    pub kind: Option<Kind>,
    /// The folder that the step vouches for, as an absolute path.
    pub project: PathBuf,
    pub action: Action,
    /// Earlier steps that must succeed first.
    pub needs: Vec<StepId>,
    pub timeout: Option<Duration>,
    /// Globs, relative to `project`, of the only files that the result depends on.
    pub inputs: Option<Vec<String>>,
}

/// What a step does to the tree, which decides what may run beside it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// Installs what later steps need. Runs alone.
    Setup,
    /// Edits sources. Runs alone, and never for a commit.
    Fix,
    /// Writes outputs that later steps may read. Runs alone.
    Build,
    /// Only reads. May run beside other lints and one test.
    Lint,
    /// May run beside lints.
    Test,
}

#[derive(Debug, Clone)]
pub enum Action {
    Run(Command),
    /// What it runs depends on what earlier steps leave, and so is settled when its turn comes.
    Deferred {
        expected: Command,
        settle: Settle,
    },
    /// The plan already knows how this step ends: a skip, a note, a broken set-up.
    Known(Outcome),
}

/// Gives the command to run, or the outcome of a step that turns out to have none.
#[derive(Clone)]
pub struct Settle(pub Arc<dyn Fn() -> Result<Command, Outcome> + Send + Sync>);

impl StepId {
    /// The ids of `steps`, in order.
    pub fn of_all<T>(steps: &[T]) -> impl DoubleEndedIterator<Item = Self> + use<T> {
        (0..steps.len()).map(Self)
    }

    /// As people and folder names count.
    pub fn number(self) -> usize {
        self.0 + 1
    }
}

impl<T> Index<StepId> for Vec<T> {
    type Output = T;

    fn index(&self, id: StepId) -> &T {
        &self[id.0]
    }
}

impl<T> IndexMut<StepId> for Vec<T> {
    fn index_mut(&mut self, id: StepId) -> &mut T {
        &mut self[id.0]
    }
}

impl Kind {
    /// Installing and fixing prove nothing about the code.
    pub fn is_check(kind: Option<Self>) -> bool {
        !matches!(kind, Some(Self::Setup | Self::Fix))
    }
}

impl Step {
    pub fn new(label: Label, kind: Option<Kind>, project: PathBuf, action: Action) -> Self {
        Self { label, kind, project, action, needs: Vec::new(), timeout: None, inputs: None }
    }

    /// What it runs, as far as can be told before its turn.
    pub fn command(&self) -> Option<&Command> {
        match &self.action {
            Action::Run(command) | Action::Deferred { expected: command, .. } => Some(command),
            Action::Known(_) => None,
        }
    }

    pub fn is_broken_setup(&self) -> bool {
        matches!(self.action, Action::Known(Outcome::BrokenSetup { .. }))
    }

    /// Whether its job is to write, so that it may edit tracked files too.
    pub fn is_for_writing(&self) -> bool {
        matches!(self.kind, Some(Kind::Setup | Kind::Build))
    }

    /// Whether later steps may rely on what this one leaves behind, without saying so.
    pub fn provides_for_later_steps(&self) -> bool {
        self.command().is_some()
            && (self.is_for_writing() || (self.kind.is_none() && self.inputs.is_none()))
    }
}

impl Action {
    /// For when the step's turn has come.
    pub fn settle(&self) -> Result<Command, Outcome> {
        match self {
            Self::Run(command) => Ok(command.clone()),
            Self::Deferred { settle, .. } => (settle.0)(),
            Self::Known(outcome) => Err(outcome.clone()),
        }
    }
}

impl From<Command> for Action {
    fn from(command: Command) -> Self {
        Self::Run(command)
    }
}

impl fmt::Debug for Settle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Settle")
    }
}
