//! One list of steps under way: a job's, or a composite action's.

use std::collections::BTreeMap;

use serde_json::json;

use crate::model::Outcome;
use crate::sys::deadline::Deadline;
use crate::workflow::expression::{Course, Scope, Value};
use crate::workflow::library::RemoteRepo;

pub type Texts = BTreeMap<String, String>;

pub struct Frame {
    /// The file that has the steps, as messages name it.
    pub file: String,
    /// The repository of that file, unless it is the one being checked.
    pub origin: Option<RemoteRepo>,
    /// With the contexts that no step changes.
    pub scope: Scope,
    /// The `env` of the steps that it is inside.
    pub env: Texts,
    /// That of the step that it is inside.
    pub deadline: Option<Deadline>,
    /// The places of the steps that it is inside, from the outermost.
    pub lineage: Vec<usize>,
    /// The `steps` context.
    pub steps: Value,
    pub course: Course,
    /// The first thing that went wrong.
    pub trouble: Option<Outcome>,
}

impl Frame {
    pub fn new(file: String, origin: Option<RemoteRepo>, scope: Scope) -> Self {
        let (steps, course) = (Value::Object([].into()), Course::Success);
        Self {
            file,
            origin,
            scope,
            env: Texts::new(),
            deadline: None,
            lineage: Vec::new(),
            steps,
            course,
            trouble: None,
        }
    }

    /// Whether its steps have rows of their own.
    pub fn is_the_jobs(&self) -> bool {
        self.lineage.is_empty()
    }

    /// `own` is how the step went, and `counted` what `continue-on-error` has made of that.
    pub fn note_step(&mut self, id: &str, [own, counted]: [Course; 2], outputs: &Texts) {
        if !id.is_empty() {
            let entry = json!({ "outputs": outputs, "outcome": word_for(own), "conclusion": word_for(counted) });
            self.steps = self.steps.with(id, entry.into());
        }
    }

    /// For a step that did not go well.
    pub fn turn(&mut self, course: Course, outcome: &Outcome) {
        self.trouble.get_or_insert_with(|| outcome.clone());
        if self.course != Course::Cancelled {
            self.course = course;
        }
    }
}

pub fn word_for(course: Course) -> &'static str {
    match course {
        Course::Success => "success",
        Course::Skipped => "skipped",
        Course::Failure => "failure",
        Course::Cancelled => "cancelled",
    }
}
