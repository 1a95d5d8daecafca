//! What a job comes to, once all that it needs has ended: its legs, and what is to become of each.

use std::sync::Arc;

use serde_json::json;

use super::conclusion::JobResult;
use super::names::Names;
use super::state::{Call, EndedJob, Strategy};
use crate::model::Outcome;
use crate::workflow::expression::{Course, Scope, Value};
use crate::workflow::file::Job;
use crate::workflow::files::{FOLDER, Workflows};
use crate::workflow::filling::{condition_at, evaluate, value_at};
use crate::workflow::job::ReadyJob;
use crate::workflow::matrix::{self, Leg};
use crate::workflow::secrets::SecretContext;
use crate::workflow::stand_ins::hosted;
use crate::workflow::supplies::Supplies;
use crate::workflow::survey::{self, Survey};
use crate::workflow::uses::Target;
use crate::workflow::yaml::Node;
use crate::workflow::{Mistake, inputs, placement};

/// GitHub's limit on workflows that call workflows.
const MOST_NESTING: usize = 10;

pub struct Expansion {
    pub legs: Vec<(Names, LegFate)>,
    pub strategy: Strategy,
    pub course: Course,
}

pub enum LegFate {
    Runs(Box<ReadyJob>),
    Calls(Box<Call>),
    /// The second is what the jobs that need it see.
    Ends(Outcome, JobResult),
    /// An earlier job has a say in it, and this is only a forecast.
    Undecided,
}

pub struct Expander<'a> {
    pub workflows: &'a Workflows,
    pub supplies: &'a Arc<Supplies>,
    /// No action is fetched for a job that is not wanted.
    pub is_wanted: &'a dyn Fn(&Names) -> bool,
    pub call: &'a Call,
    pub job: &'a Job,
}

impl From<Outcome> for LegFate {
    fn from(outcome: Outcome) -> Self {
        let result = JobResult::of(&outcome);
        Self::Ends(outcome, result)
    }
}

impl Expander<'_> {
    /// A forecast has no `needs` context.
    pub fn expand(&self, needs: &[EndedJob<'_>], is_forecast: bool) -> Expansion {
        let mut scope = self.call.scope.clone();
        if !is_forecast || needs.is_empty() {
            scope = scope.with("needs", EndedJob::context(needs));
        }
        if let Some(push) =
            self.call.as_push.as_ref().filter(|_| self.leaves_it_to_the_push(&scope))
        {
            scope = scope.with("github", push.clone());
        }
        let (course, mut strategy) =
            (EndedJob::course(needs), Strategy { fails_fast: true, most_at_once: usize::MAX });
        let legs = match self.why_not(needs, &scope, course) {
            Ok(Some(fate)) => Err(fate),
            Ok(None) => self
                .legs(&scope, &mut strategy)
                .map_err(|it| self.invalid(it))
                .and_then(|it| it.ok_or(LegFate::Undecided)),
            Err(mistake) => Err(self.invalid(mistake)),
        };
        let whole = |fate| vec![(self.call.names.of_whole_job(self.job, &scope), fate)];
        Expansion { legs: legs.unwrap_or_else(whole), strategy, course }
    }

    /// A job often skips a pull request from its own repo, so as not to run twice. Here there is no other run.
    fn leaves_it_to_the_push(&self, scope: &Scope) -> bool {
        self.job.keys.get("if").is_some_and(|it| it.text().contains(".head.repo."))
            && condition_at(&self.job.keys, "if", scope) == Ok(Some(false))
    }

    fn invalid(&self, mistake: Mistake) -> LegFate {
        mistake.in_file(&self.call.workflow.path).into()
    }

    /// What keeps every leg from running, if anything is known to.
    fn why_not(
        &self,
        needs: &[EndedJob<'_>],
        scope: &Scope,
        course: Course,
    ) -> Result<Option<LegFate>, Mistake> {
        let with =
            |result| needs.iter().find(|need| need.conclusion.result == result).map(|it| it.id);
        if let Some(need) = with(JobResult::LeftOut) {
            return Ok(Some(Outcome::LeftOut { reason: format!("it needs {need}") }.into()));
        }
        if let Some(need) = with(JobResult::Unknown) {
            let reason = format!("it needs {need}, which has no result");
            return Ok(Some(LegFate::Ends(Outcome::Blocked { reason }, JobResult::Unknown)));
        }
        let mut scope = scope.clone();
        scope.course = course;
        if condition_at(&self.job.keys, "if", &scope)? != Some(false) {
            return Ok(None);
        }
        let outcome = match (course, with(JobResult::Failure).or(with(JobResult::Cancelled))) {
            (Course::Success, _) => Outcome::Skipped { reason: "its `if` is false".to_owned() },
            (Course::Skipped, None) => {
                Outcome::Skipped { reason: "a job before it was skipped".to_owned() }
            }
            (_, need) => Outcome::Blocked {
                reason: format!("{} did not succeed", need.unwrap_or("a job before it")),
            },
        };
        Ok(Some(LegFate::Ends(outcome, JobResult::Skipped)))
    }

    /// `None` if they depend on a context that there is not yet.
    fn legs(
        &self,
        scope: &Scope,
        strategy: &mut Strategy,
    ) -> Result<Option<Vec<(Names, LegFate)>>, Mistake> {
        let mut legs = vec![Leg::default()];
        if let Some(node) = self.job.keys.given("strategy") {
            let Some(value) = evaluate(node, scope)? else { return Ok(None) };
            if let Some(matrix) = value.get("matrix") {
                legs = matrix::legs(matrix).or_else(|what| Mistake::at(node.line, what))?;
            }
            strategy.fails_fast = value.text_at("fail-fast") != "false";
            strategy.most_at_once =
                value.text_at("max-parallel").parse().unwrap_or(usize::MAX).max(1);
        }
        let mut all = Vec::new();
        for (index, leg) in legs.iter().enumerate() {
            let context = json!({
                "fail-fast": strategy.fails_fast, "max-parallel": strategy.most_at_once.min(legs.len()),
                "job-index": index, "job-total": legs.len(),
            });
            let scope = scope.with("matrix", leg.context()).with("strategy", context.into());
            let names = self.call.names.of_job(self.job, &scope, leg)?;
            let fate = match self.job.keys.get("uses") {
                Some(uses)
                    if uses.text().contains('@') && !(self.is_wanted)(&names.with_all_inside()) =>
                {
                    Ok(LegFate::Undecided)
                }
                Some(uses) => self.called(uses, &names, &scope),
                None if !(self.is_wanted)(&names) => Ok(LegFate::Undecided),
                None => self.placed(&names, scope),
            };
            all.push((names, fate.unwrap_or_else(|mistake| self.invalid(mistake))));
        }
        // To skip the whole job would lose the legs that can run.
        if all.iter().any(|(_, fate)| matches!(fate, LegFate::Runs(_))) {
            for (names, fate) in &mut all {
                if let LegFate::Ends(Outcome::CannotRun { skip, .. }, _) = fate {
                    skip.clone_from(&names.label);
                }
            }
        }
        Ok(Some(all))
    }

    fn placed(&self, names: &Names, scope: Scope) -> Result<LegFate, Mistake> {
        let (Call { workflow, secrets, .. }, job) = (self.call, self.job);
        let runs_on = job.keys.get("runs-on").map(|it| evaluate(it, &scope)).transpose()?;
        let Some(runs_on) = runs_on.flatten() else { return Ok(LegFate::Undecided) };
        if let Some(reason) = placement::why_elsewhere(job, &runs_on, &scope) {
            return Ok(Outcome::LeftOut { reason }.into());
        }
        let (origin, supplies) = (self.call.origin.as_ref().map(|(repo, _)| repo), self.supplies);
        let mut survey = Survey::of_job(workflow, job, origin, &scope, secrets, supplies);
        survey.lacking.extend(placement::unknown_labels(&runs_on));
        match survey.outcome(&names.id) {
            // As after a step that only reports, what follows it goes on.
            Some(only_reports @ Outcome::LeftOut { .. }) => {
                return Ok(LegFate::Ends(only_reports, JobResult::Success));
            }
            Some(outcome) => return Ok(outcome.into()),
            None => {}
        }
        let (workflow, job, origin, supplies) =
            (workflow.clone(), job.clone(), origin.cloned(), supplies.clone());
        let (advice, secrets, skip) = (survey.advice, secrets.clone(), names.id.clone());
        Ok(LegFate::Runs(Box::new(ReadyJob {
            workflow,
            job,
            origin,
            supplies,
            advice,
            scope,
            secrets,
            skip,
        })))
    }

    /// For a job that calls a reusable workflow.
    fn called(&self, uses: &Node, names: &Names, scope: &Scope) -> Result<LegFate, Mistake> {
        let (target, handed) = (uses.text(), self.job.keys.given("secrets"));
        let lacking = handed.map(|it| self.call.secrets.lacking_in(it, scope, hosted::owns_secret));
        if let Some(outcome) = survey::cannot_run(lacking.unwrap_or_default(), &names.id) {
            return Ok(outcome.into());
        }
        if self.call.lineage.len() + 1 >= MOST_NESTING {
            return Mistake::at(
                uses.line,
                format!("workflows call each other over {MOST_NESTING} deep"),
            );
        }
        let (origin, path) = match Target::of(&target) {
            Target::Remote { name, path, reference } => {
                match self.supplies.library.get(&name, &reference) {
                    Ok(repo) => (Some((repo.clone(), Workflows::of_remote(&repo))), path),
                    Err(outcome) => return Ok(outcome.into()),
                }
            }
            Target::Local { path, .. } => (self.call.origin.clone(), path),
            _ => (None, String::new()),
        };
        let Some(file) = origin.as_ref().map_or(self.workflows, |(_, all)| all).at(&path) else {
            return Mistake::at(
                uses.line,
                format!("there is no workflow {target}; one that is called must be in {FOLDER}"),
            );
        };
        let workflow = match &file.content {
            Ok(workflow) => workflow.clone(),
            Err(mistake) => return Ok(mistake.clone().in_file(&file.path).into()),
        };
        let Some(declared) = workflow.event("workflow_call") else {
            return Mistake::at(uses.line, format!("{target} has no `on: workflow_call`"));
        };
        let Some(inputs) = inputs::of_call(declared, self.job, scope)? else {
            return Ok(LegFate::Undecided);
        };
        let secrets = if handed.is_some_and(|it| it.text() == "inherit") {
            self.call.secrets.clone()
        } else {
            inputs::check_secrets(declared, self.job)?;
            let scope = scope.with("secrets", self.call.secrets.values.clone());
            SecretContext::handed_over(value_at(&self.job.keys, "secrets", &scope)?)
        };
        let scope = self.call.scope.with("github", scope.context("github")).with("inputs", inputs);
        Ok(LegFate::Calls(Box::new(Call {
            origin,
            ..Call::new(workflow, names.clone(), scope, secrets)
        })))
    }
}

/// The outputs that a called workflow declares, once its `jobs` have ended.
pub fn outputs_of(call: &Call, jobs: &[EndedJob<'_>]) -> Result<Vec<(String, String)>, Mistake> {
    let declared = call
        .workflow
        .event("workflow_call")
        .filter(|_| !call.lineage.is_empty())
        .and_then(|it| it.get("outputs"));
    let scope = call.scope.with("jobs", EndedJob::context(jobs));
    let filled = |(name, output): &(Node, Node)| {
        value_at(output, "value", &scope).map(|it: Value| (name.text(), it.to_string()))
    };
    declared.map_or(&[][..], Node::entries).iter().map(filled).collect()
}
