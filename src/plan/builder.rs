//! A plan in the making: sections of steps, their labels and their order.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use crate::model::{Action, Command, Kind, Outcome, Step};
use crate::text;

#[derive(Default)]
pub struct PlanBuilder {
    sections: Vec<Vec<Step>>,
    /// In lower case, since labels name status contexts and folders.
    labels: HashSet<String>,
    repeats: HashMap<String, usize>,
    /// The label of each install step, by its command's folder and program.
    installs: HashMap<(PathBuf, Option<String>), String>,
    /// The folders that have a command to check them.
    checked: HashSet<PathBuf>,
}

/// The steps that one source has for one folder. They keep their order.
pub struct Section<'a> {
    builder: &'a mut PlanBuilder,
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

impl PlanBuilder {
    /// Opens a section whose labels start with `prefix`.
    pub fn section(&mut self, prefix: String, project: &Path) -> Section<'_> {
        self.sections.push(Vec::new());
        Section { builder: self, prefix, project: project.to_owned(), needs: Vec::new() }
    }

    /// Interleaves the sections, so that all that writes comes first and the rest may overlap.
    pub fn finish(self) -> Vec<Step> {
        let mut placed = Vec::new();
        for (number, section) in self.sections.into_iter().enumerate() {
            // A step that moves forward takes along those before it in its section.
            let mut phase = Phase::Read;
            for (place, step) in section.into_iter().enumerate().rev() {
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

impl Section<'_> {
    pub fn add(&mut self, name: &str, kind: Option<Kind>, action: Action) -> &mut Step {
        if matches!(action, Action::Run(_)) && is_check(kind) {
            self.builder.checked.insert(self.project.clone());
        }
        self.add_aside(name, kind, action)
    }

    /// Adds a step that says nothing about the folder's code, and so leaves it unchecked.
    pub fn add_aside(&mut self, name: &str, kind: Option<Kind>, action: Action) -> &mut Step {
        let label = self.builder.unique(&text::printable(&format!("{}{name}", self.prefix)));
        let step = Step::new(label, kind, self.project.clone(), action);
        let last = self.builder.sections.len() - 1;
        self.builder.sections[last].push_mut(Step { needs: self.needs.clone(), ..step })
    }

    pub fn run(&mut self, name: &str, kind: Kind, command: Command) -> &mut Step {
        self.add(name, Some(kind), Action::Run(command))
    }

    /// Adds a step that the rest of the section needs. The packages of a workspace share theirs.
    pub fn install(&mut self, name: &str, command: Command) {
        let key = (command.dir.clone(), command.argv.first().cloned());
        let label = match self.builder.installs.get(&key) {
            Some(label) => label.clone(),
            None => self.run(name, Kind::Setup, command).label.clone(),
        };
        self.builder.installs.insert(key, label.clone());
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
        self.builder.sections.last().is_none_or(Vec::is_empty)
    }

    /// Whether any section so far runs a check on this section's folder.
    pub fn folder_is_checked(&self) -> bool {
        self.builder.checked.contains(&self.project)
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
