//! A plan in the making: rows of steps, their labels and their order.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use crate::model::{Action, Command, Kind, Outcome, Step};
use crate::text;

#[derive(Default)]
pub struct Draft {
    rows: Vec<Vec<Step>>,
    /// In lower case, since labels name status contexts and folders.
    labels: HashSet<String>,
    repeats: HashMap<String, usize>,
    /// The label of each install step, by its command's folder and program.
    installs: HashMap<(PathBuf, Option<String>), String>,
    /// The folders that have a command to check them.
    checked: HashSet<PathBuf>,
}

/// The steps that one source has for one folder. They keep their order.
pub struct Row<'a> {
    draft: &'a mut Draft,
    prefix: String,
    project: PathBuf,
    /// What every step added from now on needs.
    needs: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Phase {
    Setup,
    Fix,
    Build,
    Read,
}

impl Draft {
    /// Opens a row whose labels start with `prefix`.
    pub fn row(&mut self, prefix: String, project: &Path) -> Row<'_> {
        self.rows.push(Vec::new());
        Row { draft: self, prefix, project: project.to_owned(), needs: Vec::new() }
    }

    /// Interleaves the rows, so that all that writes comes first and the rest may overlap.
    pub fn finish(self) -> Vec<Step> {
        let mut placed = Vec::new();
        for (number, row) in self.rows.into_iter().enumerate() {
            // A step that moves forward takes along those before it in its row.
            let mut phase = Phase::Read;
            for (place, step) in row.into_iter().enumerate().rev() {
                phase = phase.min(Phase::of(&step));
                placed.push(((phase, number, place), step));
            }
        }
        placed.sort_by_key(|(key, _)| *key);
        placed.into_iter().map(|(_, step)| step).collect()
    }

    fn unique(&mut self, wanted: &str) -> String {
        let mut label = wanted.to_owned();
        while !self.labels.insert(label.to_lowercase()) {
            let count = self.repeats.entry(wanted.to_lowercase()).or_insert(1);
            *count += 1;
            label = format!("{wanted} ({count})");
        }
        label
    }
}

impl Row<'_> {
    pub fn add(&mut self, name: &str, kind: Option<Kind>, action: Action) -> &mut Step {
        if matches!(action, Action::Run(_)) && is_check(kind) {
            self.draft.checked.insert(self.project.clone());
        }
        self.add_aside(name, kind, action)
    }

    /// Adds a step that says nothing about the folder's code, and so leaves it unchecked.
    pub fn add_aside(&mut self, name: &str, kind: Option<Kind>, action: Action) -> &mut Step {
        let label = self.draft.unique(&text::printable(&format!("{}{name}", self.prefix)));
        let step = Step::new(label, kind, self.project.clone(), action);
        let last = self.draft.rows.len() - 1;
        self.draft.rows[last].push_mut(Step { needs: self.needs.clone(), ..step })
    }

    pub fn run(&mut self, name: &str, kind: Kind, command: Command) -> &mut Step {
        self.add(name, Some(kind), Action::Run(command))
    }

    /// Adds a step that the rest of the row needs. The packages of a workspace share theirs.
    pub fn install(&mut self, name: &str, command: Command) {
        let key = (command.dir.clone(), command.argv.first().cloned());
        let label = match self.draft.installs.get(&key) {
            Some(label) => label.clone(),
            None => self.run(name, Kind::Setup, command).label.clone(),
        };
        self.draft.installs.insert(key, label.clone());
        self.needs = vec![label];
    }

    pub fn skip(&mut self, name: &str, reason: impl Into<String>) {
        self.known(name, Outcome::Skipped { reason: reason.into() });
    }

    pub fn note(&mut self, name: &str, text: impl Into<String>) {
        self.known(name, Outcome::Note { text: text.into() });
    }

    pub fn broken(&mut self, name: &str, cause: impl Into<String>) {
        self.known(name, Outcome::BrokenSetup { cause: cause.into() });
    }

    /// What is known already holds whatever becomes of the other steps.
    pub fn known(&mut self, name: &str, outcome: Outcome) {
        self.add(name, None, Action::Known(outcome)).needs.clear();
    }

    pub fn is_empty(&self) -> bool {
        self.draft.rows.last().is_none_or(Vec::is_empty)
    }

    /// Whether any row so far runs a check on this row's folder.
    pub fn folder_is_checked(&self) -> bool {
        self.draft.checked.contains(&self.project)
    }
}

/// Installing and fixing check nothing.
pub fn is_check(kind: Option<Kind>) -> bool {
    !matches!(kind, Some(Kind::Setup | Kind::Fix))
}

impl Phase {
    fn of(step: &Step) -> Self {
        match step.kind {
            Some(Kind::Setup) => Self::Setup,
            Some(Kind::Fix) => Self::Fix,
            Some(Kind::Build) => Self::Build,
            Some(Kind::Lint | Kind::Test) | None => Self::Read,
        }
    }
}
