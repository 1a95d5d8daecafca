//! What a job is called, and whether the user's choice of jobs takes it in.

use crate::config::{JobChoice, JobPattern};
use crate::workflow::Mistake;
use crate::workflow::expression::Scope;
use crate::workflow::file::Job;
use crate::workflow::filling::evaluate;
use crate::workflow::matrix::Leg;

/// Those of a job, or of a workflow file.
#[derive(Debug, Clone)]
pub struct Names {
    /// Such as `ci/Unit tests (3.12)`.
    pub label: String,
    /// Such as `ci/test`.
    pub id: String,
    /// What comes between these and the name of a job inside.
    separator: &'static str,
    /// All that a pattern may match: its own, and those of any job that calls its workflow.
    all: Vec<String>,
    has_unknown_jobs: bool,
}

impl Names {
    pub fn of_file(stem: &str) -> Self {
        Self {
            label: stem.to_owned(),
            id: stem.to_owned(),
            separator: "/",
            all: Vec::new(),
            has_unknown_jobs: true,
        }
    }

    /// A name that has an expression in it is taken to tell the legs apart by itself.
    pub fn of_job(&self, job: &Job, scope: &Scope, leg: &Leg) -> Result<Self, Mistake> {
        let name = job.keys.get("name").filter(|name| !name.text().trim().is_empty());
        let filled = name.map(|name| evaluate(name, scope)).transpose()?.flatten();
        Ok(match name.zip(filled.map(|it| it.to_string()).filter(|it| !it.trim().is_empty())) {
            Some((name, filled)) if name.text().contains("${{") => {
                self.inside(job, filled.trim(), "")
            }
            Some((_, filled)) => self.inside(job, &filled, &leg.suffix()),
            None => self.inside(job, &job.id, &leg.suffix()),
        })
    }

    /// For a job that is not taken apart into legs.
    pub fn of_whole_job(&self, job: &Job, scope: &Scope) -> Self {
        self.of_job(job, scope, &Leg::default()).unwrap_or_else(|_| self.inside(job, &job.id, ""))
    }

    fn inside(&self, job: &Job, name: &str, suffix: &str) -> Self {
        let (id, name) = (self.id_of(job), format!("{}{}{name}", self.label, self.separator));
        let label = format!("{name}{suffix}");
        let own = [format!("{id}{suffix}"), id.clone(), name, label.clone()];
        Self {
            label,
            id,
            separator: " / ",
            all: self.all.iter().cloned().chain(own).collect(),
            has_unknown_jobs: false,
        }
    }

    /// As for a file, whose jobs are not known yet.
    pub fn with_all_inside(&self) -> Self {
        Self { has_unknown_jobs: true, ..self.clone() }
    }

    pub fn id_of(&self, job: &Job) -> String {
        format!("{}{}{}", self.id, self.separator, job.id)
    }

    pub fn for_patterns(&self) -> Vec<String> {
        if self.is_file() { vec![format!("{}/", self.id)] } else { self.all.clone() }
    }

    pub fn is_file(&self) -> bool {
        self.all.is_empty()
    }

    /// Whether a user who types `words` means it: by a glob, by its file, or by a name with no file.
    pub fn answers_to(&self, words: &str) -> bool {
        let parts = |name: &String| {
            name.split_once('/').is_some_and(|(file, job)| file == words || job == words)
        };
        let is_named = if self.is_file() { self.id == words } else { self.all.iter().any(parts) };
        is_named || words.contains('/') && self.is_among(&[JobPattern::new(words)])
    }

    fn is_among(&self, patterns: &[JobPattern]) -> bool {
        patterns.iter().any(|pattern| self.all.iter().any(|name| pattern.matches(name)))
    }

    /// One whose jobs are unknown is in `only` if a job of its file might be.
    pub fn why_not_chosen(&self, JobChoice { only, skip, .. }: &JobChoice) -> Option<&'static str> {
        let file = self.id.split('/').next().unwrap_or_default();
        let may_be_in = |only: &[JobPattern]| {
            self.has_unknown_jobs && only.iter().any(|it| it.may_match_in(file))
        };
        if self.is_among(skip) || skip.iter().any(|pattern| pattern.matches(&format!("{file}/"))) {
            return Some("it is in `skip`");
        }
        only.as_ref()
            .filter(|only| !self.is_among(only) && !may_be_in(only))
            .map(|_| "it is not in `only`")
    }
}
