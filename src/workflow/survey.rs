//! What a job takes that this machine, the config or local-ci does not have, as far as that can be
//! seen before it starts. Each step is looked at again when its turn comes.

use super::action::{Action, MOST_DEPTH, MOST_STEPS, Root, Runtime};
use super::advice::Advice;
use super::expression::{Scope, Value};
use super::file::{Job, Workflow};
use super::filling::{condition_at, evaluate, may_be_set};
use super::library::RemoteRepo;
use super::secrets::SecretContext;
use super::services::Service;
use super::stand_ins::{Inputs, hosted};
use super::supplies::Supplies;
use super::uses::{self, Target};
use super::yaml::Node;
use super::{placement, root_commands};
use crate::model::Outcome;
use crate::text;

/// Steps that run beside others.
const OVERLAPPING: [&str; 5] = ["background", "wait", "wait-all", "cancel", "parallel"];

pub struct Survey<'a> {
    supplies: &'a Supplies,
    secrets: &'a SecretContext,
    pub lacking: Vec<String>,
    /// An action that could not be fetched or read.
    obstacle: Option<Outcome>,
    /// A hosted service that a step reports to.
    service: Option<&'static str>,
    /// Whether the job does more than set up and report.
    has_work: bool,
    /// For a forecast: the toolchains and packages that are missing.
    pub advice: Vec<Advice>,
    steps_seen: usize,
}

/// `None` if nothing is lacking. `skip` is the entry of `workflows.skip` that would accept it.
pub fn cannot_run(mut lacking: Vec<String>, skip: &str) -> Option<Outcome> {
    lacking.sort();
    lacking.dedup();
    (!lacking.is_empty())
        .then(|| Outcome::CannotRun { lacking: text::some_of(&lacking), skip: skip.to_owned() })
}

/// What the step itself lacks, whatever is inside its action.
pub fn lacking_in_step(
    step: &Node,
    target: Option<&Target>,
    scope: &Scope,
    secrets: &SecretContext,
) -> Vec<String> {
    let mut lacking = secrets.lacking_in(step, scope, |_| false);
    lacking.extend(keys_in(step, &OVERLAPPING, scope));
    match target {
        Some(Target::StandIn(stand_in, reference)) => {
            lacking.extend(stand_in.lacks(&Inputs::new(known_inputs(step, scope).0, reference)));
        }
        Some(Target::Lacking(what)) => lacking.push(what.clone()),
        _ => {}
    }
    lacking
}

impl<'a> Survey<'a> {
    /// `origin` holds the workflow, unless that is the repo's own.
    pub fn of_job(
        workflow: &Workflow,
        job: &Job,
        origin: Option<&RemoteRepo>,
        scope: &Scope,
        secrets: &'a SecretContext,
        supplies: &'a Supplies,
    ) -> Self {
        let mut lacking = keys_in(&job.keys, &["container", "snapshot"], scope);
        let own = [
            workflow.keys.get("env"),
            job.keys.get("env"),
            job.keys.get("outputs"),
            job.keys.get("services"),
        ];
        lacking.extend(
            own.into_iter()
                .flatten()
                .flat_map(|node| secrets.lacking_in(node, scope, hosted::owns_secret)),
        );
        let mut survey = Self {
            supplies,
            secrets,
            lacking,
            obstacle: None,
            service: None,
            has_work: job.keys.given("outputs").is_some(),
            advice: Vec::new(),
            steps_seen: 0,
        };
        let scope = &scope.with("runner", placement::runner());
        survey.services(job, scope);
        // A step counts unless it is known to be skipped while all goes well.
        for step in
            job.steps().iter().filter(|step| condition_at(step, "if", scope) != Ok(Some(false)))
        {
            survey.step(step, origin, scope, 0);
        }
        survey
    }

    /// How the job ends without running, if it does.
    pub fn outcome(&mut self, skip: &str) -> Option<Outcome> {
        let only_for = self
            .service
            .filter(|_| !self.has_work)
            .map(|it| Outcome::LeftOut { reason: format!("it only serves {it}") });
        only_for
            .or_else(|| cannot_run(std::mem::take(&mut self.lacking), skip))
            .or(self.obstacle.take())
    }

    fn services(&mut self, job: &Job, scope: &Scope) {
        let Some(node) = job.keys.given("services") else { return };
        let known =
            evaluate(node, &scope.with("secrets", self.secrets.values.clone())).ok().flatten();
        match known.as_ref().map(Service::all_in) {
            Some(Err(lacking)) => self.lacking.push(lacking),
            Some(Ok(all)) if all.is_empty() => {}
            _ => self.lacking.extend(
                self.supplies.container_runtime().is_none().then(|| "docker or podman".to_owned()),
            ),
        }
    }

    fn step(&mut self, step: &Node, origin: Option<&RemoteRepo>, scope: &Scope, depth: usize) {
        let (uses, top) = (step.get("uses").map(Node::text), self.supplies.own_files.as_deref());
        let target = uses.as_deref().map(Target::of);
        self.steps_seen += 1;
        match &target {
            Some(Target::Hosted(hosted::RUNNER_GUARD)) => return,
            Some(Target::Hosted(service)) => return self.service = Some(service),
            Some(Target::StandIn(stand_in, reference)) => {
                let (inputs, is_all) = known_inputs(step, scope);
                self.advice.extend(top.filter(|_| is_all).into_iter().flat_map(|top| {
                    stand_in.advice(&Inputs::new(inputs.clone(), reference), self.supplies, top)
                }));
            }
            _ => self.has_work = true,
        }
        self.lacking.extend(lacking_in_step(step, target.as_ref(), scope, self.secrets));
        if let Some(script) = step.get("run").filter(|_| top.is_some() && !self.supplies.may_sudo) {
            let found = root_commands::in_script(&script.text());
            self.lacking.extend(found.refused);
            self.advice.extend(found.advice);
        }
        let (Some(uses), Some(target)) = (uses, target) else { return };
        match self.action(&target, origin) {
            Ok(Some((_, action))) if action.runtime == Runtime::Docker => {
                self.lacking.push(uses::docker_action(&uses));
            }
            Ok(Some((root, action))) if depth < MOST_DEPTH => {
                self.inside(step, &root, &action, scope, depth + 1);
            }
            Ok(_) => {}
            Err(outcome) => drop(self.obstacle.get_or_insert(outcome)),
        }
    }

    /// `None` for one whose files only the job will have.
    fn action(
        &self,
        target: &Target,
        origin: Option<&RemoteRepo>,
    ) -> Result<Option<(Root, Action)>, Outcome> {
        let Some((root, path)) = target.locate(&self.supplies.library, origin)? else {
            return Ok(None);
        };
        let action = match &root {
            Root::Remote(repo) => Some(Action::load(&root, &repo.dir, path)?),
            // The job may check out something else there.
            _ => {
                self.supplies.own_files.as_ref().and_then(|top| Action::load(&root, top, path).ok())
            }
        };
        Ok(action.map(|action| (root, action)))
    }

    /// Of a composite action's steps, only those count that are sure to run.
    fn inside(&mut self, step: &Node, root: &Root, action: &Action, scope: &Scope, depth: usize) {
        let (given, is_all) = known_inputs(step, scope);
        let inputs = action.inputs(given.into_iter().collect(), scope).ok().filter(|_| is_all);
        let scope = &inputs.map_or_else(
            || scope.without("inputs"),
            |it| scope.with("inputs", Value::of_texts(&it)),
        );
        let origin = root.remote();
        for step in
            action.steps().iter().filter(|step| condition_at(step, "if", scope) == Ok(Some(true)))
        {
            if self.steps_seen < MOST_STEPS {
                self.step(step, origin, scope, depth);
            }
        }
    }
}

/// Those of a step's inputs whose values are known, and whether that is all of them.
fn known_inputs(step: &Node, scope: &Scope) -> (Vec<(String, String)>, bool) {
    let all = step.get("with").map_or(&[][..], Node::entries);
    let known: Vec<_> = all
        .iter()
        .filter_map(|(name, value)| Some((name.text(), evaluate(value, scope).ok()??.to_string())))
        .collect();
    let is_all = known.len() == all.len();
    (known, is_all)
}

fn keys_in(node: &Node, keys: &[&str], scope: &Scope) -> Vec<String> {
    let is_set = |key: &&&str| {
        may_be_set(node, key, scope) || **key == "wait-all" && node.get(key).is_some()
    };
    keys.iter().filter(is_set).map(|key| format!("`{key}`")).collect()
}
