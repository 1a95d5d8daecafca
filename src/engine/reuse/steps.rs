//! Which steps of a run are reused.

use anyhow::{Context, Result};

use super::ReuseMode;
use super::inputs::Inputs;
use crate::engine::Engine;
use crate::exec::{Admission, Ending, Launcher, schedule};
use crate::git::Checkout;
use crate::model::{Command, Kind, Outcome, PassedIn, Run, Step};
use crate::store::passes::Pass;
use crate::store::{RepoStore, RunFolder};
use crate::sys::interrupt;
use crate::text;

pub struct StepReuse<'a> {
    engine: &'a Engine<'a>,
    records: &'a RepoStore,
    folder: RunFolder,
    this_run: PassedIn,
    is_working_dir: bool,
    steps: &'a [Step],
    needs: Vec<Vec<usize>>,
    fingerprint: String,
    inputs: Inputs,
    fates: Vec<Fate>,
    /// Each step with its inputs, as last seen: for one that has ended, what its outputs came from.
    descriptions: Vec<Option<String>>,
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
    pub fn new(
        engine: &'a Engine<'a>,
        records: &'a RepoStore,
        run: &Run,
        steps: &'a [Step],
        launcher: &Launcher,
        mode: ReuseMode,
    ) -> Self {
        let folder = records.run(run.id);
        let mut reuse = Self {
            engine,
            records,
            inputs: Inputs::new(folder.path()),
            folder,
            this_run: PassedIn { sha: run.subject.sha.clone(), run: run.id },
            is_working_dir: run.subject.working_dir,
            steps,
            needs: schedule::needs_of(steps),
            fingerprint: launcher.fingerprint(),
            fates: vec![Fate::Unkeyed; steps.len()],
            descriptions: vec![None; steps.len()],
        };
        // A commit's one command has the whole tree as its inputs, which the tree's key covers.
        let everything = mode.everything && (run.subject.working_dir || !run.single_command);
        for (index, step) in steps.iter().enumerate() {
            if step.command().is_some() && (everything || step.inputs.is_some()) {
                reuse.fates[index] = reuse.first_look(index, mode.recalls);
            }
        }
        for index in (0..steps.len()).rev().filter(|&index| steps[index].command().is_some()) {
            if !matches!(reuse.fates[index], Fate::Recalled { .. }) {
                reuse.require_dependencies(index);
            }
        }
        reuse
    }

    pub fn admit(&mut self, index: usize) -> Admission {
        if let Fate::Recalled { key, pass } = self.fates[index].clone() {
            let source = self.records.run(pass.origin.run);
            if self.key(index).is_ok_and(|now| now == key)
                && self.folder.borrow_step(index, &source, pass.step).is_ok()
            {
                self.fates[index] = Fate::Reused;
                let outcome = Outcome::Reused { from: pass.origin };
                return Admission::End(Ending { outcome, artifacts: pass.artifacts });
            }
            // A step that ran has changed its inputs, so what it depends on must run after all.
            self.fates[index] = Fate::MustRun;
            let reused = self.require_dependencies(index);
            if !reused.is_empty() {
                return Admission::After(reused);
            }
        }
        if matches!(self.fates[index], Fate::MustRun) {
            self.fates[index] = self
                .key_and_writes(index)
                .map_or(Fate::Unkeyed, |(key, writes)| Fate::Running { key, writes });
        }
        Admission::Run
    }

    /// Notes the result of a step that really ran.
    pub fn ran(&mut self, index: usize, ending: &Ending) {
        self.inputs.expire();
        let Fate::Running { key, writes } = self.fates[index].clone() else { return };
        let is_steady = self.key_and_writes(index).is_ok_and(|now| now == (key.clone(), writes));
        self.descriptions[index].take_if(|_| !is_steady);
        let noted = match ending.outcome {
            Outcome::Passed if is_steady => {
                let pass = Pass {
                    origin: self.this_run.clone(),
                    step: index,
                    artifacts: ending.artifacts.clone(),
                };
                self.records.remember(&key, &pass)
            }
            Outcome::Passed | Outcome::Cancelled | Outcome::Interrupted => Ok(()),
            _ => self.records.forget(&key),
        };
        self.engine.or_warn("could not note the result for reuse", noted);
    }

    fn first_look(&mut self, index: usize, recalls: bool) -> Fate {
        let key = self.key(index);
        if interrupt::pending().is_some() {
            return Fate::Unkeyed;
        }
        let Some(key) =
            self.engine.or_warn(&format!("{} is not reused", self.steps[index].label), key)
        else {
            return Fate::Unkeyed;
        };
        let pass = self.records.recall(&key).filter(|_| recalls);
        pass.map_or(Fate::MustRun, |pass| Fate::Recalled { key, pass })
    }

    /// Makes all that step `index` may depend on run, so that it never sees another commit's
    /// outputs. Gives those that have already been reused.
    fn require_dependencies(&mut self, index: usize) -> Vec<usize> {
        let mut is_needed = vec![false; index + 1];
        let mut reused = Vec::new();
        for earlier in (0..=index).rev() {
            if earlier == index
                || is_needed[earlier]
                || self.steps[earlier].provides_for_later_steps()
            {
                for &need in &self.needs[earlier] {
                    is_needed[need] = true;
                }
                match self.fates[earlier] {
                    Fate::Reused => reused.push(earlier),
                    Fate::Recalled { .. } => {}
                    _ => continue,
                }
                self.fates[earlier] = Fate::MustRun;
            }
        }
        reused
    }

    fn key_and_writes(&mut self, index: usize) -> Result<(String, String)> {
        Ok((self.key(index)?, self.inputs.of(&self.steps[index])?.writes()))
    }

    /// It takes in the step's `needs`, whose outputs are its inputs too.
    fn key(&mut self, index: usize) -> Result<String> {
        let mut is_part = vec![false; index + 1];
        self.descriptions[index] = None;
        self.descriptions[index] = Some(self.describe(index)?);
        let mut parts = vec![self.fingerprint.clone()];
        for part in (0..=index).rev() {
            if part == index || is_part[part] {
                for &need in &self.needs[part] {
                    is_part[need] = true;
                }
                parts.push(match &self.steps[part] {
                    step if part == index || step.inputs.is_some() => self.descriptions[part]
                        .clone()
                        .context("the inputs of a step that it needs are unknown")?,
                    // What a setup installs follows from lock files, which belong in `inputs`.
                    step if step.kind == Some(Kind::Setup) || step.command().is_none() => {
                        step.command().map(Command::line).unwrap_or_default()
                    }
                    _ => self.describe(part)?,
                });
            }
        }
        Ok(text::digest(parts))
    }

    fn describe(&mut self, index: usize) -> Result<String> {
        let step = &self.steps[index];
        let command = step.command().context("a step that it needs cannot run")?;
        // A working directory has ignored files of its own, so its results stay with it.
        let top = Checkout::top_above(&command.dir).filter(|_| !self.is_working_dir);
        let dir = top.and_then(|top| command.dir.strip_prefix(top).ok()).unwrap_or(&command.dir);
        let content = self.inputs.of(step)?.content();
        let what = (
            self.is_working_dir,
            &command.argv,
            dir.to_string_lossy(),
            &command.env,
            step.timeout,
            content,
        );
        Ok(serde_json::to_string(&what)?)
    }
}
