use anyhow::{Result, bail};

use super::shared;
use crate::engine::select;
use crate::error::{Exit, Problem};
use crate::model::Outcome;
use crate::report::{out, summary};
use crate::store::Store;
use crate::store::overview::Brief;

/// Stop the commit run in progress, or the run of one repo or ref
///
/// The commit gets `error` and is not tried again; a rerun gives back the earlier verdict.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  local-ci cancel")]
pub struct Args {
    /// A repo's name [default: any]
    repo: Option<String>,
    /// A branch, a sha, or a pull request as '#12'
    #[arg(value_name = "REF")]
    reference: Option<String>,
    /// If several commits are being checked, stop them all
    #[arg(long)]
    all: bool,
}

impl Args {
    pub fn run(self) -> Result<Exit> {
        let config = shared::load_config()?;
        let store = Store::at(config.state());
        let repo = self.repo.as_deref().map(|name| store.named_repo(&config, name)).transpose()?;
        let reference = self.reference.as_deref();
        let mut running = select::running(&store, repo.as_ref(), reference)?;
        let commits =
            running.iter().map(|(_, run)| run).filter(|run| run.subject.commit().is_some());
        let names: Vec<String> = commits.map(summary::run_name).collect();
        if names.len() > 1 && reference.is_none() && !self.all {
            bail!(Problem::refused(
                format!("{} checks are running: {}", names.len(), names.join(", ")),
                "name one with `local-ci cancel REPO REF`, or add --all",
            ));
        }
        running.retain(|(folder, _)| folder.cancel(&Outcome::Cancelled));
        if running.is_empty() {
            let is_queued = repo.is_some_and(|repo| select::is_queued(&store, &repo, reference));
            out::say(if is_queued {
                "nothing is running for it yet; it is queued, and can be cancelled once it starts"
            } else {
                "nothing is running"
            });
        }
        for (folder, run) in running {
            out::tell(format_args!("{}: stopping {}", run.repo, run.subject.work()));
            folder.await_end()?;
            if let Some(run) = folder.load()? {
                out::say(summary::verdict_line(&run.repo, &Brief::of_run(&run)));
            }
        }
        Ok(Exit::Ok)
    }
}
