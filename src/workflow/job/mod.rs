//! Taking one job through its steps. `runner.rs` has its state, and `step.rs` the loop.

mod actions;
mod command;
mod exchange;
mod frame;
mod prepare;
mod ready;
mod runner;
mod services;
mod shell;
mod step;

use std::collections::HashMap;
use std::path::Path;

use anyhow::Result;
use fs_err as fs;

use self::frame::{Frame, Texts};
use self::runner::JobRunner;
use super::expression::{Course, Scope, Value};
use super::filling::{switch_at, texts_at};
use super::machine::{Machine, Places};
use super::{Mistake, placement};
use crate::model::Outcome;

pub use ready::ReadyJob;

pub struct JobEnding {
    pub outcome: Outcome,
    pub(super) outputs: Texts,
}

impl From<Outcome> for JobEnding {
    fn from(outcome: Outcome) -> Self {
        Self { outcome, outputs: Texts::new() }
    }
}

impl ReadyJob {
    pub fn run(&self, machine: &mut dyn Machine, places: &Places) -> Result<JobEnding> {
        let mut frame =
            Frame::new(self.workflow.path.clone(), self.origin.clone(), self.scope_in(places)?);
        let (mut runner, may_fail) = match self.begin(machine, places, &frame.scope) {
            Ok(begun) => begun,
            Err(mistake) => return Ok(mistake.in_file(&frame.file).into()),
        };
        let services = runner.start_services(&mut frame)?;
        // With no services, a step that runs in any case would reach whatever else has their ports.
        if frame.trouble.is_none() {
            runner.run_pres(&mut frame, None, self.job.steps())?;
            runner.run_steps(&mut frame, self.job.steps())?;
            runner.run_posts(&mut frame)?;
        }
        services.iter().try_for_each(|running| runner.keep_logs_of(running))?;
        let (outputs, halt) = (runner.outputs(&mut frame)?, runner.machine.halt());
        let outcome = match frame.trouble {
            None => Outcome::Passed,
            Some(trouble) if may_fail && halt.is_none() => ready::tolerated(trouble),
            // What ends the run counts for more than an earlier failure, as for any other steps.
            Some(trouble) => halt.filter(Outcome::ends_the_run).unwrap_or(trouble),
        };
        Ok(JobEnding { outcome, outputs })
    }

    /// Also says whether the job may fail.
    fn begin<'a>(
        &'a self,
        machine: &'a mut dyn Machine,
        places: &'a Places,
        scope: &Scope,
    ) -> Result<(JobRunner<'a>, bool), Mistake> {
        let mut env = texts_at(&self.workflow.keys, "env", scope)?;
        env.extend(texts_at(&self.job.keys, "env", scope)?);
        let runner = JobRunner {
            machine,
            job: self,
            places,
            env,
            path: Vec::new(),
            secrets: self.secrets.values.children().iter().map(Value::to_string).collect(),
            status: Course::Success,
            services: Value::Null,
            deadline: ready::deadline_of(&self.job.keys, scope)?,
            states: HashMap::new(),
            posts: Vec::new(),
            copies: HashMap::new(),
            commands: 0,
            steps_run: 0,
        };
        Ok((runner, switch_at(&self.job.keys, "continue-on-error", scope)?.unwrap_or(false)))
    }

    /// Writes the event's file, and adds to the contexts what depends on the job's folders.
    fn scope_in(&self, places: &Places) -> Result<Scope> {
        let text = |path: &Path| Value::from(&*path.to_string_lossy());
        let (github, event_file) =
            (self.scope.context("github"), places.scratch.join("event.json"));
        fs::write(
            &event_file,
            format!("{:#}\n", github.get("event").map(Value::to_json).unwrap_or_default()),
        )?;
        let github = (github
            .with("workspace", text(&places.workspace))
            .with("event_path", text(&event_file)))
        .with("job", self.job.id.as_str().into());
        let runner = (placement::runner()
            .with("temp", text(&places.temp()))
            .with("tool_cache", text(&places.tool_cache())))
        .with("workspace", text(places.workspace.parent().unwrap_or(&places.workspace)));
        let mut scope = self
            .scope
            .with("github", github)
            .with("runner", runner)
            .with("secrets", self.secrets.values.clone());
        scope.workspace = Some(places.workspace.as_path().into());
        Ok(scope)
    }
}

impl JobRunner<'_> {
    fn outputs(&mut self, job: &mut Frame) -> Result<Texts> {
        let mut outputs = texts_at(&self.job.job.keys, "outputs", &self.scope(job, &job.env))
            .unwrap_or_else(|mistake| {
                job.turn(Course::Failure, &mistake.in_file(&job.file));
                Texts::new()
            });
        for (name, _) in
            outputs.extract_if(.., |_, value| self.holds_secret(value)).collect::<Vec<_>>()
        {
            self.machine.note(&format!(
                "as on GitHub, the output `{name}` is dropped, since it holds a secret"
            ))?;
        }
        Ok(outputs)
    }
}
