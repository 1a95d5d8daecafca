//! Checking a run's commit again, in a `local-ci run` that outlives the dashboard.

use std::io::{self, PipeReader, Read};
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use anyhow::{Context, Result, anyhow, bail};

use super::screens::Target;
use crate::config::Config;
use crate::engine::checkout::Workdir;
use crate::model::{Run, RunId, Standing};
use crate::sys::Cmd;

pub struct Rerun {
    pub target: Target,
    /// The repo's last run when this was asked for.
    after: RunId,
    stage: Stage,
}

/// Both wait on other programs, so each has a thread.
enum Stage {
    /// Origin is asked where the branch is, and then the command starts.
    Starting(JoinHandle<Result<PipeReader>>),
    /// The command is queued or running. The thread gives all that it said.
    Started(JoinHandle<Vec<u8>>),
}

pub enum News {
    None(Rerun),
    Started(Rerun),
    Ended(Box<Run>),
}

impl Rerun {
    pub fn start(config: &Arc<Config>, target: Target) -> Result<Self> {
        let Target { records, brief } = &target;
        if brief.subject.working_dir {
            bail!("that run was of a working directory; run `local-ci check` there again");
        }
        if config.repo(&records.name).is_err() {
            let (name, sha) = (&records.name, brief.subject.short());
            bail!(
                "{name} is not in the config; in its checkout, run `local-ci run --commit {sha}`"
            );
        }
        if brief.standing == Standing::Running {
            bail!("that run is still going; `c` cancels it");
        }
        let (config, copy, after) = (Arc::clone(config), target.clone(), records.last_run_id());
        let starting = thread::Builder::new().spawn(move || launch(&config, &copy))?;
        Ok(Self { target, after, stage: Stage::Starting(starting) })
    }

    /// The new run, once it has the machine.
    pub fn run(&self) -> Option<Run> {
        let newer = self.target.records.runs().take_while(|folder| folder.id > self.after);
        newer.filter_map(|folder| folder.load().ok()?).find(|run| {
            run.subject.sha == self.target.brief.subject.sha && !run.subject.working_dir
        })
    }

    /// Never waits. An error says why there will be no run.
    pub fn news(self) -> Result<News> {
        let failed = format!("could not rerun {}", self.target.brief.subject.short());
        let run = self.run();
        match self.stage {
            Stage::Starting(thread) if thread.is_finished() => {
                let mut output = joined(thread)?.context(failed)?;
                let listener = thread::Builder::new().spawn(move || {
                    let mut said = Vec::new();
                    let _ = output.read_to_end(&mut said);
                    said
                })?;
                Ok(News::Started(Self { stage: Stage::Started(listener), ..self }))
            }
            Stage::Started(thread) if thread.is_finished() => {
                let said = String::from_utf8_lossy(&joined(thread)?).into_owned();
                let last_words = said.rsplit("local-ci: error: ").next().unwrap_or_default();
                let cause = last_words.lines().map(str::trim).collect::<Vec<_>>().join("; ");
                run.map(|run| News::Ended(Box::new(run)))
                    .with_context(|| format!("{failed}: {cause}"))
            }
            _ => Ok(News::None(self)),
        }
    }

    /// Waits until the command needs the dashboard no more.
    pub fn see_off(self) -> Result<()> {
        let Stage::Starting(thread) = self.stage else { return Ok(()) };
        let failed = format!("could not rerun {}", self.target.brief.subject.short());
        joined(thread)?.map(drop).context(failed)
    }
}

fn launch(config: &Config, Target { records, brief }: &Target) -> Result<PipeReader> {
    let subject = &brief.subject;
    // A check may deploy by `LOCAL_CI_REF`, so only a branch's head goes by the branch's name.
    let is_head = subject.pr.is_none() && subject.reference != subject.sha && {
        let workdir = Workdir::of_repo(config, config.repo(&records.name)?, records.clone());
        let head = workdir.resolve_name(Some(&subject.reference))?;
        head.is_some_and(|head| head.sha == subject.sha)
    };
    let earlier = brief.run.map(|id| records.run(id).load()).transpose()?.flatten();
    let (output, writer) = io::pipe()?;
    Cmd::new(std::env::current_exe()?)
        .args(["run", "--wait"])
        .args(earlier.is_some_and(|run| !run.posts).then_some("--no-status"))
        .args(["--", &records.name, if is_head { &subject.reference } else { &subject.sha }])
        .start(writer)?;
    Ok(output)
}

fn joined<T>(thread: JoinHandle<T>) -> Result<T> {
    thread.join().map_err(|_| anyhow!("the thread that starts reruns panicked"))
}
