//! Taking one job through its steps.

mod exchange;
mod machine;
mod progress;
mod ready;
mod shell;
mod step;

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use fs_err as fs;

use self::progress::JobProgress;
use self::step::StepRun;
use super::expression::{Scope, Value};
use super::filling::{switch_at, texts_at};
use super::{Mistake, placement};
use crate::model::Outcome;
use crate::sys::deadline::Deadline;

pub use machine::{Machine, Places};
pub use ready::ReadyJob;

pub struct JobEnding {
    pub outcome: Outcome,
    pub(super) outputs: BTreeMap<String, String>,
}

impl From<Outcome> for JobEnding {
    fn from(outcome: Outcome) -> Self {
        Self { outcome, outputs: BTreeMap::new() }
    }
}

impl ReadyJob {
    pub fn run(&self, machine: &mut dyn Machine, places: &Places) -> Result<JobEnding> {
        let (mut progress, may_fail) = match self.begin(self.scope_in(places)?, places) {
            Ok(begun) => begun,
            Err(mistake) => return Ok(self.invalid(mistake).into()),
        };
        for step in self.job.steps() {
            if let Some(outcome) = machine.halt() {
                progress.fail(&outcome);
                break;
            }
            if let Some(outcome) =
                machine.cancellation().or(progress.deadline.and_then(Deadline::overrun))
            {
                progress.cancel(&outcome);
            }
            StepRun {
                machine,
                task: self,
                progress: &mut progress,
                step,
                outputs: BTreeMap::new(),
            }
            .run()?;
        }
        let outputs = self.outputs(machine, &mut progress)?;
        let outcome = match progress.trouble {
            None => Outcome::Passed,
            Some(trouble) if may_fail && machine.halt().is_none() => ready::tolerated(trouble),
            // What ends the run counts for more than an earlier failure, as for any other steps.
            Some(trouble) => machine.halt().filter(Outcome::ends_the_run).unwrap_or(trouble),
        };
        Ok(JobEnding { outcome, outputs })
    }

    fn outputs(
        &self,
        machine: &mut dyn Machine,
        progress: &mut JobProgress<'_>,
    ) -> Result<BTreeMap<String, String>> {
        let mut outputs =
            texts_at(&self.job.keys, "outputs", &progress.scope()).unwrap_or_else(|mistake| {
                progress.fail(&self.invalid(mistake));
                BTreeMap::new()
            });
        let mut secrets = std::mem::take(&mut progress.secrets);
        secrets.extend(self.secrets.values.children().iter().map(Value::to_string));
        let has_secret =
            |value: &String| secrets.iter().any(|it| !it.trim().is_empty() && value.contains(it));
        for (name, _) in outputs.extract_if(.., |_, value| has_secret(value)) {
            machine.note(&format!(
                "as on GitHub, the output `{name}` is dropped, since it holds a secret"
            ))?;
        }
        Ok(outputs)
    }

    /// Also says whether the job may fail.
    fn begin<'p>(
        &self,
        scope: Scope,
        places: &'p Places,
    ) -> Result<(JobProgress<'p>, bool), Mistake> {
        let mut env = texts_at(&self.workflow.keys, "env", &scope)?;
        env.extend(texts_at(&self.job.keys, "env", &scope)?);
        let may_fail = switch_at(&self.job.keys, "continue-on-error", &scope)?.unwrap_or(false);
        let deadline = ready::deadline_of(&self.job.keys, &scope)?;
        Ok((JobProgress::new(places, scope, env, deadline), may_fail))
    }

    /// Writes the event's file, and adds to the contexts what depends on the job's folders.
    fn scope_in(&self, places: &Places) -> Result<Scope> {
        let text = |path: &Path| Value::from(&*path.to_string_lossy());
        let (github, event_file) =
            (self.scope.context("github"), places.exchange.join("event.json"));
        fs::write(
            &event_file,
            format!("{:#}\n", github.get("event").map(Value::to_json).unwrap_or_default()),
        )?;
        let github = (github
            .with("workspace", text(&places.workspace))
            .with("event_path", text(&event_file)))
        .with("job", self.job.id.as_str().into());
        let runner = (placement::runner()
            .with("temp", text(&places.temp))
            .with("tool_cache", text(&places.tool_cache)))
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
