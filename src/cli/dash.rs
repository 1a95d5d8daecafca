use anyhow::Result;

use super::shared;
use crate::error::Exit;
use crate::report::dash::{self, App};

/// Browse runs, logs and artifacts in the terminal, and follow a check live
///
/// Press `?` in it for the keys.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  ssh -t ci-host local-ci dash")]
pub struct Args {
    /// Start at this repo's runs [default: the list of repos]
    repo: Option<String>,
}

impl Args {
    pub fn run(self) -> Result<Exit> {
        dash::show(App::new(shared::load_config()?, self.repo.as_deref())?)?;
        Ok(Exit::Ok)
    }
}
