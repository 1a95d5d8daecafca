//! What a job or a step takes that this machine, the config or local-ci does not have.

use github_actions_models::common::Uses;

use super::expression::Scope;
use super::file::{Job, Workflow};
use super::filling::{condition_at, evaluate, may_be_set};
use super::secrets::SecretContext;
use super::yaml::Node;
use super::{checkout, placement};
use crate::model::Outcome;
use crate::text;

/// Steps that run beside others.
const OVERLAPPING: [&str; 5] = ["background", "wait", "wait-all", "cancel", "parallel"];

/// `None` if nothing is lacking.
pub fn outcome(mut lacking: Vec<String>, skip: &str) -> Option<Outcome> {
    lacking.sort();
    lacking.dedup();
    (!lacking.is_empty())
        .then(|| Outcome::CannotRun { lacking: text::some_of(&lacking), skip: skip.to_owned() })
}

/// A step counts unless it is known to be skipped while all goes well.
pub fn of_job(
    workflow: &Workflow,
    job: &Job,
    scope: &Scope,
    secrets: &SecretContext,
) -> Vec<String> {
    let mut lacking = keys_in(&job.keys, &["container", "services", "snapshot"], scope);
    let own = [workflow.keys.get("env"), job.keys.get("env"), job.keys.get("outputs")];
    lacking.extend(own.into_iter().flatten().flat_map(|node| secrets.lacking_in(node, scope)));
    let scope = &scope.with("runner", placement::runner());
    let may_run = |step: &&Node| condition_at(step, "if", scope) != Ok(Some(false));
    lacking
        .extend(job.steps().iter().filter(may_run).flat_map(|step| of_step(step, scope, secrets)));
    lacking
}

pub fn of_step(step: &Node, scope: &Scope, secrets: &SecretContext) -> Vec<String> {
    let mut lacking = secrets.lacking_in(step, scope);
    lacking.extend(keys_in(step, &OVERLAPPING, scope));
    match step.get("uses").map(Node::text).as_deref().map(Uses::parse) {
        Some(Ok(Uses::Repository(it))) if it.slug().eq_ignore_ascii_case("actions/checkout") => {
            let is_understood = |(input, value): &&(Node, Node)| {
                let value = evaluate(value, scope).ok().flatten().unwrap_or_default().to_string();
                checkout::understands(
                    &input.text().to_lowercase(),
                    &value,
                    &scope.context("github"),
                )
            };
            let inputs = step.get("with").map_or(&[][..], Node::entries).iter();
            let others = inputs.filter(|input| !is_understood(input));
            lacking.extend(others.map(|(input, _)| format!("a checkout with `{}`", input.text())));
        }
        Some(Ok(other)) => lacking.extend(other.raw().split('@').next().map(String::from)),
        _ => {}
    }
    lacking
}

fn keys_in(node: &Node, keys: &[&str], scope: &Scope) -> Vec<String> {
    let is_set = |key: &&&str| {
        may_be_set(node, key, scope) || **key == "wait-all" && node.get(key).is_some()
    };
    keys.iter().filter(is_set).map(|key| format!("`{key}`")).collect()
}
