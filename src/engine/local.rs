//! Runs on the user's working directory: `check` and `run --no-clone`. They are never posted.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::fixes::Fixes;
use super::recorder::Recorder;
use super::{Engine, LocalProject, ReuseMode, RunOptions, missing_requirements};
use crate::error::Problem;
use crate::exec::{self, Launcher, Limits};
use crate::git::Checkout;
use crate::model::{
    Action, Event, Grade, Outcome, Policy, Run, Step, StepRecord, Strictness, Subject, Verdict,
};
use crate::store::marker::Marker;
use crate::sys::files::Durability;
use crate::sys::interrupt::{self, CancelLine};
use crate::sys::{Token, parallel};
use crate::{plan, text};

/// What `local-ci check` was asked for.
pub struct CheckRequest {
    /// The current folder and the folders named, all absolute and with no links in them.
    pub root: PathBuf,
    pub dirs: Vec<PathBuf>,
    pub options: plan::Options,
    /// Labels of the only steps to run, beside what they need. Empty for all.
    pub only: Vec<String>,
    pub strictness: Strictness,
    pub limits: Limits,
    pub reuse: ReuseMode,
}

pub struct Checked {
    pub run: Run,
    pub fixes: Vec<Fixes>,
}

/// The parts in which `check` and `run --no-clone` differ.
struct Job<'a> {
    policy: Policy,
    plan: &'a dyn Fn(plan::Launch<'_>) -> Result<Vec<Step>>,
    scanned: &'a [PathBuf],
    is_narrowed: bool,
    limits: Limits,
    reuse: ReuseMode,
}

impl CheckRequest {
    /// With no `launch` it executes nothing.
    pub fn plan(&self, launch: Option<plan::Launch<'_>>) -> Result<Vec<Step>> {
        let request =
            plan::Request { root: &self.root, dirs: &self.dirs, options: self.options, launch };
        narrow(plan::discover(&request)?, &self.only)
    }

    fn scanned(&self) -> &[PathBuf] {
        if self.dirs.is_empty() { std::slice::from_ref(&self.root) } else { &self.dirs }
    }
}

impl Engine<'_> {
    pub fn check(&self, check: &CheckRequest) -> Result<Checked> {
        // Both wait on git. With no config to apply, planning needs nothing from the other.
        let (config, store) = (self.config, &self.store);
        let (here, steps) = parallel::both(
            || LocalProject::find(config, store, &check.scanned()[0]),
            || check.plan(Some(&|command| exec::wrapped(&[], command))),
        );
        let (here, steps) = (here?, steps?);
        let job = Job {
            policy: Policy::Advisory(check.strictness),
            plan: &|_| Ok(steps.clone()),
            scanned: check.scanned(),
            is_narrowed: !check.only.is_empty(),
            limits: check.limits,
            reuse: check.reuse,
        };
        let checked = self.run_working_dir(&here, &job)?;
        // A machine that only ever runs `check` has no poll to do this.
        self.prune_daily();
        Ok(checked)
    }

    /// `local-ci run --no-clone`: the steps of a commit run, on the files as they are.
    pub fn run_no_clone(&self, here: &LocalProject<'_>, options: RunOptions) -> Result<Run> {
        let _machine = self.take_machine(options.wait)?;
        let missing = here.project.repo.map(missing_requirements).unwrap_or_default();
        let known = |outcome: &Outcome| {
            Step::new("requires".to_owned(), None, here.top.clone(), Action::Known(outcome.clone()))
        };
        // What is installed in the user's own folder is theirs, so it is not wiped and made again.
        let options_of_plan = plan::Options { no_fix: true, ..plan::Options::default() };
        let job = Job {
            policy: Policy::Commit,
            plan: &|launch| match missing.as_slice() {
                [] => here.project.plan(&here.top, options_of_plan, Some(launch)),
                missing => Ok(missing.iter().map(known).collect()),
            },
            scanned: std::slice::from_ref(&here.top),
            is_narrowed: false,
            limits: here.project.limits(),
            reuse: ReuseMode { recalls: !options.no_reuse, ..ReuseMode::of(&here.project) },
        };
        Ok(self.run_working_dir(here, &job)?.run)
    }

    fn run_working_dir(&self, here: &LocalProject<'_>, job: &Job<'_>) -> Result<Checked> {
        let repo = here.project.repo.filter(|_| job.policy == Policy::Commit);
        let run = Run {
            single_command: repo.is_some_and(|repo| repo.check().is_some()),
            ..Run::new(
                0,
                &here.project.records.name,
                subject_of(here.checkout.as_ref()),
                job.policy,
            )
        };
        let mut launcher = Launcher::new(&self.store, &run, repo, Token::new()?);
        if !run.single_command {
            launcher.refuse_reentry(&job.scanned[0])?;
        }
        let steps = (job.plan)(&|command| launcher.cmd(command))?;
        // The marker names HEAD as it was before anything ran.
        let checkouts =
            checkouts_of(here, job.scanned.iter().chain(steps.iter().map(|step| &step.project)))?;

        here.claim_records()?;
        let _deferral = interrupt::defer();
        let mut recorder = Recorder::open(self, &here.project.records, run)?;
        let cancel_line = CancelLine::open(&recorder.folder().cancel_line())?;
        self.listener.hear(Event::Opened(recorder.run()));
        let executed = recorder
            .plan(&steps)
            .and_then(|()| recorder.execute(&steps, &launcher, job.limits, job.reuse));
        drop(cancel_line);
        recorder.stop_the_clock();
        let mut run = recorder.run().clone();
        if let Err(error) = executed {
            run.halt("local-ci", &exec::machine_fault(&error));
        }
        run.verdict = (job.policy == Policy::Commit).then(|| Verdict::of(&run));
        self.or_warn("could not record the run", recorder.folder().save(&run, Durability::Cached));
        for checkout in checkouts.values() {
            self.or_warn("could not write the marker", mark(checkout, &run, &steps, job));
        }
        self.listener.hear(Event::Recorded(&run));
        Ok(Checked { run, fixes: recorder.take_fixes() })
    }
}

fn subject_of(checkout: Option<&Checkout>) -> Subject {
    let sha = checkout.and_then(|checkout| checkout.head.clone()).unwrap_or_default();
    let reference =
        checkout.and_then(|checkout| checkout.branch.clone()).unwrap_or_else(|| sha.clone());
    Subject { sha, reference, working_dir: true, ..Subject::default() }
}

fn checkouts_of<'a>(
    here: &LocalProject<'_>,
    dirs: impl Iterator<Item = &'a PathBuf>,
) -> Result<BTreeMap<PathBuf, Checkout>> {
    let dirs: HashSet<&PathBuf> = dirs.collect();
    let tops: HashSet<&Path> =
        dirs.into_iter().filter_map(|dir| Checkout::top_above(dir)).collect();
    let mut checkouts = BTreeMap::new();
    for top in tops {
        let checkout = if top == here.top { here.checkout.clone() } else { Checkout::around(top)? };
        checkouts.extend(checkout.map(|checkout| (top.to_owned(), checkout)));
    }
    Ok(checkouts)
}

/// Only the steps inside a repository speak for it. A run that left some out can only say worse.
fn mark(checkout: &Checkout, run: &Run, steps: &[Step], job: &Job<'_>) -> Result<()> {
    let is_inside = |index: usize| {
        steps
            .get(index)
            .is_none_or(|step| Checkout::top_above(&step.project) == Some(&checkout.top))
    };
    let has_spoken = |record: &&StepRecord| {
        !matches!(record.outcome, Some(Outcome::Interrupted | Outcome::Cancelled))
    };
    let own = run
        .steps
        .iter()
        .enumerate()
        .filter(|(index, _)| is_inside(*index))
        .map(|(_, record)| record);
    let result = run.policy.grade_all(own.filter(has_spoken));
    let saw_only_a_part = result == Grade::Skip && !job.scanned.contains(&checkout.top);
    if job.is_narrowed || saw_only_a_part || run.was_cut_short() {
        // A garbled marker blocks a push, as FAIL does.
        let before = Marker::read(&checkout.git_dir)
            .map_or(Grade::Fail, |marker| marker.map_or(Grade::Skip, |marker| marker.result));
        if result < Grade::Warn || result < before {
            return Ok(());
        }
    }
    Marker::now(checkout.head.as_deref().unwrap_or_default(), result).write(&checkout.git_dir)
}

/// Keeps the steps that `only` names, what they need, and any broken set-up.
fn narrow(mut steps: Vec<Step>, only: &[String]) -> Result<Vec<Step>> {
    if only.is_empty() {
        return Ok(steps);
    }
    let unknown =
        only.iter().find(|name| !steps.iter().any(|step| Step::is_named(name, &step.label)));
    if let Some(name) = unknown.filter(|_| !steps.iter().any(Step::is_broken_setup)) {
        let labels: Vec<&str> = steps.iter().map(|step| step.label.as_str()).collect();
        let fix = match labels.as_slice() {
            [] => "there are no steps here".to_owned(),
            labels => format!("the steps are {}; --dry-run lists them all", text::some_of(labels)),
        };
        bail!(Problem::refused(format!("no step is named `{name}`"), fix));
    }
    let mut kept = HashSet::new();
    for step in steps.iter().rev() {
        if kept.contains(&step.label)
            || step.is_broken_setup()
            || only.iter().any(|name| Step::is_named(name, &step.label))
        {
            kept.extend(step.needs.iter().chain([&step.label]).cloned());
        }
    }
    steps.retain(|step| kept.contains(&step.label));
    Ok(steps)
}
