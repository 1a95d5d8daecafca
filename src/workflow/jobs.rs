//! The jobs that a checkout's workflows would start, as far as that is known before any has run.

use std::collections::HashMap;
use std::path::Path;

use serde::Serialize;

use super::expression::{Scope, Template, Value};
use super::file::{self, Job, Workflow};
use super::filling::evaluate;
use super::matrix::{self, Leg};
use super::placement::{self, Prospect};
use super::trigger::{self, PullRequest};
use super::yaml::Node;
use super::{Mistake, inputs};

/// GitHub's limit on workflows that call workflows.
const MOST_NESTING: usize = 10;
const MOST_JOBS: usize = 4096;

#[derive(Debug, Clone, Serialize)]
pub struct FoundJob {
    /// Such as `ci/test (3.12)`.
    pub label: String,
    #[serde(flatten)]
    pub prospect: Prospect,
}

/// One workflow whose jobs are being listed.
struct Listing<'a> {
    top: &'a Path,
    secrets: &'a [&'a str],
    workflow: &'a Workflow,
    /// What each label starts with.
    prefix: String,
    nesting: usize,
    found: &'a mut Vec<FoundJob>,
}

/// `secrets` are the names of those that the config has.
pub fn find_jobs(top: &Path, pull: &PullRequest, secrets: &[&str]) -> Vec<FoundJob> {
    let mut found = Vec::new();
    for path in file::all_in(top) {
        let (name, before) = (path.file_stem().unwrap_or_default().to_string_lossy(), found.len());
        let listed = Workflow::load(&path).and_then(|workflow| {
            let Some(github) = pull.start(&workflow.on)? else { return Ok(()) };
            let scope = Scope::default().with("github", github).with("vars", Value::Null);
            let (workflow, prefix, found) = (&workflow, format!("{name}/"), &mut found);
            Listing { top, secrets, workflow, prefix, nesting: 1, found }
                .list(&scope.with("inputs", Value::Null))
        });
        if let Err(mistake) = listed {
            let prospect =
                Prospect::Invalid(mistake.in_file(path.strip_prefix(top).unwrap_or(&path)));
            found.splice(before.., [FoundJob { label: name.into_owned(), prospect }]);
        }
    }
    found
}

impl Mistake {
    fn in_file(&self, file: &Path) -> String {
        format!("{}:{}: {}", file.display(), self.line, self.what)
    }
}

impl Listing<'_> {
    fn list(&mut self, scope: &Scope) -> Result<(), Mistake> {
        // The jobs of which no leg runs, by their ids in lower case.
        let mut absent: HashMap<String, Prospect> = HashMap::new();
        for job in &self.workflow.jobs {
            let before = self.found.len();
            match why_not(job, scope, &absent)? {
                Some(prospect) => {
                    self.add(job, &name_of(job, scope, &Leg::default())?, prospect)?;
                }
                None => self.add_legs(job, scope)?,
            }
            let own = || self.found[before..].iter().map(|found| &found.prospect);
            if own().all(|it| matches!(it, Prospect::Skipped(_) | Prospect::LeftOut(_))) {
                let gravest = own().max_by_key(|it| matches!(it, Prospect::LeftOut(_)));
                absent.extend(gravest.map(|prospect| (job.id.to_lowercase(), prospect.clone())));
            }
        }
        Ok(())
    }

    fn add_legs(&mut self, job: &Job, scope: &Scope) -> Result<(), Mistake> {
        let legs = match job.keys.get("strategy") {
            None => vec![Leg::default()],
            Some(strategy) => match evaluate(strategy, scope)? {
                None => {
                    return self.add(
                        job,
                        &name_of(job, scope, &Leg::default())?,
                        Prospect::Undecided,
                    );
                }
                Some(value) => {
                    (value.get("matrix").map_or_else(|| Ok(vec![Leg::default()]), matrix::legs))
                        .or_else(|what| Mistake::at(strategy.line, what))?
                }
            },
        };
        for (index, leg) in legs.iter().enumerate() {
            let strategy = serde_json::json!({ "job-index": index, "job-total": legs.len() });
            let scope = scope.with("matrix", leg.context()).with("strategy", strategy.into());
            let name = name_of(job, &scope, leg)?;
            match (job.keys.get("uses"), job.keys.get("runs-on")) {
                (Some(uses), _) => self.add_called(job, uses, &name, &scope)?,
                (None, runs_on) => {
                    let runs_on = runs_on.map(|it| evaluate(it, &scope)).transpose()?.flatten();
                    let prospect =
                        runs_on.map_or(Prospect::Undecided, |it| placement::of(job, &it));
                    self.add(job, &name, self.with_secrets(job, prospect))?;
                }
            }
        }
        Ok(())
    }

    /// The jobs of a reusable workflow.
    fn add_called(
        &mut self,
        job: &Job,
        uses: &Node,
        name: &str,
        scope: &Scope,
    ) -> Result<(), Mistake> {
        let named = uses.text();
        let Some(own) =
            named.strip_prefix("./").or_else(|| named.strip_prefix("$/")).map(Path::new)
        else {
            return self.add(job, name, Prospect::Needs(vec![named]));
        };
        if own.parent() != Some(Path::new(file::FOLDER)) {
            return Mistake::at(
                uses.line,
                format!("a workflow that is called must be in {}", file::FOLDER),
            );
        }
        if self.nesting >= MOST_NESTING {
            return Mistake::at(
                uses.line,
                format!("workflows call each other over {MOST_NESTING} deep"),
            );
        }
        let inside = |mistake: Mistake| Mistake { line: uses.line, what: mistake.in_file(own) };
        let workflow = &Workflow::load(&self.top.join(own)).map_err(inside)?;
        let Some(declared) = trigger::event(&workflow.on, "workflow_call") else {
            return Mistake::at(uses.line, format!("{named} has no `on: workflow_call`"));
        };
        let Some(inputs) = inputs::of_call(declared, job, scope)? else {
            return self.add(job, name, Prospect::Undecided);
        };
        let (prefix, nesting) = (format!("{}{name} / ", self.prefix), self.nesting + 1);
        let mut called = Listing { workflow, prefix, nesting, found: self.found, ..*self };
        called.list(&scope.with("inputs", inputs)).map_err(inside)
    }

    fn add(&mut self, job: &Job, name: &str, prospect: Prospect) -> Result<(), Mistake> {
        if self.found.len() >= MOST_JOBS {
            return Mistake::at(job.keys.line, format!("the workflows make over {MOST_JOBS} jobs"));
        }
        self.found.push(FoundJob { label: format!("{}{name}", self.prefix), prospect });
        Ok(())
    }

    fn with_secrets(&self, job: &Job, prospect: Prospect) -> Prospect {
        let mut needs = match prospect {
            Prospect::Fits => Vec::new(),
            Prospect::Needs(needs) => needs,
            other => return other,
        };
        for text in [&job.keys]
            .into_iter()
            .chain(&self.workflow.env)
            .flat_map(Node::scalars)
            .map(Node::text)
        {
            let used = Template::parse(&text).map(|it| it.references()).unwrap_or_default();
            let names = used.into_iter().filter(|it| it.name == "secrets").filter_map(|it| it.key);
            let is_there = |name: &String| {
                self.secrets.iter().chain(&["GITHUB_TOKEN"]).any(|it| it.eq_ignore_ascii_case(name))
            };
            needs.extend(
                names.filter(|name| !is_there(name)).map(|name| format!("the secret {name}")),
            );
        }
        Prospect::needing(needs)
    }
}

/// What keeps every leg of the job from running, if anything is known to.
fn why_not(
    job: &Job,
    scope: &Scope,
    absent: &HashMap<String, Prospect>,
) -> Result<Option<Prospect>, Mistake> {
    let (line, text) = job.keys.get("if").map_or((0, String::new()), |it| (it.line, it.text()));
    let condition = Template::parse_condition(&text).or_else(|what| Mistake::at(line, what))?;
    let uses = |name: &str| condition.references().iter().any(|it| it.name == name);
    for need in job.needs().iter().map(Node::text) {
        match absent.get(&need.to_lowercase()) {
            Some(Prospect::LeftOut(_)) => {
                return Ok(Some(Prospect::LeftOut(format!("it needs {need}"))));
            }
            Some(_) if text.is_empty() || !uses("status") => {
                return Ok(Some(Prospect::Skipped(format!("it needs {need}"))));
            }
            _ => {}
        }
    }
    if uses("needs") || uses("status") {
        return Ok(None);
    }
    let holds = scope.evaluate(&condition).or_else(|what| Mistake::at(line, what))?.is_truthy();
    Ok((!holds).then(|| Prospect::Skipped("its `if` is false".to_owned())))
}

/// A name that has an expression in it is taken to tell the legs apart by itself.
fn name_of(job: &Job, scope: &Scope, leg: &Leg) -> Result<String, Mistake> {
    let name = job.keys.get("name").filter(|name| !name.text().trim().is_empty());
    Ok(match name.map(|name| evaluate(name, scope).map(|value| (name, value))).transpose()? {
        Some((name, Some(value))) if name.text().contains("${{") => {
            value.to_string().trim().to_owned()
        }
        Some((name, Some(_))) => name.text() + &leg.suffix(),
        _ => job.id.clone() + &leg.suffix(),
    })
}
