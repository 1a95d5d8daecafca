//! A commit with the same tree as a green one needs neither a checkout nor a run.

use anyhow::Result;

use crate::config::Repo;
use crate::engine::recorder::Recorder;
use crate::engine::target::Target;
use crate::model::{Outcome, PassedIn, PlanSource, Run, State, StepId, StepRecord};
use crate::store::caches::Lane;
use crate::store::passes::Pass;
use crate::store::{RepoStore, RunFolder};
use crate::text;

pub struct TreeReuse {
    records: RepoStore,
    /// That of the tree alone, and that of the tree as the head of this branch or pull request.
    keys: [String; 2],
    reach: Reach,
    lane: Lane,
    recalls: bool,
}

/// Which commits with the same tree a green run speaks for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    AnyHead,
    /// Workflows go by the event and the branch.
    SameHead,
    /// They also went by what had changed, or by the commit's message or the like.
    Nothing,
}

impl TreeReuse {
    /// `None` unless the repo has asked for reuse.
    pub(in crate::engine) fn new(target: &Target<'_>, tree: &str) -> Option<Self> {
        // A newer local-ci may find other steps in the same tree.
        let plan = target.settings.and_then(Repo::check).unwrap_or(env!("CARGO_PKG_VERSION"));
        let (key, subject) =
            (text::digest(["tree", tree, plan, &target.fingerprint()]), &target.subject);
        let base = subject.base.as_ref().map_or("", |base| &base.branch);
        let of_head =
            text::digest([&key, &subject.name(), base, &format!("{:?}", subject.trigger())]);
        target.reuse.everything.then(|| Self {
            records: target.project.records.clone(),
            keys: [key, of_head],
            reach: Reach::AnyHead,
            lane: target.lane(),
            recalls: target.reuse.recalls,
        })
    }

    pub fn limit_to(&mut self, reach: Reach) {
        self.reach = reach;
    }

    /// Gives the run the steps of a green one, as reused, and says whether there was one.
    pub fn recall(&self, recorder: &mut Recorder<'_>) -> bool {
        let found = self.keys.iter().find_map(|key| self.borrow(key, recorder.folder()));
        let run = recorder.run_mut();
        found.map(|green| (run.source, run.steps) = green).is_some()
    }

    /// The logs and artifacts are then in `folder` too.
    fn borrow(&self, key: &str, folder: &RunFolder) -> Option<(PlanSource, Vec<StepRecord>)> {
        let pass =
            self.records.recall(key).filter(|pass| self.recalls && pass.counts_in(self.lane))?;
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
            let StepRecord { kind, command, is_job, job, artifacts, .. } = step;
            Some(StepRecord {
                kind,
                command,
                is_job,
                job,
                artifacts,
                ..StepRecord::ended(step.label, outcome)
            })
        };
        let steps = StepId::of_all(&green.steps).zip(green.steps).map(borrow);
        Some((green.source, steps.collect::<Option<_>>()?))
    }

    pub fn note(&self, run: &Run, had_unreviewed_caches: bool) -> Result<()> {
        let [of_tree, of_head] = &self.keys;
        match (run.status().is_green(), run.step_ids().find(|&id| run.steps[id].started)) {
            (true, Some(step)) if self.reach != Reach::Nothing => {
                let origin = PassedIn { sha: run.subject.sha().cloned(), run: run.id };
                self.records.remember(
                    if self.reach == Reach::AnyHead { of_tree } else { of_head },
                    &Pass { origin, step, artifacts: Vec::new(), had_unreviewed_caches },
                )
            }
            (false, _) if !run.was_cut_short() => {
                self.keys.iter().try_for_each(|key| self.records.forget(key))
            }
            _ => Ok(()),
        }
    }
}
