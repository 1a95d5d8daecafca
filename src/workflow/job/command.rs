//! Running one program for a step, and taking in what it answers.

use std::path::Path;

use anyhow::Result;

use super::exchange::{self, Exchange};
use super::frame::Texts;
use super::runner::{JobRunner, Prepared};
use super::shell::ScriptShell;
use crate::model::{Command, Outcome};
use crate::sys::deadline::Deadline;
use crate::workflow::answers::Answers;
use crate::workflow::expression::Course;
use crate::workflow::root_commands;

/// How GitHub's toolkit fails an action that was given no token.
const NO_INPUT: &str = "Input required and not supplied: ";

impl JobRunner<'_> {
    pub fn run_script(
        &mut self,
        step: &Prepared,
        text: &str,
        shell: &ScriptShell,
        dir: &Path,
        outputs: &mut Texts,
    ) -> Result<Outcome> {
        let exchange = self.open_exchange()?;
        let file = exchange.write(&format!("script{}", shell.extension()), &shell.content(text))?;
        let command = Command::new(shell.argv(&file), dir.components().as_path());
        let program = command.argv[0].clone();
        Ok(match self.run_command(step, command, &exchange, outputs)? {
            Outcome::ToolMissing { tool, .. } if tool == program => self.lacking(format!(
                "the shell `{}`",
                Path::new(&tool).file_name().unwrap_or_default().display()
            )),
            outcome => outcome,
        })
    }

    pub fn open_exchange(&mut self) -> Result<Exchange> {
        self.commands += 1;
        Ok(Exchange::open(&self.places.scratch, self.commands)?)
    }

    pub fn lacking(&self, what: String) -> Outcome {
        Outcome::CannotRun { lacking: what, skip: self.job.skip.clone() }
    }

    /// The command's own variables outrank the workflow's.
    pub fn run_command(
        &mut self,
        step: &Prepared,
        mut command: Command,
        exchange: &Exchange,
        outputs: &mut Texts,
    ) -> Result<Outcome> {
        let own = std::mem::replace(&mut command.env, self.variables(step, exchange));
        command.env.extend(own);
        let deadline = Deadline::first([step.deadline, self.deadline]);
        let (outcome, requests) =
            self.machine.run(command, deadline, self.status != Course::Cancelled)?;
        self.secrets.extend(requests.secrets);
        match exchange.summary() {
            Ok(summary) => self.machine.add_to_summary(&summary),
            Err(why) => self.machine.note(&format!("{why}, so it is dropped"))?,
        }
        let (mut answers, refusal) = exchange
            .answers()
            .map_or_else(|cause| (Answers::default(), Some(cause)), |it| (it, requests.refusal));
        if answers.env.extract_if(.., |(name, _)| name.eq_ignore_ascii_case("NODE_OPTIONS")).count()
            > 0
        {
            self.machine.note("as on GitHub, NODE_OPTIONS cannot be set through GITHUB_ENV")?;
        }
        answers.outputs.splice(..0, requests.outputs);
        answers.state.splice(..0, requests.state);
        self.take_in(answers, &step.lineage, outputs);

        let lacks_token = requests
            .last_error
            .split_once(NO_INPUT)
            .is_some_and(|(_, input)| input.to_lowercase().contains("token"));
        let overruled = root_commands::take_refusal(&self.places.scratch, &self.job.skip)
            .or_else(|| {
                (lacks_token && outcome.is_failure())
                    .then(|| self.lacking("GitHub's token".to_owned()))
            })
            .or(refusal.filter(|_| outcome.is_clear()).map(|cause| Outcome::Rejected { cause }));
        let Some(overruled) = overruled.filter(|_| !outcome.ends_the_run()) else {
            return Ok(outcome);
        };
        self.machine.note(&overruled.to_string())?;
        Ok(overruled)
    }

    /// Those that stand for `github` and `runner` cannot be overridden.
    fn variables(&self, step: &Prepared, exchange: &Exchange) -> Texts {
        let mut all = self.env.clone();
        all.extend(step.env.clone());
        for context in ["github", "runner"] {
            for (key, value) in step
                .scope
                .context(context)
                .entries()
                .iter()
                .filter(|(key, value)| value.is_scalar() && key != "token")
            {
                all.insert(format!("{context}_{key}").to_uppercase(), value.to_string());
            }
        }
        for kind in exchange::KINDS {
            all.insert(exchange::variable(kind), exchange.path(kind).display().to_string());
        }
        all.entry("GITHUB_ACTIONS".to_owned()).or_insert_with(|| "true".to_owned());
        let rest = all.get("PATH").unwrap_or(&self.places.search_path);
        let path = self.path.iter().chain([rest]).map(String::as_str).collect::<Vec<_>>().join(":");
        all.insert("PATH".to_owned(), path);
        all
    }
}
