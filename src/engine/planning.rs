//! Which source makes a run's plan.

use std::path::Path;

use anyhow::Result;

use super::workflows::{self, Chosen, WorkflowRole};
use super::{LocalProject, Project};
use crate::config::{Config, JobChoice, JobPattern, Repo};
use crate::exec::Inherited;
use crate::git::Checkout;
use crate::model::{Label, Outcome, Plan, PlanSource, Subject, Trigger};
use crate::plan;
use crate::sys::paths;
use crate::workflow::Advice;
use crate::workflow::{self, Change, Forecast, JobForecast, Prospect};

#[derive(Default)]
pub(super) struct Planned {
    /// It runs first.
    pub plan: Plan,
    pub workflows: Option<Box<Chosen>>,
    /// Whether the same files could get another plan as the head of something else.
    pub depends_on_head: bool,
}

/// What would run.
#[derive(Default)]
pub struct Preview {
    pub plan: Plan,
    pub jobs: Vec<JobForecast>,
    /// The toolchains and packages that are missing, and the patterns that match no job.
    pub advice: Vec<Advice>,
    /// That of the config or of the manifest, if there are jobs.
    pub choice: JobChoice,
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

    pub fn preview(&self, config: &Config, project: &Project<'_>, top: &Path) -> Result<Preview> {
        let mut preview = Preview { plan: self.plan.clone(), ..Preview::default() };
        if let Some(chosen) = &self.workflows {
            let Forecast { jobs, advice } = chosen.forecast(config, project, top)?;
            preview.take_in(Preview {
                jobs,
                advice,
                choice: chosen.choice.clone(),
                ..Preview::default()
            });
        }
        Ok(preview)
    }
}

impl Preview {
    /// Adds the jobs that are new. One that would run for either counts as running.
    fn take_in(&mut self, other: Self) {
        for job in other.jobs {
            match self.jobs.iter_mut().find(|own| own.label == job.label) {
                Some(own) if own.prospect == Prospect::Skipped => *own = job,
                Some(_) => {}
                None => self.jobs.push(job),
            }
            self.choice.clone_from(&other.choice);
        }
        self.advice.extend(other.advice);
        self.advice.sort();
        self.advice.dedup();
    }

    fn note_idle_patterns(&mut self) {
        let JobChoice { only, skip, .. } = &self.choice;
        let is_idle = |pattern: &&JobPattern| {
            !self.jobs.iter().flat_map(|job| &job.names).any(|name| pattern.matches(name))
        };
        let idle = only.iter().flatten().chain(skip).filter(is_idle);
        self.advice.extend(idle.map(|pattern| Advice {
            fault: format!("{} in `workflows` matches no job", serde_json::json!(pattern)),
            remedy: "write `FILE/JOB`, unless it is for another branch".to_owned(),
            is_blocking: false,
        }));
    }
}

impl Project<'_> {
    /// For the files that are at `top` now, as the head of the first branch and of a pull request. None
    /// of them is run.
    pub fn preview(&self, config: &Config, top: &Path) -> Result<Preview> {
        if !top.exists() && self.repo.and_then(Repo::check).is_none() {
            return Ok(Preview::default());
        }
        let (root, environment) = (&paths::real(top), &Inherited::new(self.repo).finish());
        let preview_as = |trigger: Trigger| {
            let change = || {
                let checkout = Checkout::around(top)?;
                let mut change = self.change_in(checkout.as_ref())?;
                let first =
                    self.repo.and_then(Repo::first_branch).unwrap_or(&change.default_branch);
                let branch = if trigger == Trigger::NamedBranch { first } else { "topic" };
                if let Some(head) = checkout.and_then(|it| it.head) {
                    change.subject = Subject::of_ref(head, branch, trigger);
                }
                Ok(change)
            };
            let request = plan::Request {
                root,
                dirs: &[],
                options: plan::Options::of_verdict(true),
                environment,
                launch: None,
            };
            for_verdict(self.repo, request, change)?.preview(config, self, top)
        };
        let mut preview = preview_as(Trigger::NamedBranch)?;
        if top.join(workflow::FOLDER).is_dir() {
            preview.take_in(preview_as(Trigger::ByHand)?);
        }
        preview.note_idle_patterns();
        Ok(preview)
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
    pub fn preview_workflows(&self, config: &Config, picks: &[String]) -> Result<Preview> {
        let mut preview = self.plan_workflows(picks)?.preview(config, &self.project, &self.top)?;
        if picks.is_empty() {
            preview.note_idle_patterns();
        }
        Ok(preview)
    }
}
