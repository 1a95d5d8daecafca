//! The one way from a target to a recorded run: files, plan, execute, record.

mod fetch;
mod files;
mod finish;
mod jobs;

use std::path::Path;

use anyhow::Result;

use self::files::JobFiles;
use super::fixes::{FixTracker, Fixes};
use super::notify::Tries;
use super::observer::JobObserver;
use super::planning::{self, Planned};
use super::recorder::Recorder;
use super::reuse::{Reach, StepReuse, TreeReuse};
use super::step_statuses::StepStatuses;
use super::surroundings::Surroundings;
use super::target::{Planning, Target, TargetFiles};
use super::{Engine, missing_requirements};
use crate::exec::{Execution, Launcher, Secrets, Setting};
use crate::model::{Event, Label, Outcome, Plan, Run, StepId, StepRecord, Trigger};
use crate::plan;
use crate::store::caches::Lane;
use crate::store::journal::Entry;
use crate::sys::cancel::CancelLine;
use crate::sys::deadline::Deadline;
use crate::sys::{Token, interrupt, parallel};
use crate::workspace::workdir::{self, Baseline, Workdir};
use crate::workspace::{CommitSource, Extent, Fetched, cargo};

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
    BetweenJobs(Outcome),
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
        let secrets = Secrets::read(target.settings, trigger);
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
        if self.tree_reuse.as_ref().is_some_and(|tree| tree.recall(&mut self.recorder)) {
            return Ok(());
        }

        let (store, records) = (&self.engine.store, &self.target.project.records);
        let lane = self.target.lane();
        let _in_use = [records.lane_folder(self.target.workspace()), store.shared_cache(lane)]
            .iter()
            .map(crate::store::caches::CacheFolder::start_using)
            .collect::<Result<Vec<_>>>()?;
        let top = self.top();
        let check_out = || {
            let likely = |(source, fetched): &_| {
                self.check_out(source, fetched, self.likely_extent(source, fetched)?, baseline)
            };
            commit.as_ref().map(likely).transpose()
        };
        let find_surroundings = Surroundings::finder(&self.engine.github, &self.target, &top);
        // Both wait on other programs.
        let (surroundings, files) = parallel::both(find_surroundings, check_out);
        let mut files = files.map_err(Stopped::InCheckout)?;
        let launcher = self.launcher(surroundings);
        let mut planned = self.plan(&top, &launcher, commit.as_ref())?;
        let brought = files.as_ref().map(|files| files.checked_out.brought);
        if let Some((source, fetched)) = &commit
            && brought.is_some_and(|it| !it.is_as(Extent::FULL))
            && (planned.workflows.is_none() || !planned.plan.steps().is_empty())
        {
            files = Some(
                self.check_out(source, fetched, Extent::FULL, Baseline::default())
                    .map_err(Stopped::InCheckout)?,
            );
            planned = self.plan(&top, &launcher, commit.as_ref())?;
        }
        self.has_unreviewed_caches =
            lane != Lane::NamedBranches && files.as_ref().is_some_and(|files| files.has_caches);
        self.announce(&planned)?;

        let (Planned { plan, workflows, .. }, deadline) =
            (planned, Deadline::after(self.target.limits.timeout));
        let has_steps = !plan.steps().is_empty();
        if has_steps {
            self.run_plan(&plan, files, &launcher, deadline)?;
        }
        match workflows {
            Some(chosen) => self.run_workflows(
                &chosen,
                commit,
                brought.filter(|_| !has_steps),
                &launcher,
                deadline,
            ),
            None => Ok(()),
        }
    }

    fn run_plan(
        &mut self,
        plan: &Plan,
        files: Option<JobFiles>,
        launcher: &Launcher,
        deadline: Option<Deadline>,
    ) -> Result<()> {
        let (run, limits) = (self.recorder.run(), self.target.limits);
        let reuse =
            &mut StepReuse::new(self.engine, run, plan, &self.target, self.has_unreviewed_caches);
        let estimates = &super::estimates::of(&self.target.project.records, plan, limits.overlap);
        if let Some(files) = files.as_ref().filter(|files| files.checked_out.is_workspace()) {
            cargo::keep_target_apart(&files.checked_out.top, &launcher.shell.environment)?;
        }
        // What a deploy does to its files has no part in any verdict.
        let judged = files.filter(|_| !self.target.subject.is_deploy());
        let edits = judged.map(|files| self.edit_rule(files)).transpose()?;
        let folder = &self.recorder.folder().clone();
        let Self { engine, recorder, fixes, target, secrets, .. } = self;
        let mut observer = JobObserver { engine, plan, recorder, reuse, fixes, edits };
        let setting = Setting { folder, launcher, mask: &secrets.mask, detached: target.detached };
        Execution { plan, estimates, setting, limits, deadline }.run(&mut observer)?;
        observer.job_ended()
    }

    fn launcher(&self, surroundings: Surroundings<'_>) -> Launcher {
        let shell = surroundings.into_shell(self.engine, &self.secrets);
        let mut launcher =
            Launcher::new(&self.engine.store, self.recorder.run(), shell, self.token.clone());
        launcher.facts.extend(self.target.facts.iter().cloned());
        launcher
    }

    fn plan(
        &mut self,
        top: &Path,
        launcher: &Launcher,
        commit: Option<&(CommitSource, Fetched)>,
    ) -> Result<Planned> {
        Ok(match &mut self.target.planning {
            Planning::Done(planned) => std::mem::take(planned),
            Planning::Deploy(script) => {
                plan::of_config("deploy", script, &fs_err::canonicalize(top)?).into()
            }
            Planning::OnceFilesAreThere(options) => {
                let request = plan::Request {
                    root: &fs_err::canonicalize(top)?,
                    dirs: &[],
                    options: *options,
                    environment: &launcher.shell.environment,
                    launch: Some(&|command| launcher.cmd(command)),
                };
                planning::for_verdict(self.target.settings, request, || self.change(commit))?
            }
        })
    }

    /// Lets the record, the markers and GitHub know of the plan's steps.
    fn announce(&mut self, planned: &Planned) -> Result<()> {
        if let Some(tree) = self.tree_reuse.as_mut().filter(|_| planned.depends_on_head) {
            tree.limit_to(Reach::SameHead);
        }
        self.recorder.plan(&planned.plan)?;
        self.target.markers.take_in(&planned.plan)?;
        StepStatuses::new(self.engine, self.entry.as_mut()).announce(self.recorder.run(), StepId(0))
    }
}
