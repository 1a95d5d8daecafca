//! A commit with the same tree as a green one needs neither a checkout nor a run.

use anyhow::Result;

use crate::config::Repo;
use crate::engine::target::Target;
use crate::model::{Outcome, PassedIn, Run, State, StepId, StepRecord};
use crate::store::caches::Lane;
use crate::store::passes::Pass;
use crate::store::{RepoStore, RunFolder};
use crate::text;

pub struct TreeReuse {
    records: RepoStore,
    key: String,
    lane: Lane,
    recalls: bool,
}

impl TreeReuse {
    /// `None` unless the repo has asked for reuse.
    pub(in crate::engine) fn new(target: &Target<'_>, tree: &str) -> Option<Self> {
        // A newer local-ci may find other steps in the same tree.
        let plan = target.settings.and_then(Repo::check).unwrap_or(env!("CARGO_PKG_VERSION"));
        target.reuse.everything.then(|| Self {
            records: target.project.records.clone(),
            key: text::digest(["tree", tree, plan, &target.fingerprint()]),
            lane: target.lane(),
            recalls: target.reuse.recalls,
        })
    }

    /// The steps of the green run, as reused ones whose logs and artifacts are now in `folder` too.
    pub fn recall(&self, folder: &RunFolder) -> Option<Vec<StepRecord>> {
        let pass = self
            .records
            .recall(&self.key)
            .filter(|pass| self.recalls && pass.counts_in(self.lane))?;
        let (green, source) = (self.records.run_behind(&pass)?, self.records.run(pass.origin.run));
        let verdict = self.records.verdict_of(pass.origin.sha.as_ref()?).ok()??;
        if verdict.state != State::Success {
            return None;
        }
        let borrow = |(id, step): (StepId, StepRecord)| {
            if source.step_log(id).exists() {
                folder.borrow_step(id, &source, id).ok()?;
            }
            let outcome = match step.outcome? {
                Outcome::Passed => Outcome::Reused { from: pass.origin.clone() },
                other => other,
            };
            let (kind, command, artifacts) = (step.kind, step.command, step.artifacts);
            Some(StepRecord { kind, command, artifacts, ..StepRecord::ended(step.label, outcome) })
        };
        green.step_ids().zip(green.steps).map(borrow).collect()
    }

    pub fn note(&self, run: &Run, had_unreviewed_caches: bool) -> Result<()> {
        match (run.status().is_green(), run.step_ids().find(|&id| run.steps[id].started)) {
            (true, Some(step)) => {
                let origin = PassedIn { sha: run.subject.sha().cloned(), run: run.id };
                self.records.remember(
                    &self.key,
                    &Pass { origin, step, artifacts: Vec::new(), had_unreviewed_caches },
                )
            }
            (false, _) if !run.was_cut_short() => self.records.forget(&self.key),
            _ => Ok(()),
        }
    }
}
