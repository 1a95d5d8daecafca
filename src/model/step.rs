//! One unit of planned work.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Outcome;
use crate::text;

#[derive(Debug, Clone)]
pub struct Step {
    /// Unique within a plan.
    pub label: String,
    pub kind: Option<Kind>,
    /// The folder that the step vouches for, as an absolute path.
    pub project: PathBuf,
    pub action: Action,
    /// Labels of earlier steps that must succeed first.
    pub needs: Vec<String>,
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
    /// The plan already knows how this step ends: a skip, a note, a broken set-up.
    Known(Outcome),
}

#[derive(Debug, Clone)]
pub struct Command {
    pub argv: Vec<String>,
    /// Where it starts, as an absolute path.
    pub dir: PathBuf,
    pub env: BTreeMap<String, String>,
    pub reading: Reading,
    /// How to get the program, for when it turns out to be missing.
    pub install: String,
    /// A file that must exist by the time the step is due, and the outcome when it does not.
    pub only_with: Option<(PathBuf, Outcome)>,
}

/// How a tool's exit is to be read.
#[derive(Debug, Clone)]
pub enum Reading {
    /// Zero passes.
    ExitCode,
    /// Any exit passes: a fixer, whose findings the linter after it reports.
    AnyExit,
    /// Zero passes only if the tool printed nothing.
    Silence,
    /// Zero passes, and one other code stands for the given outcome.
    Special(i32, Outcome),
    /// After a failure a more lenient command decides. If that passes, only the note remains.
    SecondOpinion { argv: Vec<String>, note: String },
}

impl Step {
    pub fn new(label: String, kind: Option<Kind>, project: PathBuf, action: Action) -> Self {
        Self { label, kind, project, action, needs: Vec::new(), timeout: None, inputs: None }
    }

    /// Whether a user who types `name` means the step with this label. `JS[web]: lint` answers to
    /// that, to `lint`, to `JS[web]` and to `JS`.
    pub fn is_named(name: &str, label: &str) -> bool {
        let parts =
            label.split_once("]: ").and_then(|(row, step)| Some((row.split_once('[')?, step)));
        name == label
            || parts.is_some_and(|((driver, dir), step)| {
                name == step || name == driver || name == format!("{driver}[{dir}]")
            })
    }

    pub fn command(&self) -> Option<&Command> {
        match &self.action {
            Action::Run(command) => Some(command),
            Action::Known(_) => None,
        }
    }

    pub fn is_broken_setup(&self) -> bool {
        matches!(self.action, Action::Known(Outcome::BrokenSetup { .. }))
    }

    /// Whether later steps may rely on what this one leaves behind, without saying so.
    pub fn provides_for_later_steps(&self) -> bool {
        match self.kind {
            Some(kind) => matches!(kind, Kind::Setup | Kind::Build),
            None => self.inputs.is_none(),
        }
    }
}

impl Command {
    pub fn new(argv: impl IntoIterator<Item = impl Into<String>>, dir: impl Into<PathBuf>) -> Self {
        Self {
            argv: argv.into_iter().map(Into::into).collect(),
            dir: dir.into(),
            env: BTreeMap::new(),
            reading: Reading::ExitCode,
            install: "install it, or put its folder on PATH".to_owned(),
            only_with: None,
        }
    }

    /// The command as a person would type it.
    pub fn line(&self) -> String {
        match self.argv.as_slice() {
            [shell, flag, script] if matches!(shell.as_str(), "sh" | "bash") && flag == "-c" => {
                script.clone()
            }
            argv => argv.iter().map(|word| text::quoted(word)).collect::<Vec<_>>().join(" "),
        }
    }
}
