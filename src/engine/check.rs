//! `local-ci check`: the project's own steps, on the user's working directory. Nothing is posted.

use std::path::PathBuf;

use anyhow::{Result, bail};

use super::markers::Markers;
use super::target::{Planning, Target, TargetFiles};
use super::{Checked, Engine, LocalProject, ReuseMode};
use crate::error::Problem;
use crate::exec::{self, Detached, Inherited, Limits, Shell};
use crate::model::{Plan, Policy, Step, Strictness};
use crate::sys::parallel;
use crate::sys::slots::Slot;
use crate::{plan, text, workflow};

/// What `local-ci check` was asked for.
pub struct CheckRequest {
    /// The current folder and the folders named, all absolute and with no links in them.
    pub root: PathBuf,
    pub dirs: Vec<PathBuf>,
    pub options: plan::Options,
    /// Labels of the only steps to run, beside what they need. Empty for all.
    pub only: Vec<String>,
    /// Whether the workflows run, in place of all else.
    pub workflows: bool,
    pub strictness: Strictness,
    pub limits: Limits,
    pub reuse: ReuseMode,
    /// Whether to wait for a slot, and hold it meanwhile.
    pub waits: bool,
}

impl CheckRequest {
    /// A dry run executes nothing of the project's.
    pub fn plan(&self, is_dry_run: bool) -> Result<Plan> {
        let shell =
            Shell { environment: Inherited::new(None).finish().into(), wrapper: Vec::new() };
        let launch: plan::Launch<'_> = &|command| shell.cmd(command);
        let plan = plan::discover(&plan::Request {
            root: &self.root,
            dirs: &self.dirs,
            options: self.options,
            environment: &shell.environment,
            launch: (!is_dry_run).then_some(launch),
        });
        narrow(plan?, &self.only)
    }

    fn scanned(&self) -> &[PathBuf] {
        if self.dirs.is_empty() { std::slice::from_ref(&self.root) } else { &self.dirs }
    }
}

impl Engine<'_> {
    pub fn check(&self, request: &CheckRequest) -> Result<Checked> {
        let (config, store, scanned) = (self.config, &self.store, request.scanned());
        let mut facts = vec![exec::reentry_guard(&scanned[0])?];
        let must_wait = request.waits && !self.slots().is_one_held_by_our_parent();
        let slot = must_wait.then(|| self.take_slot(true)).transpose()?;
        facts.extend(slot.iter().flat_map(Slot::variables));
        // Both wait on git. With no config to apply, planning needs nothing from the other.
        let (local, plan) = parallel::both(
            || LocalProject::find(config, store, &scanned[0]),
            || (!request.workflows).then(|| request.plan(false)).transpose(),
        );
        let local = local?;
        workflow::remove_abandoned(store);
        let (top, planned) = match plan? {
            Some(plan) => (&request.root, plan.into()),
            None => (&local.top, local.plan_workflows(&request.only)?),
        };
        if request.workflows {
            local.require_checkout(
                "run it inside one, since workflows run on a snapshot of its files",
            )?;
            // A slip in `--only` is refused before there is a run.
            (!request.only.is_empty())
                .then(|| planned.preview(config, &local.project, top))
                .transpose()?;
        }
        local.claim_records()?;
        let checked = self.run_target(Target {
            project: &local.project,
            settings: None,
            subject: local.working_dir(),
            files: TargetFiles::InFolder(top.clone()),
            planning: Planning::Done(planned),
            policy: Policy::Advisory(request.strictness),
            limits: request.limits,
            reuse: request.reuse,
            detached: Detached::Unseen,
            markers: Markers::of_folders(
                if request.workflows { std::slice::from_ref(top) } else { scanned },
                local.checkout.as_ref(),
                !request.only.is_empty(),
            ),
            facts,
            slot: slot.as_ref().map(|slot| slot.number),
            must_be_head: false,
            recheck: None,
        })?;
        // A machine that only ever runs `check` has no poll to do this.
        self.prune_daily();
        Ok(checked)
    }
}

/// Keeps the steps that `only` names, what they need, and any broken set-up.
fn narrow(plan: Plan, only: &[String]) -> Result<Plan> {
    if only.is_empty() {
        return Ok(plan);
    }
    let steps = plan.steps();
    let unknown = only.iter().find(|name| !steps.iter().any(|step| step.label.answers_to(name)));
    if let Some(name) = unknown.filter(|_| !steps.iter().any(Step::is_broken_setup)) {
        let labels: Vec<&str> = steps.iter().map(|step| &*step.label).collect();
        let fix = match labels.as_slice() {
            [] => "there are no steps here".to_owned(),
            labels => format!("the steps are {}; --dry-run lists them all", text::some_of(labels)),
        };
        bail!(Problem::refused(format!("no step is named `{name}`"), fix));
    }
    Ok(plan.narrowed(|step| {
        step.is_broken_setup() || only.iter().any(|name| step.label.answers_to(name))
    }))
}
