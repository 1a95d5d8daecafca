//! Which steps of a run are reused.

use anyhow::{Context, Result, ensure};

use super::inputs::Inputs;
use crate::engine::Engine;
use crate::engine::target::Target;
use crate::exec::{Admission, Ending};
use crate::git::Checkout;
use crate::model::{Command, Kind, Outcome, PassedIn, Plan, Run, StepId};
use crate::store::caches::Lane;
use crate::store::passes::Pass;
use crate::store::{RepoStore, RunFolder};
use crate::sys::interrupt;
use crate::text;

pub struct StepReuse<'a> {
    engine: &'a Engine<'a>,
    records: RepoStore,
    folder: RunFolder,
    this_run: PassedIn,
    /// A working directory has ignored files of its own, so its passes stay with it.
    is_commit: bool,
    lane: Lane,
    has_unreviewed_caches: bool,
    plan: &'a Plan,
    fingerprint: String,
    inputs: Inputs,
    steps: Vec<Traced>,
    /// A step that turned out to be a build. No key accounts for what later steps read of it.
    unannounced_build: Option<StepId>,
}

/// What is known of one step.
struct Traced {
    fate: Fate,
    /// The steps whose outputs it may read: its `needs`, and the last before it that provides for all.
    parents: Vec<StepId>,
    /// Whether a step that may be reused descends from it.
    is_ancestor: bool,
    /// A hash of all that its outputs come from; `None` if that is not known.
    lineage: Option<String>,
    /// The untracked files at its start, if it is not known to leave later steps nothing.
    untracked: Option<String>,
}

#[derive(Debug, Clone)]
enum Fate {
    /// It runs, and its result is not noted.
    Unkeyed,
    MustRun,
    /// Reused when its turn comes, if its key is still this.
    Recalled {
        key: String,
        pass: Pass,
    },
    Reused,
    Running {
        key: String,
        writes: String,
    },
}

impl<'a> StepReuse<'a> {
    pub(in crate::engine) fn new(
        engine: &'a Engine<'a>,
        run: &Run,
        plan: &'a Plan,
        target: &Target<'_>,
        has_unreviewed_caches: bool,
    ) -> Self {
        let (records, is_commit) = (target.project.records.clone(), run.subject.commit().is_some());
        let folder = records.run(run.id);
        // A commit's one command has the whole tree as its inputs, which the tree's key covers.
        let everything = target.reuse.everything && (!is_commit || run.names_its_steps());
        let is_keyed =
            |id| plan[id].command().is_some() && (everything || plan[id].inputs.is_some());
        let mut reuse = Self {
            engine,
            records,
            inputs: Inputs::new(folder.path(), target.runs_on_this_machine()),
            folder,
            this_run: PassedIn { sha: run.subject.sha().cloned(), run: run.id },
            is_commit,
            lane: target.lane(),
            has_unreviewed_caches,
            plan,
            fingerprint: target.fingerprint(),
            steps: family_tree(plan, is_keyed),
            unannounced_build: None,
        };
        for id in plan.ids() {
            reuse.trace(id);
            if is_keyed(id) {
                reuse.steps[id].fate = reuse.first_look(id, target.reuse.recalls);
            }
        }
        let runs = |id: &StepId| {
            plan[*id].command().is_some() && !matches!(reuse.steps[*id].fate, Fate::Recalled { .. })
        };
        reuse.require_ancestors(&plan.ids().filter(runs).collect::<Vec<_>>());
        reuse
    }

    pub fn admit(&mut self, id: StepId, command: &Command) -> Admission {
        self.trace(id);
        // Keys go by the command that the plan expected.
        let is_as_planned = self.plan[id].command() == Some(command);
        self.steps[id].lineage.take_if(|_| !is_as_planned);
        if let Fate::Recalled { key, pass } = self.steps[id].fate.clone() {
            let source = self.records.run(pass.origin.run);
            if is_as_planned
                && self.key(id).is_ok_and(|now| now == key)
                && self.folder.borrow_step(id, &source, pass.step).is_ok()
            {
                self.steps[id].fate = Fate::Reused;
                let outcome = Outcome::Reused { from: pass.origin };
                return Admission::End(Ending { outcome, artifacts: pass.artifacts });
            }
            // A step that ran has changed its inputs, so what it depends on must run after all.
            self.steps[id].fate = Fate::MustRun;
            let reused = self.require_ancestors(&[id]);
            if !reused.is_empty() {
                return Admission::After(reused);
            }
        }
        if matches!(self.steps[id].fate, Fate::MustRun) {
            let before = self.key_and_writes(id).ok().filter(|_| is_as_planned);
            self.steps[id].fate =
                before.map_or(Fate::Unkeyed, |(key, writes)| Fate::Running { key, writes });
        }
        if self.may_build_unannounced(id) {
            self.steps[id].untracked =
                Some(self.inputs.untracked(&self.plan[id]).unwrap_or_default());
        }
        Admission::Run
    }

    pub fn files_may_have_changed(&mut self) {
        self.inputs.expire();
    }

    /// The step starts again, and what it has just done counts for nothing.
    pub fn repeats(&mut self, id: StepId) {
        if matches!(self.steps[id].fate, Fate::Running { .. }) {
            self.steps[id].fate = Fate::MustRun;
        }
    }

    /// Notes the result, if the step really ran.
    pub fn ended(&mut self, id: StepId, ending: &Ending) {
        if let Some(before) = self.steps[id].untracked.take()
            && self.inputs.untracked(&self.plan[id]).ok() != Some(before)
        {
            self.unannounced_build = Some(id);
            self.engine.warn(&format!(
                "{} left files that later steps may read, so none of them is reused; give it a `kind`",
                self.plan[id].label
            ));
        }
        let Fate::Running { key, writes } = self.steps[id].fate.clone() else { return };
        let is_steady = self.key_and_writes(id).is_ok_and(|now| now == (key.clone(), writes));
        if !is_steady && self.plan[id].inputs.is_some() {
            self.steps[id].lineage = None;
        }
        let noted = match ending.outcome {
            Outcome::Passed if is_steady => {
                let (origin, artifacts) = (self.this_run.clone(), ending.artifacts.clone());
                let had_unreviewed_caches = self.has_unreviewed_caches;
                self.records
                    .remember(&key, &Pass { origin, step: id, artifacts, had_unreviewed_caches })
            }
            ref outcome if *outcome == Outcome::Passed || outcome.is_cut_short() => Ok(()),
            _ => self.records.forget(&key),
        };
        self.engine.or_warn("could not note the result for reuse", noted);
    }

    /// A step with `inputs` and no kind is taken to stand alone. In a commit run, that is checked.
    fn may_build_unannounced(&self, id: StepId) -> bool {
        let step = &self.plan[id];
        self.is_commit
            && step.kind.is_none()
            && step.inputs.is_some()
            && self.unannounced_build.is_none()
            && self.plan.ids().next_back() != Some(id)
    }

    fn first_look(&mut self, id: StepId, recalls: bool) -> Fate {
        let key = self.key(id);
        if interrupt::pending().is_some() {
            return Fate::Unkeyed;
        }
        let Some(key) = self.engine.or_warn(&format!("{} is not reused", self.plan[id].label), key)
        else {
            return Fate::Unkeyed;
        };
        let pass = self.records.recall(&key).filter(|pass| recalls && pass.counts_in(self.lane));
        pass.map_or(Fate::MustRun, |pass| Fate::Recalled { key, pass })
    }

    /// Makes all that these steps may depend on run, since no earlier run's outputs are there to
    /// read. Gives those that have already been reused.
    fn require_ancestors(&mut self, running: &[StepId]) -> Vec<StepId> {
        let (mut is_needed, mut reused) = (vec![false; self.steps.len()], Vec::new());
        for &id in running {
            is_needed[id] = true;
        }
        for id in self.plan.ids().rev() {
            if is_needed[id] {
                let step = &mut self.steps[id];
                step.parents.iter().for_each(|&parent| is_needed[parent] = true);
                reused.extend(matches!(step.fate, Fate::Reused).then_some(id));
                if matches!(step.fate, Fate::Reused | Fate::Recalled { .. }) {
                    step.fate = Fate::MustRun;
                }
            }
        }
        reused
    }

    /// Takes the step's lineage from the files as they are now.
    fn trace(&mut self, id: StepId) {
        let step = &self.plan[id];
        // What a setup installs follows from its script, and from lock files that belong in `inputs`.
        let reads_files =
            step.command().is_some() && (step.inputs.is_some() || step.kind != Some(Kind::Setup));
        if self.steps[id].is_ancestor {
            self.steps[id].lineage = self.digest(id, reads_files).ok();
        }
    }

    fn key(&mut self, id: StepId) -> Result<String> {
        ensure!(self.unannounced_build.is_none_or(|build| id < build), "it follows a build");
        self.digest(id, true)
    }

    fn key_and_writes(&mut self, id: StepId) -> Result<(String, String)> {
        Ok((self.key(id)?, self.inputs.of(&self.plan[id])?.writes.clone()))
    }

    fn digest(&mut self, id: StepId, with_inputs: bool) -> Result<String> {
        let mut parts = vec![self.fingerprint.clone(), self.describe(id)];
        parts.push(if with_inputs {
            self.inputs.of(&self.plan[id])?.content.clone()
        } else {
            self.inputs.named_by(&self.plan[id])?
        });
        for &parent in &self.steps[id].parents {
            let unknown = || format!("the inputs of {} are unknown", self.plan[parent].label);
            parts.push(self.steps[parent].lineage.clone().with_context(unknown)?);
        }
        Ok(text::digest(parts))
    }

    /// The same in each of a repo's workspaces.
    fn describe(&self, id: StepId) -> String {
        let step = &self.plan[id];
        let Some(Command { argv, dir, env, searched_first, .. }) = step.command() else {
            return String::new();
        };
        let words = format!("{:?}", (self.is_commit, argv, dir, env, searched_first, step.timeout));
        match Checkout::top_above(dir).filter(|_| self.is_commit).and_then(|top| top.parent()) {
            Some(lane) => {
                words.replace(format!("{:?}", lane.to_string_lossy()).trim_matches('"'), "")
            }
            None => words,
        }
    }
}

fn family_tree(plan: &Plan, is_keyed: impl Fn(StepId) -> bool) -> Vec<Traced> {
    let mut steps = Vec::new();
    // Each provider has the one before it as a parent, so the last stands for them all.
    let mut provider = None;
    for id in plan.ids() {
        let parents = plan[id].needs.iter().copied().chain(provider).collect();
        steps.push(Traced {
            fate: Fate::Unkeyed,
            parents,
            is_ancestor: false,
            lineage: None,
            untracked: None,
        });
        provider = plan[id].provides_for_later_steps().then_some(id).or(provider);
    }
    for id in plan.ids().rev() {
        if is_keyed(id) || steps[id].is_ancestor {
            for parent in steps[id].parents.clone() {
                steps[parent].is_ancestor = true;
            }
        }
    }
    steps
}
