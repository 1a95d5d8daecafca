//! Whether a job belongs on this machine, and what it needs beyond a shell.

use std::env::consts::{ARCH, OS};

use github_actions_models::common::Uses;
use serde::Serialize;

use super::expression::Value;
use super::file::Job;
use super::yaml::Node;

/// Steps that run beside others.
const OVERLAPPING: [&str; 5] = ["background", "wait", "wait-all", "cancel", "parallel"];

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(tag = "prospect", content = "reason", rename_all = "snake_case")]
pub enum Prospect {
    /// A checkout and a shell on this machine are all that it takes.
    Fits,
    /// It also takes these actions, secrets or features of GitHub's runners.
    Needs(Vec<String>),
    /// Its matrix, runner or inputs come from an earlier job.
    Undecided,
    /// GitHub would skip it too.
    Skipped(String),
    /// It is not for this machine.
    LeftOut(String),
    /// GitHub would refuse the workflow. The reason starts with the file and the line.
    Invalid(String),
}

impl Prospect {
    pub(super) fn needing(mut needs: Vec<String>) -> Self {
        needs.sort();
        needs.dedup();
        if needs.is_empty() { Self::Fits } else { Self::Needs(needs) }
    }
}

/// `runs_on` is the job's, evaluated.
pub fn of(job: &Job, runs_on: &Value) -> Prospect {
    let labels = runs_on.get("labels").unwrap_or(runs_on);
    let labels = if labels.is_scalar() { vec![labels.clone()] } else { labels.children() };
    let labels: Vec<String> = labels.iter().map(|label| label.to_string().to_lowercase()).collect();
    let is_foreign = |label: &&String| {
        machine_of(label).is_some_and(|(os, arch)| {
            os.is_some_and(|it| it != OS) || arch.is_some_and(|it| it != ARCH)
        })
    };
    if let Some(label) = labels.iter().find(is_foreign) {
        return Prospect::LeftOut(format!("it is for {label}"));
    }
    if job.keys.get("environment").is_some() {
        return Prospect::LeftOut("it has an `environment`; use `deploy` in the config".to_owned());
    }
    let unknown = labels.iter().filter(|label| machine_of(label).is_none());
    let mut needs: Vec<String> =
        unknown.map(|label| format!("a runner labelled `{label}`")).collect();
    let has = |node: &Node, key: &str| node.get(key).is_some_and(|it| !it.is_null());
    needs.extend(
        ["container", "services", "snapshot"]
            .into_iter()
            .filter(|key| has(&job.keys, key))
            .map(|key| format!("`{key}`")),
    );
    for step in job.steps() {
        let overlapping = OVERLAPPING.into_iter().filter(|key| step.get(key).is_some());
        needs.extend(
            overlapping.map(|key| format!("`{key}`")).chain(step.get("uses").and_then(action)),
        );
    }
    Prospect::needing(needs)
}

/// The system and the architecture that a label asks for, as Rust names them. `None` if it is unknown.
fn machine_of(label: &str) -> Option<(Option<&'static str>, Option<&'static str>)> {
    let arch = if label.contains("-arm") { "aarch64" } else { "x86_64" };
    Some(match (label.split('-').next()?, label) {
        ("ubuntu", _) => (Some("linux"), Some(arch)),
        ("macos", _) => (Some("macos"), None),
        ("windows", _) => (Some("windows"), None),
        (_, "linux") => (Some("linux"), None),
        (_, "x64") => (None, Some("x86_64")),
        (_, "arm64") => (None, Some("aarch64")),
        (_, "arm") => (None, Some("arm")),
        (_, "self-hosted") => (None, None),
        _ => return None,
    })
}

/// The action's name, unless it only checks the commit out.
fn action(uses: &Node) -> Option<String> {
    match Uses::parse(uses.text()).ok()? {
        Uses::Repository(it) if it.slug().eq_ignore_ascii_case("actions/checkout") => None,
        other => other.raw().split('@').next().map(String::from),
    }
}
