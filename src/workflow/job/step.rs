//! One step of a job: whether it runs, and what it does.

use std::collections::BTreeMap;

use anyhow::Result;

use super::machine::Machine;
use super::progress::JobProgress;
use super::ready::{self, ReadyJob};
use super::shell::ScriptShell;
use crate::model::{Command, Outcome};
use crate::sys::deadline::Deadline;
use crate::text;
use crate::workflow::expression::{Course, Scope, Value};
use crate::workflow::filling::{condition_at, switch_at, texts_at, value_at};
use crate::workflow::yaml::Node;
use crate::workflow::{Mistake, checkout, lacks};

const LONGEST_NAME: usize = 100;

pub struct StepRun<'a, 'p> {
    pub machine: &'a mut dyn Machine,
    pub task: &'a ReadyJob,
    pub progress: &'a mut JobProgress<'p>,
    pub step: &'a Node,
    pub outputs: BTreeMap<String, String>,
}

/// A step that is to run, with its expressions filled in.
struct Prepared {
    scope: Scope,
    work: Work,
    deadline: Option<Deadline>,
    may_fail: bool,
}

enum Work {
    Script { text: String, shell: ScriptShell, dir: String },
    Checkout { path: String },
}

impl StepRun<'_, '_> {
    pub fn run(mut self) -> Result<()> {
        let (scope, id) =
            (self.progress.scope(), self.step.get("id").map(Node::text).unwrap_or_default());
        let name = self.name(&scope);
        let prepared = match self.prepare(&scope).unwrap_or_else(|it| Err(self.task.invalid(it))) {
            Ok(prepared) => prepared,
            Err(outcome) => {
                let is_skipped =
                    matches!(outcome, Outcome::Skipped { .. } | Outcome::Blocked { .. });
                if !is_skipped {
                    self.progress.fail(&outcome);
                }
                let course = if is_skipped { Course::Skipped } else { Course::Failure };
                self.progress.note_step(&id, [course; 2], &self.outputs);
                return self.machine.pass_over(&name, outcome);
            }
        };
        let script =
            if let Work::Script { text, .. } = &prepared.work { Some(&**text) } else { None };
        self.machine.begin_step(&name, script)?;
        let own = self.work(&prepared)?;
        let overdue = self.progress.deadline.and_then(Deadline::overrun);
        let is_cancelled = [self.machine.halt(), self.machine.cancellation(), overdue]
            .contains(&Some(own.clone()));
        let outcome = if prepared.may_fail && !is_cancelled {
            ready::tolerated(own.clone())
        } else {
            own.clone()
        };
        let course_of = |outcome: &Outcome| match outcome {
            _ if is_cancelled => Course::Cancelled,
            _ if outcome.is_clear() => Course::Success,
            _ => Course::Failure,
        };
        self.progress.note_step(&id, [&own, &outcome].map(course_of), &self.outputs);
        match course_of(&outcome) {
            Course::Cancelled => self.progress.cancel(&outcome),
            Course::Failure => self.progress.fail(&outcome),
            Course::Success | Course::Skipped => {}
        }
        self.machine.end_step(outcome)
    }

    fn name(&self, scope: &Scope) -> String {
        let given = value_at(self.step, "name", scope).unwrap_or_default().to_string();
        let work =
            self.step.get("run").or(self.step.get("uses")).map(Node::text).unwrap_or_default();
        let first_line = work.trim_start().lines().next().unwrap_or_default();
        match given.trim() {
            "" => format!("Run {}", text::shorten(first_line, LONGEST_NAME)),
            given => given.to_owned(),
        }
    }

    /// The inner error is the outcome of a step that does not run.
    fn prepare(&self, scope: &Scope) -> Result<Result<Prepared, Outcome>, Mistake> {
        let (step, mut env) = (self.step, self.progress.env.clone());
        env.extend(texts_at(step, "env", scope)?);
        let action = step.get("id").map_or_else(|| "__run".to_owned(), Node::text);
        let github = scope.context("github").with("action", action.as_str().into());
        let scope = scope.with("env", Value::of_texts(&env)).with("github", github);
        if condition_at(step, "if", &scope)? != Some(true) {
            return Ok(Err(match scope.course {
                Course::Success => Outcome::Skipped { reason: "its `if` is false".to_owned() },
                _ => Outcome::Blocked { reason: "an earlier step did not succeed".to_owned() },
            }));
        }
        if let Some(outcome) =
            lacks::outcome(lacks::of_step(step, &scope, &self.task.secrets), &self.task.skip)
        {
            return Ok(Err(outcome));
        }
        let work = if step.get("run").is_some() {
            let shell = ScriptShell::named(&self.setting("shell", &scope)?)
                .or_else(|what| Mistake::at(step.line, what))?;
            let dir = self.setting("working-directory", &scope)?;
            Work::Script { text: value_at(step, "run", &scope)?.to_string(), shell, dir }
        } else {
            Work::Checkout { path: value_at(step, "with", &scope)?.text_at("path") }
        };
        let deadline = Deadline::first([ready::deadline_of(step, &scope)?, self.progress.deadline]);
        let may_fail = switch_at(step, "continue-on-error", &scope)?.unwrap_or(false);
        Ok(Ok(Prepared { scope, work, deadline, may_fail }))
    }

    /// The step's own, or else the job's or the workflow's default.
    fn setting(&self, key: &str, scope: &Scope) -> Result<String, Mistake> {
        let defaults = [&self.task.job.keys, &self.task.workflow.keys]
            .map(|it| it.get("defaults")?.get("run"));
        for node in [self.step].into_iter().chain(defaults.into_iter().flatten()) {
            let value = value_at(node, key, scope)?.to_string();
            if !value.is_empty() {
                return Ok(value);
            }
        }
        Ok(String::new())
    }

    fn work(&mut self, Prepared { scope, work, deadline, .. }: &Prepared) -> Result<Outcome> {
        let workspace = &self.progress.places.workspace;
        let (text, shell, dir) = match work {
            Work::Script { text, shell, dir } => (text, shell, workspace.join(dir)),
            Work::Checkout { path } => {
                return Ok(self
                    .machine
                    .check_out(&checkout::place(path, workspace).unwrap_or_default()));
            }
        };
        let exchange = self.progress.open_exchange()?;
        let file = exchange.write(&format!("script{}", shell.extension()), &shell.content(text))?;
        let mut command = Command::new(shell.argv(&file), dir.components().as_path());
        command.env = self.progress.variables(scope, &exchange);
        let (outcome, requests) =
            self.machine.run(command, *deadline, scope.course != Course::Cancelled)?;
        self.outputs.extend(requests.outputs);
        self.progress.secrets.extend(requests.secrets);
        match exchange.summary() {
            Ok(summary) if summary.is_empty() => {}
            Ok(summary) => self.machine.keep_summary(summary)?,
            Err(why) => self.machine.note(&format!("{why}, so it is dropped"))?,
        }
        let refusal = match exchange.answers() {
            Ok(mut answers) => {
                if answers
                    .env
                    .extract_if(.., |(name, _)| name.eq_ignore_ascii_case("NODE_OPTIONS"))
                    .count()
                    > 0
                {
                    self.machine
                        .note("as on GitHub, NODE_OPTIONS cannot be set through GITHUB_ENV")?;
                }
                self.outputs.extend(self.progress.take_in(answers));
                requests.refusal
            }
            Err(cause) => Some(cause),
        };
        let Some(cause) = refusal else { return Ok(outcome) };
        self.machine.note(&cause)?;
        Ok(if outcome.is_clear() { Outcome::Rejected { cause } } else { outcome })
    }
}
