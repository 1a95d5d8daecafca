use anyhow::Result;

use super::shared::{self, RepoAndRef};
use crate::engine::select::{self, Selected};
use crate::error::Exit;
use crate::report::{log, out};

/// Print the output of the latest run of a ref, a repo or the current checkout
#[derive(clap::Args)]
#[command(after_help = "Example:\n  local-ci log app main --step lint")]
pub struct Args {
    #[command(flatten)]
    target: RepoAndRef,
    /// Only this step: a whole label, or a part such as `lint`
    #[arg(long, value_name = "LABEL")]
    step: Option<String>,
    /// If the run is in progress, keep printing until it ends
    #[arg(long, short)]
    follow: bool,
}

impl Args {
    pub fn run(self) -> Result<Exit> {
        match self.target.latest_run(&shared::load_config()?)? {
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
}
