//! A plan in the making: sections of steps, their labels and their order.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use crate::model::{Action, Command, Kind, Label, LabelGroup, Outcome, Plan, Step, StepId};
use crate::text;

#[derive(Default)]
pub struct PlanBuilder {
    /// In the order in which they were added, which their `needs` count by.
    steps: Vec<Step>,
    sections: Vec<Vec<StepId>>,
    /// In lower case, since labels name status contexts and folders.
    labels: HashSet<String>,
    repeats: HashMap<String, usize>,
    /// Each install step, by its command's folder and program.
    installs: HashMap<(PathBuf, Option<String>), StepId>,
    /// The folders that have a command to check them.
    checked: HashSet<PathBuf>,
}

/// The steps that one source has for one folder. They keep their order.
pub struct Section<'a> {
    builder: &'a mut PlanBuilder,
    group: Option<LabelGroup>,
    project: PathBuf,
    /// What every step added from now on needs.
    needs: Vec<StepId>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Phase {
    Setup,
    Fix,
    Build,
    Read,
}

impl PlanBuilder {
    pub fn section(&mut self, group: Option<LabelGroup>, project: &Path) -> Section<'_> {
        self.sections.push(Vec::new());
        Section { builder: self, group, project: project.to_owned(), needs: Vec::new() }
    }

    /// Interleaves the sections, so that all that writes comes first and the rest may overlap.
    pub fn finish(self) -> Plan {
        let mut placed = Vec::new();
        for section in &self.sections {
            // A step that moves forward takes along those before it in its section.
            let mut phase = Phase::Read;
            for &id in section.iter().rev() {
                phase = phase.min(Phase::of(&self.steps[id]));
                placed.push((phase, id));
            }
        }
        placed.sort();
        let order: Vec<StepId> = placed.into_iter().map(|(_, id)| id).collect();
        Plan::new(self.steps).rearranged(&order)
    }

    fn unique(&mut self, group: Option<&LabelGroup>, name: &str) -> Label {
        let wanted = Label::new(group.cloned(), name);
        let mut label = wanted.clone();
        while !self.labels.insert(label.to_lowercase()) {
            let count = self.repeats.entry(wanted.to_lowercase()).or_insert(1);
            *count += 1;
            label = Label::new(group.cloned(), &format!("{name} ({count})"));
        }
        label
    }
}

impl Section<'_> {
    pub fn add(&mut self, name: &str, kind: Option<Kind>, action: Action) -> StepId {
        if !matches!(action, Action::Known(_)) && Kind::is_check(kind) {
            self.builder.checked.insert(self.project.clone());
        }
        self.add_aside(name, kind, action)
    }

    /// Adds a step that says nothing about the folder's code, and so leaves it unchecked.
    pub fn add_aside(&mut self, name: &str, kind: Option<Kind>, action: Action) -> StepId {
        let label = self.builder.unique(self.group.as_ref(), &text::printable(name));
        let (id, step) = (
            StepId(self.builder.steps.len()),
            Step::new(label, kind, self.project.clone(), action),
        );
        self.builder.steps.push(Step { needs: self.needs.clone(), ..step });
        self.builder.sections.last_mut().expect("a section is open").push(id);
        id
    }

    pub fn step(&mut self, id: StepId) -> &mut Step {
        &mut self.builder.steps[id]
    }

    pub fn run(&mut self, name: &str, kind: Kind, action: impl Into<Action>) -> StepId {
        self.add(name, Some(kind), action.into())
    }

    /// Adds a step that the rest of the section needs. The packages of a workspace share theirs.
    pub fn install(&mut self, name: &str, command: Command) {
        let key = (command.dir.clone(), command.argv.first().cloned());
        let id = match self.builder.installs.get(&key) {
            Some(&id) => id,
            None => self.run(name, Kind::Setup, command),
        };
        self.builder.installs.insert(key, id);
        self.needs = vec![id];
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
        let id = self.add(name, None, Action::Known(outcome));
        self.step(id).needs.clear();
    }

    pub fn is_empty(&self) -> bool {
        self.builder.sections.last().is_none_or(Vec::is_empty)
    }

    /// Whether any section so far runs a check on this section's folder.
    pub fn folder_is_checked(&self) -> bool {
        self.builder.checked.contains(&self.project)
    }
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
