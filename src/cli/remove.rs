use anyhow::Result;

use super::shared;
use crate::error::Exit;
use crate::report::out::{self, PLAIN};
use crate::setup::config_file::ConfigFile;
use crate::store::Store;

/// Stop watching a repo, and keep its history
#[derive(clap::Args)]
#[command(after_help = "Example:\n  local-ci remove app")]
pub struct Args {
    /// The repo's name
    name: String,
}

impl Args {
    pub fn run(self) -> Result<Exit> {
        let config = shared::load_config()?;
        let name = config.repo(&self.name)?.name();
        ConfigFile::edit(&config, |file| file.remove_repo(name))?;
        let records = Store::at(config.state()).repo(name);
        out::say(out::paint(
            PLAIN,
            format_args!("removed {name}; its history stays in {}", records.dir().display()),
        ));
        Ok(Exit::Ok)
    }
}
