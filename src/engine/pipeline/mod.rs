//! The one way from a target to a recorded run: files, plan, execute, record.

mod fetch;
mod files;
mod finish;

use std::path::Path;

use anyhow::Result;

use super::fixes::{FixTracker, Fixes};
use super::notify::Tries;
use super::observer::JobObserver;
use super::recorder::Recorder;
use super::reuse::{StepReuse, TreeReuse};
use super::surroundings::Surroundings;
use super::target::{Planning, Target, TargetFiles};
use super::{Engine, missing_requirements, project};
use crate::exec::{self, Execution, Launcher, Secrets};
use crate::model::{Event, Label, Outcome, Plan, Recheck, Run, StepRecord, Trigger};
use crate::store::caches::Lane;
use crate::store::journal::Entry;
use crate::sys::cancel::CancelLine;
use crate::sys::{Token, interrupt, parallel};
use crate::workspace::cargo;
use crate::workspace::workdir::{self, Baseline, Workdir};

pub struct Checked {
    pub run: Run,
    pub fixes: Vec<Fixes>,
}

/// Why a run ended outside its steps.
enum Stopped {
    InCheckout(anyhow::Error),
    ByError(anyhow::Error),
    ByFullDisk,
    /// There is nothing to check out, for this reason.
    BeforeCheckout(Outcome),
}

impl From<anyhow::Error> for Stopped {
    fn from(error: anyhow::Error) -> Self {
        Self::ByError(error)
    }
}

struct Attempt<'a> {
    engine: &'a Engine<'a>,
    target: Target<'a>,
    token: Token,
    secrets: Secrets,
    recorder: Recorder<'a>,
    /// A commit's run is in the journal until its verdict is posted.
    entry: Option<Entry>,
    tree_reuse: Option<TreeReuse>,
    has_unreviewed_caches: bool,
    fixes: FixTracker,
}

impl Engine<'_> {
    /// An error means that the target was refused, or that no record could be written.
    pub(super) fn run_target(&self, target: Target<'_>) -> Result<Checked> {
        let (records, is_commit) = (&target.project.records, target.subject.commit().is_some());
        let baseline = self.inspect(&target)?;
        let checked = target.subject.commit().filter(|_| !target.subject.is_deploy());
        let earlier = checked.map(|sha| records.results().attempts_of(sha));
        let trigger = target.subject.trigger();
        let secrets = Secrets::read(target.settings, trigger)?;
        let run = Run {
            attempt: earlier.transpose()?.map_or(0, |rows| rows.len()) + 1,
            posts: is_commit && self.posts && target.project.slug.is_some(),
            context: is_commit.then(|| self.context_of(target.project).to_owned()),
            source: target.plan_source(),
            recheck: target.recheck,
            is_polled: target.must_be_head,
            masks: !secrets.mask.is_empty(),
            lacks_secrets: target.secrets_for(trigger).len()
                < target.secrets_for(Some(Trigger::NamedBranch)).len(),
            slot: target.slot,
            ..Run::new(&records.name, target.subject.clone(), target.policy)
        };
        let has_room = !is_commit || self.store.keep_reserve();
        let _deferral = interrupt::defer();
        let (token, recorder) =
            (Token::new()?, Recorder::open(&*self.listener, records, run, secrets.mask.clone())?);
        let cancel_line = CancelLine::open(&recorder.folder().cancel_line())?;
        let entry =
            is_commit.then(|| self.open_entry(target.project, &recorder, &token)).transpose()?;
        self.listener.hear(Event::Opened(recorder.run()));
        if let Some(entry) = entry.as_ref().filter(|_| target.recheck.is_none()) {
            self.show_as_running(entry);
        }

        let fixes = FixTracker::new(recorder.folder().clone());
        let mut attempt = Attempt {
            engine: self,
            target,
            token,
            secrets,
            recorder,
            entry,
            tree_reuse: None,
            has_unreviewed_caches: false,
            fixes,
        };
        let stopped =
            if has_room { attempt.work(baseline).err() } else { Some(Stopped::ByFullDisk) };
        let halt = stopped.map(|stopped| attempt.stage_and_outcome(stopped));
        drop(cancel_line);
        let checked = attempt.finish(halt)?;
        if is_commit {
            self.or_warn("could not notify", self.send_notices(Tries::First));
        }
        Ok(checked)
    }

    /// Refuses a workdir that is not fit for a run.
    fn inspect(&self, target: &Target<'_>) -> Result<Baseline> {
        let TargetFiles::OfCommit(source) = &target.files else { return Ok(Baseline::default()) };
        if target.subject.is_deploy() {
            return Ok(Baseline::default());
        }
        let (records, in_use) = (&target.project.records, source.workdir().map(Workdir::path));
        match workdir::repair(records) {
            // A workdir that is no longer in use need not hold up the one that is.
            Err(error)
                if records.restore_point()?.is_some_and(|it| Some(&*it.workdir) != in_use) =>
            {
                self.warn(&crate::error::explain(&error));
            }
            repaired => repaired?,
        }
        source.inspect()
    }
}

impl Attempt<'_> {
    fn work(&mut self, baseline: Baseline) -> Result<(), Stopped> {
        let mut missing = self.target.settings.map(missing_requirements).unwrap_or_default();
        missing.append(&mut self.secrets.missing);
        if !missing.is_empty() {
            let record = |outcome| StepRecord::ended(Label::bare("requires"), outcome);
            self.recorder.run_mut().steps = missing.into_iter().map(record).collect();
            return Ok(());
        }
        let commit = self.fetch()?;
        let recalled =
            self.tree_reuse.as_ref().and_then(|tree| tree.recall(self.recorder.folder()));
        if let Some(steps) = recalled {
            self.recorder.run_mut().steps = steps;
            return Ok(());
        }

        let (store, records) = (&self.engine.store, &self.target.project.records);
        let lane = self.target.lane();
        let _in_use = [records.lane_folder(self.target.workspace()), store.shared_cache(lane)]
            .iter()
            .map(crate::store::caches::CacheFolder::start_using)
            .collect::<Result<Vec<_>>>()?;
        let top = self.top();
        let check_out = |attempt: &Self, baseline| {
            let files = commit
                .as_ref()
                .map(|(source, fetched)| attempt.check_out(source, fetched, baseline));
            files.transpose().map_err(Stopped::InCheckout)
        };
        let find_surroundings = Surroundings::finder(&self.engine.github, &self.target, &top);
        // Both wait on other programs.
        let (surroundings, files) = parallel::both(find_surroundings, || check_out(self, baseline));
        let mut files = files?;
        let launcher = self.launcher(surroundings);
        self.has_unreviewed_caches =
            lane != Lane::NamedBranches && files.as_ref().is_some_and(|files| files.has_caches);
        let plan = self.plan(&top, &launcher)?;

        let (run, limits) = (self.recorder.run(), self.target.limits);
        let mut reuse =
            StepReuse::new(self.engine, run, &plan, &self.target, self.has_unreviewed_caches);
        let estimates = super::estimates::of(&self.target.project.records, &plan, limits.overlap);
        let (folder, deadline) =
            (self.recorder.folder().clone(), exec::deadline_after(limits.timeout));
        for (place, job) in plan.jobs().iter().enumerate() {
            if let Some((source, _)) = commit.as_ref().filter(|_| place > 0) {
                files = check_out(self, source.release().and_then(|()| source.inspect())?)?;
            }
            if let Some(files) = files.as_ref().filter(|files| files.checked_out.is_workspace()) {
                cargo::keep_target_apart(&files.checked_out.top, &launcher.shell.environment)?;
            }
            // What a deploy does to its files has no part in any verdict.
            let judged = files.take().filter(|_| !self.target.subject.is_deploy());
            let edits = judged.map(|files| self.edit_rule(files)).transpose()?;
            let Self { engine, recorder, fixes, target, secrets, .. } = self;
            let mut observer =
                JobObserver { engine, plan: &plan, recorder, reuse: &mut reuse, fixes, edits };
            let (plan, estimates, folder, launcher) = (&plan, &estimates, &folder, &launcher);
            Execution {
                plan,
                job,
                estimates,
                folder,
                launcher,
                mask: &secrets.mask,
                limits,
                deadline,
                detached: target.detached,
            }
            .run(&mut observer)?;
            observer.job_ended()?;
        }
        Ok(())
    }

    fn launcher(&self, surroundings: Surroundings<'_>) -> Launcher {
        let shell = surroundings.into_shell(self.engine, &self.secrets);
        let mut launcher =
            Launcher::new(&self.engine.store, self.recorder.run(), shell, self.token.clone());
        launcher.facts.extend(self.target.facts.iter().cloned());
        launcher
    }

    /// Makes the plan, and lets the record, the markers and GitHub know of its steps.
    fn plan(&mut self, top: &Path, launcher: &Launcher) -> Result<Plan> {
        let plan = match &mut self.target.planning {
            Planning::Done(plan) => std::mem::take(plan),
            Planning::Deploy(script) => {
                crate::plan::of_config("deploy", script, &fs_err::canonicalize(top)?)
            }
            Planning::OnceFilesAreThere(options) => project::plan(
                self.target.settings,
                &crate::plan::Request {
                    root: &fs_err::canonicalize(top)?,
                    dirs: &[],
                    options: *options,
                    environment: &launcher.shell.environment,
                    launch: Some(&|command| launcher.cmd(command)),
                },
            )?,
        };
        self.recorder.plan(&plan)?;
        self.target.markers.take_in(&plan)?;
        let has_step_statuses =
            |entry: &&mut Entry| entry.destination.as_ref().is_some_and(|to| to.step_statuses);
        if let Some(entry) = self.entry.as_mut().filter(has_step_statuses)
            && self.target.recheck != Some(Recheck::Follow)
        {
            // Recovery must know of each pending status before GitHub does.
            entry.run = self.recorder.run().clone();
            self.engine.store.journal().save(entry)?;
            self.engine.post_pending(entry, |destination| destination.pending_steps(&entry.run));
        }
        Ok(plan)
    }
}
