//! How far a job has come: all that its steps so far have left for the next.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::json;

use super::exchange::{self, Answers, Exchange};
use super::machine::Places;
use crate::model::Outcome;
use crate::sys::deadline::Deadline;
use crate::workflow::expression::{Course, Scope, Value};

/// How long the steps that tidy up have, once a job is cancelled or overdue.
const TIME_TO_TIDY_UP: Duration = Duration::from_mins(5);

pub struct JobProgress<'a> {
    pub places: &'a Places,
    /// With the contexts that no step changes.
    scope: Scope,
    pub env: BTreeMap<String, String>,
    /// What steps have put before `PATH`, the latest first.
    path: Vec<String>,
    /// The `steps` context.
    steps: Value,
    pub course: Course,
    /// What steps have had masked.
    pub secrets: Vec<String>,
    /// The first thing that went wrong.
    pub trouble: Option<Outcome>,
    pub deadline: Option<Deadline>,
    commands: usize,
}

impl<'a> JobProgress<'a> {
    pub fn new(
        places: &'a Places,
        scope: Scope,
        env: BTreeMap<String, String>,
        deadline: Option<Deadline>,
    ) -> Self {
        let (steps, course) = (Value::Object([].into()), Course::Success);
        Self {
            places,
            scope,
            env,
            path: Vec::new(),
            steps,
            course,
            secrets: Vec::new(),
            trouble: None,
            deadline,
            commands: 0,
        }
    }

    /// What the next step's expressions see, before its own `env`.
    pub fn scope(&self) -> Scope {
        let job = Value::object([("status", word_for(self.course).into())]);
        let mut scope = self
            .scope
            .with("env", Value::of_texts(&self.env))
            .with("steps", self.steps.clone())
            .with("job", job);
        scope.course = self.course;
        scope
    }

    pub fn open_exchange(&mut self) -> std::io::Result<Exchange> {
        self.commands += 1;
        Exchange::open(&self.places.exchange, self.commands)
    }

    /// All the variables of a command. Those that stand for `github` and `runner` cannot be overridden.
    pub fn variables(&self, scope: &Scope, exchange: &Exchange) -> BTreeMap<String, String> {
        let env = scope.context("env");
        let mut all: BTreeMap<String, String> =
            env.entries().iter().map(|(name, value)| (name.clone(), value.to_string())).collect();
        for context in ["github", "runner"] {
            for (key, value) in scope
                .context(context)
                .entries()
                .iter()
                .filter(|(key, value)| value.is_scalar() && key != "token")
            {
                all.insert(format!("{context}_{key}").to_uppercase(), value.to_string());
            }
        }
        for kind in exchange::KINDS {
            all.insert(
                format!("GITHUB_{}", kind.to_uppercase()),
                exchange.path(kind).display().to_string(),
            );
        }
        all.entry("GITHUB_ACTIONS".to_owned()).or_insert_with(|| "true".to_owned());
        let rest = all.get("PATH").unwrap_or(&self.places.search_path);
        let path = self.path.iter().chain([rest]).map(String::as_str).collect::<Vec<_>>().join(":");
        all.insert("PATH".to_owned(), path);
        all
    }

    /// Gives the step's outputs.
    pub fn take_in(&mut self, Answers { env, outputs, path }: Answers) -> Vec<(String, String)> {
        self.env.extend(env);
        for folder in path {
            self.path.retain(|own| *own != folder);
            self.path.insert(0, folder);
        }
        outputs
    }

    /// `own` is how the step went, and `counted` what `continue-on-error` has made of that.
    pub fn note_step(
        &mut self,
        id: &str,
        [own, counted]: [Course; 2],
        outputs: &BTreeMap<String, String>,
    ) {
        if !id.is_empty() {
            let entry = json!({ "outputs": outputs, "outcome": word_for(own), "conclusion": word_for(counted) });
            self.steps = self.steps.with(id, entry.into());
        }
    }

    pub fn fail(&mut self, outcome: &Outcome) {
        self.trouble.get_or_insert_with(|| outcome.clone());
        if self.course == Course::Success {
            self.course = Course::Failure;
        }
    }

    pub fn cancel(&mut self, outcome: &Outcome) {
        self.trouble.get_or_insert_with(|| outcome.clone());
        if self.course != Course::Cancelled {
            (self.course, self.deadline) =
                (Course::Cancelled, Deadline::after(Some(TIME_TO_TIDY_UP)));
        }
    }
}

fn word_for(course: Course) -> &'static str {
    match course {
        Course::Success => "success",
        Course::Skipped => "skipped",
        Course::Failure => "failure",
        Course::Cancelled => "cancelled",
    }
}
