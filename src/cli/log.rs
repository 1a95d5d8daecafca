use anyhow::Result;

use super::shared::{self, RepoAndRef};
use crate::config::Config;
use crate::engine::select::{self, Selected};
use crate::error::Exit;
use crate::report::{log, out, summary};
use crate::store::Store;

/// Print the output of the latest run of a ref, a repo or the current checkout
#[derive(clap::Args)]
#[command(after_help = "Example:\n  local-ci log app main --step lint")]
pub struct Args {
    #[command(flatten)]
    target: RepoAndRef,
    /// The latest deploy, and not the latest check
    #[arg(long)]
    deploy: bool,
    /// Only this step: a whole label, or a part such as `lint`
    #[arg(long, value_name = "LABEL")]
    step: Option<String>,
    /// Keep printing a run in progress until it ends; of several, the one that began last
    #[arg(long, short)]
    follow: bool,
}

impl Args {
    pub fn run(self) -> Result<Exit> {
        let config = shared::load_config()?;
        match self.select(&config)? {
            Selected::Run(folder, run) => {
                if run.subject.commit().is_none() {
                    out::tell(out::paint(
                        out::DIM,
                        format_args!(
                            "{} {}: a run on the working directory",
                            run.repo,
                            run.subject.short()
                        ),
                    ));
                }
                log::print_run(
                    &folder,
                    *run,
                    |run| select::steps(run, self.step.as_deref()),
                    self.follow,
                )?;
            }
            Selected::Log(path) => log::copy(&path, &mut out::stdout())?,
        }
        Ok(Exit::Ok)
    }

    fn select(&self, config: &Config) -> Result<Selected> {
        if self.deploy {
            let repo = select::repo(config, self.target.repo.as_deref())?;
            return select::latest_deploy(&repo, self.target.reference.as_deref());
        }
        let running = self.follow.then(|| self.running(config)).transpose()?.flatten();
        running.map_or_else(|| self.target.latest_run(config), Ok)
    }

    /// The youngest run in progress, though another slot's may have ended since it began.
    fn running(&self, config: &Config) -> Result<Option<Selected>> {
        let repo = select::repo(config, self.target.repo.as_deref())?;
        let reference = self.target.reference.as_deref();
        let running = select::running(&Store::at(config.state()), Some(&repo), reference)?;
        let names: Vec<String> = running.iter().map(|(_, run)| summary::run_name(run)).collect();
        if let [followed, others @ ..] = &names[..]
            && !others.is_empty()
        {
            let others = others.join(", ");
            let note = format!("following {followed}; name a ref to follow another: {others}");
            out::tell(out::paint(out::DIM, note));
        }
        Ok(running.into_iter().next().map(|(folder, run)| Selected::Run(folder, Box::new(run))))
    }
}
