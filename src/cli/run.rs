use anyhow::Result;

use super::shared::{self, Posting};
use crate::engine::{LocalProject, RunOptions, Wanted};
use crate::error::Exit;
use crate::model::RunId;
use crate::report::narrator::{Detail, Narrator};
use crate::report::{out, summary};

/// Check one commit now and post its verdict
///
/// With REPO, the commit is one of that configured repo's. Without, it is one of the current
/// checkout's, and no config is needed: your uncommitted edits play no part.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  local-ci run app main --wait\n  local-ci run --commit HEAD~1")]
pub struct Args {
    /// A configured repo's name
    repo: Option<String>,
    /// A branch, tag or sha on its origin, or a pull request as '#12' [default: its first branch]
    #[arg(value_name = "REF")]
    reference: Option<String>,
    /// Repeat the repo's run with this number: its commit, under its branch's name if still the head
    #[arg(long, value_name = "RUN", requires = "repo", conflicts_with = "reference")]
    again: Option<RunId>,
    /// The commit of the current checkout to check [default: HEAD]
    #[arg(long, value_name = "REV", conflicts_with = "repo")]
    commit: Option<String>,
    /// Run the same steps on the working directory, and post nothing
    #[arg(long, conflicts_with_all = ["repo", "commit", "fresh"])]
    no_clone: bool,
    /// Deploy the branch's head, which must be green, and do not check it
    #[arg(long, requires = "repo", conflicts_with_all = ["again", "fresh", "no_reuse"])]
    deploy: bool,
    /// Start from an empty workspace, with no caches left by earlier runs
    #[arg(long)]
    fresh: bool,
    /// If every slot is taken, go next instead of exiting 75
    #[arg(long)]
    wait: bool,
    /// Run every step, even one that has passed on the same files
    #[arg(long)]
    no_reuse: bool,
    #[command(flatten)]
    posting: Posting,
    /// Print the run's record as JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self) -> Result<Exit> {
        let config = shared::load_config()?;
        let repo = self.repo.as_deref().map(|name| config.repo(name)).transpose()?;
        let narrator = Narrator::new(&config, Detail::Run, self.json);
        let engine = shared::engine(&config, &narrator, self.posting.is_on())?;
        let options = RunOptions { wait: self.wait, fresh: self.fresh, no_reuse: self.no_reuse };
        let here = || LocalProject::find(&config, engine.store(), &std::env::current_dir()?);
        let run = match repo {
            Some(repo) if self.deploy => {
                engine.deploy_by_hand(repo, self.reference.as_deref(), self.wait)?
            }
            Some(repo) => {
                let wanted =
                    self.again.map_or(Wanted::Ref(self.reference.as_deref()), Wanted::Again);
                engine.run_configured(repo, wanted, options)?
            }
            None if self.no_clone => engine.run_no_clone(&here()?, options)?,
            None => engine.run_here(here()?, self.commit.as_deref().unwrap_or("HEAD"), options)?,
        };
        narrator.flush();
        if self.json {
            out::json(&summary::run_json(&run, &engine.store().repo(&run.repo).run(run.id), &[]))?;
        }
        Ok(Exit::ok_if(run.status().is_green()))
    }
}
