//! Which source makes a run's plan.

use std::path::Path;

use anyhow::Result;

use super::workflows::{self, Chosen, WorkflowRole};
use super::{LocalProject, Project};
use crate::config::Repo;
use crate::exec::Inherited;
use crate::git::Checkout;
use crate::model::{Label, Outcome, Plan, PlanSource, Subject, Trigger};
use crate::plan;
use crate::sys::paths;
use crate::workflow::{Change, Forecast};

#[derive(Default)]
pub(super) struct Planned {
    /// It runs first.
    pub plan: Plan,
    pub workflows: Option<Box<Chosen>>,
    /// Whether the same files could get another plan as the head of something else.
    pub depends_on_head: bool,
}

/// What a poll would run.
#[derive(Default)]
pub struct Preview {
    pub plan: Plan,
    pub jobs: Vec<Forecast>,
}

impl From<Plan> for Planned {
    fn from(plan: Plan) -> Self {
        Self { plan, ..Self::default() }
    }
}

/// The first of: the config's `check`; mise's tasks; a `.local-ci.json` that makes a plan; workflows;
/// detection.
pub(super) fn for_verdict(
    repo: Option<&Repo>,
    mut request: plan::Request<'_>,
    change: impl FnOnce() -> Result<Change>,
) -> Result<Planned> {
    if let Some(check) = repo.and_then(Repo::check) {
        return Ok(plan::of_config("check", check, request.root).into());
    }
    let role = workflows::find(repo, request.root, false, change)?;
    request.options.has_workflows =
        matches!(role, WorkflowRole::Chosen(_) | WorkflowRole::Idle { were_asked_for: true, .. });
    let plan = plan::discover(&request)?;
    Ok(if plan.source == PlanSource::Mise {
        plan.into()
    } else {
        Planned::with(plan, role, request.root)
    })
}

impl Planned {
    fn with(plan: Plan, role: WorkflowRole, top: &Path) -> Self {
        let (plan, workflows) = match role {
            WorkflowRole::Silent => return plan.into(),
            WorkflowRole::Chosen(chosen) => (plan, Some(chosen)),
            WorkflowRole::Idle { reason, were_asked_for } => {
                let outcome = if were_asked_for {
                    Outcome::NoWorkflow { reason }
                } else {
                    Outcome::LeftOut { reason }
                };
                (plan.and_known(Label::bare("workflows"), top, outcome), None)
            }
        };
        Self { plan, workflows, depends_on_head: true }
    }

    pub fn preview(&self, repo: Option<&Repo>) -> Result<Preview> {
        let jobs = self.workflows.as_ref().map(|chosen| chosen.forecast(repo)).transpose()?;
        Ok(Preview { plan: self.plan.clone(), jobs: jobs.unwrap_or_default() })
    }
}

impl Project<'_> {
    /// For the files that are at `top` now, as the head of the first branch. None of them is run.
    pub fn preview(&self, top: &Path) -> Result<Preview> {
        if !top.exists() && self.repo.and_then(Repo::check).is_none() {
            return Ok(Preview::default());
        }
        let request = plan::Request {
            root: &paths::real(top),
            dirs: &[],
            options: plan::Options::of_verdict(true),
            environment: &Inherited::new(self.repo).finish(),
            launch: None,
        };
        let as_first_branch = || {
            let checkout = Checkout::around(top)?;
            let mut change = self.change_in(checkout.as_ref())?;
            let branch = self.repo.and_then(Repo::first_branch).unwrap_or(&change.default_branch);
            if let Some(head) = checkout.and_then(|it| it.head) {
                change.subject = Subject::of_ref(head, branch, Trigger::NamedBranch);
            }
            Ok(change)
        };
        for_verdict(self.repo, request, as_first_branch)?.preview(self.repo)
    }

    /// The files of a checkout as they are, with origin as that last saw it.
    pub(super) fn change_in(&self, checkout: Option<&Checkout>) -> Result<Change> {
        let refs = checkout.map(Checkout::last_seen_refs).transpose()?.unwrap_or_default();
        let subject = Subject::of_working_dir(
            checkout.and_then(|it| it.head.clone()),
            checkout.and_then(|it| it.branch.as_deref()),
        );
        Ok(workflows::change(subject, self.slug.clone(), &refs))
    }
}

impl LocalProject<'_> {
    /// The checkout's workflows and nothing else, whatever source a commit would have.
    pub(super) fn plan_workflows(&self, picks: &[String]) -> Result<Planned> {
        let change = || self.project.change_in(self.checkout.as_ref());
        let mut role = workflows::find(self.project.repo, &self.top, true, change)?;
        if let WorkflowRole::Chosen(chosen) = &mut role {
            chosen.picks = picks.to_vec();
        }
        Ok(Planned::with(Plan::default().made_by(PlanSource::Workflows), role, &self.top))
    }

    /// `local-ci check --workflows --dry-run`.
    pub fn preview_workflows(&self, picks: &[String]) -> Result<Preview> {
        self.plan_workflows(picks)?.preview(self.project.repo)
    }
}
