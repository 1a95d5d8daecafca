//! Whether a job belongs on this machine.

use std::env::consts::{ARCH, OS};

use super::expression::{Scope, Value};
use super::file::Job;
use super::filling::may_be_set;

/// Why the job is not for this machine, if it is not. `runs_on` is its own, evaluated.
pub fn why_elsewhere(job: &Job, runs_on: &Value, scope: &Scope) -> Option<String> {
    let is_foreign = |label: &String| {
        machine_of(label).is_some_and(|(os, arch)| {
            os.is_some_and(|it| it != OS) || arch.is_some_and(|it| it != ARCH)
        })
    };
    let deploys = may_be_set(&job.keys, "environment", scope)
        .then(|| "it has an `environment`; use `deploy` in the config".to_owned());
    labels(runs_on)
        .into_iter()
        .find(is_foreign)
        .map(|label| format!("it is for {label}"))
        .or(deploys)
}

/// Those that say nothing that we could go by, in words.
pub fn unknown_labels(runs_on: &Value) -> Vec<String> {
    let unknown = labels(runs_on).into_iter().filter(|label| machine_of(label).is_none());
    let group = runs_on.get("group").map(|group| format!("the runner group `{group}`"));
    unknown.map(|label| format!("a runner labelled `{label}`")).chain(group).collect()
}

/// The `runner` context, as far as it is the same for every job.
pub fn runner() -> Value {
    let (os, arch) = (
        if OS == "macos" { "macOS" } else { "Linux" },
        if ARCH == "aarch64" { "ARM64" } else { "X64" },
    );
    serde_json::json!({ "name": "local-ci", "os": os, "arch": arch, "environment": "self-hosted" })
        .into()
}

fn labels(runs_on: &Value) -> Vec<String> {
    let labels = match runs_on {
        Value::Object(_) => runs_on.get("labels").map(labels).unwrap_or_default(),
        Value::Array(all) => all.iter().map(Value::to_string).collect(),
        one => vec![one.to_string()],
    };
    labels.iter().map(|label| label.to_lowercase()).collect()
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
