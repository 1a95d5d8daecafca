//! How long each step took when it last ran, where that can change the order.

use std::collections::HashMap;
use std::time::Duration;

use crate::exec::schedule::Overlap;
use crate::model::{Plan, Step};
use crate::store::RepoStore;

const RUNS_CONSULTED: usize = 4;

/// One for each step of the plan; zero if it is not known.
pub fn of(records: &RepoStore, plan: &Plan, overlap: Overlap) -> Vec<Duration> {
    let is_free = |step: &&Step| step.command().is_some() && !overlap.runs_alone(step);
    let mut known: HashMap<&str, Option<Duration>> =
        plan.steps().iter().filter(is_free).map(|step| (&*step.label, None)).collect();
    let mut earlier = records.runs().take(RUNS_CONSULTED);
    while known.len() > 1
        && known.values().any(Option::is_none)
        && let Some(folder) = earlier.next()
    {
        let run = folder.load_finished().ok().flatten();
        for step in run.iter().flat_map(|run| &run.steps).filter(|step| step.started) {
            known.get_mut(&*step.label).map(|took| took.get_or_insert(step.duration));
        }
    }
    let took = |step: &Step| known.get(&*step.label).copied().flatten().unwrap_or_default();
    plan.steps().iter().map(took).collect()
}
