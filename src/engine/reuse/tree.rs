//! A commit with the same tree as a green one needs neither a checkout nor a run.

use anyhow::Result;

use super::ReuseMode;
use crate::engine::Project;
use crate::exec::Launcher;
use crate::model::{Outcome, PassedIn, Run, RunStatus, State, StepRecord};
use crate::store::passes::Pass;
use crate::store::{RepoStore, RunFolder};
use crate::text;

pub struct TreeReuse {
    records: RepoStore,
    key: String,
    recalls: bool,
}

impl TreeReuse {
    /// `None` unless the repo has asked for reuse.
    pub fn new(
        project: &Project<'_>,
        mode: ReuseMode,
        tree: &str,
        launcher: &Launcher,
    ) -> Option<Self> {
        // A newer local-ci may find other steps in the same tree.
        let plan = project.check().unwrap_or(env!("CARGO_PKG_VERSION"));
        let key = text::digest(["tree", tree, plan, &launcher.fingerprint()]);
        mode.everything.then(|| Self {
            records: project.records.clone(),
            key,
            recalls: mode.recalls,
        })
    }

    /// The steps of the green run, as reused ones whose logs and artifacts are now in `folder` too.
    pub fn recall(&self, folder: &RunFolder) -> Option<Vec<StepRecord>> {
        let pass = self.records.recall(&self.key).filter(|_| self.recalls)?;
        let (green, source) = (self.records.run_behind(&pass)?, self.records.run(pass.origin.run));
        let verdict = self.records.results().latest_of(&pass.origin.sha).ok()??;
        if verdict.state != State::Success {
            return None;
        }
        let borrow = |(index, step): (usize, StepRecord)| {
            if source.step_log(index).exists() {
                folder.borrow_step(index, &source, index).ok()?;
            }
            let outcome = match step.outcome? {
                Outcome::Passed => Outcome::Reused { from: pass.origin.clone() },
                other => other,
            };
            let (kind, command, artifacts) = (step.kind, step.command, step.artifacts);
            Some(StepRecord { kind, command, artifacts, ..StepRecord::ended(&step.label, outcome) })
        };
        green.steps.into_iter().enumerate().map(borrow).collect()
    }

    /// `had_changed` says whether the run edited tracked files, and so checked some other tree.
    pub fn note(&self, run: &Run, had_changed: bool) -> Result<()> {
        let ran = run.steps.iter().position(|step| step.started);
        match (run.status(), ran) {
            (RunStatus::Ended(State::Success), Some(step)) if !had_changed => {
                let origin = PassedIn { sha: run.subject.sha.clone(), run: run.id };
                self.records.remember(&self.key, &Pass { origin, step, artifacts: Vec::new() })
            }
            (RunStatus::Ended(State::Success), _) => Ok(()),
            _ if run.was_cut_short() => Ok(()),
            _ => self.records.forget(&self.key),
        }
    }
}
