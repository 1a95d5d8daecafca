//! A job that is ready to run.

use std::sync::Arc;
use std::time::Duration;

use crate::model::Outcome;
use crate::sys::deadline::Deadline;
use crate::workflow::Mistake;
use crate::workflow::advice::Advice;
use crate::workflow::expression::{Scope, Value};
use crate::workflow::file::{Job, Workflow};
use crate::workflow::filling::value_at;
use crate::workflow::library::RemoteRepo;
use crate::workflow::secrets::SecretContext;
use crate::workflow::supplies::Supplies;
use crate::workflow::yaml::Node;

#[derive(Clone)]
pub struct ReadyJob {
    pub(in crate::workflow) workflow: Arc<Workflow>,
    pub(in crate::workflow) job: Job,
    /// The repository of its workflow, unless that is the one being checked.
    pub(in crate::workflow) origin: Option<RemoteRepo>,
    pub(in crate::workflow) supplies: Arc<Supplies>,
    /// For a forecast: what it would set up that is missing.
    pub(in crate::workflow) advice: Vec<Advice>,
    /// With all that is known before it starts.
    pub(in crate::workflow) scope: Scope,
    pub(in crate::workflow) secrets: SecretContext,
    /// The entry of `workflows.skip` that would leave it out.
    pub(in crate::workflow) skip: String,
}

/// By the `timeout-minutes` of a job or a step that starts now.
pub(super) fn deadline_of(node: &Node, scope: &Scope) -> Result<Option<Deadline>, Mistake> {
    const KEY: &str = "timeout-minutes";
    let minutes = value_at(node, KEY, scope)?;
    match Duration::try_from_secs_f64(minutes.as_number() * 60.0) {
        Ok(limit) if !matches!(minutes, Value::Bool(_)) => Ok(Deadline::after(Some(limit))),
        _ => {
            Mistake::at(node.get(KEY).map_or(0, |it| it.line), format!("`{KEY}` must be a number"))
        }
    }
}

/// What `continue-on-error` makes of the outcome. It covers no fault that is not the code's.
pub(super) fn tolerated(outcome: Outcome) -> Outcome {
    if outcome.is_failure() { Outcome::Tolerated { failure: outcome.headline() } } else { outcome }
}
