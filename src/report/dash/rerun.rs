//! Checking a run's commit again, in a `local-ci run` that outlives the dashboard.

use std::io::{self, Read};
use std::thread::{self, JoinHandle};

use anyhow::{Context, Result, bail};

use super::screens::ChosenRun;
use crate::config::Config;
use crate::model::{Run, RunId, RunStatus};
use crate::sys::Cmd;

pub struct Rerun {
    pub chosen_run: ChosenRun,
    /// The repo's last run when this was asked for.
    after: RunId,
    /// Gives all that the command said, once it has ended.
    listener: JoinHandle<Vec<u8>>,
}

impl Rerun {
    pub fn start(config: &Config, chosen_run: ChosenRun) -> Result<Self> {
        let ChosenRun { records, brief } = &chosen_run;
        let (name, subject) = (&records.name, &brief.subject);
        let Some(sha) = subject.commit() else {
            bail!("that run was of a working directory; run `local-ci check` there again");
        };
        if subject.is_deploy() {
            bail!(
                "a deploy is repeated only by `local-ci run {name} {} --deploy`",
                subject.reference
            );
        }
        if config.find(name).is_none() {
            let sha = sha.short();
            bail!(
                "{name} is not in the config; in its checkout, run `local-ci run --commit {sha}`"
            );
        }
        if brief.status == RunStatus::Running {
            bail!("that run is still going; `c` cancels it");
        }
        let earlier = brief.run.map(|id| records.run(id).load()).transpose()?.flatten();
        let which =
            earlier.as_ref().map_or_else(|| sha.to_string(), |run| format!("--again={}", run.id));
        let (after, (mut output, writer)) = (records.last_run_id(), io::pipe()?);
        Cmd::new(std::env::current_exe()?)
            .args(["run", name, &which, "--wait"])
            .args(earlier.is_some_and(|run| !run.posts).then_some("--no-status"))
            .start(writer)?;
        let listener = thread::Builder::new().spawn(move || {
            let mut said = Vec::new();
            let _ = output.read_to_end(&mut said);
            said
        })?;
        Ok(Self { chosen_run, after, listener })
    }

    /// The new run, once it has the machine.
    pub fn run(&self) -> Option<Run> {
        let newer = self.chosen_run.records.runs().take_while(|folder| folder.id > self.after);
        newer
            .filter_map(|folder| folder.load().ok()?)
            .find(|run| run.subject.commit() == self.chosen_run.brief.subject.commit())
    }

    pub fn has_ended(&self) -> bool {
        self.listener.is_finished()
    }

    /// The run that it ended with. An error says why there was none.
    pub fn result(self) -> Result<Run> {
        let (run, sha) = (self.run(), self.chosen_run.brief.subject.short());
        let said = String::from_utf8_lossy(&self.listener.join().unwrap_or_default()).into_owned();
        let last_words = said.rsplit("local-ci: error: ").next().unwrap_or_default();
        let cause = last_words.lines().map(str::trim).collect::<Vec<_>>().join("; ");
        run.with_context(|| format!("could not rerun {sha}: {cause}"))
    }
}
