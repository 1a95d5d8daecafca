//! Arguments and start-up that several commands have in common.

use anyhow::Result;

use crate::config::Config;
use crate::engine::select::{self, Selected};
use crate::store::Store;
use crate::sys::paths;

/// The config, with its `path` in force. Without a file, the defaults.
pub fn load_config() -> Result<Config> {
    let config = Config::load()?;
    paths::extend_path(&config.path, &[])?;
    Ok(config)
}

#[derive(clap::Args)]
pub struct Posting {
    /// Record verdicts and post nothing, now or later (also `LOCAL_CI_NO_STATUS=1`)
    #[arg(long)]
    no_status: bool,
}

impl Posting {
    pub fn is_on(&self) -> bool {
        !self.no_status && is_posting_allowed()
    }
}

pub fn is_posting_allowed() -> bool {
    std::env::var("LOCAL_CI_NO_STATUS")
        .map_or(true, |value| matches!(value.as_str(), "" | "0" | "false"))
}

#[derive(clap::Args)]
pub struct Target {
    /// A repo's name [default: the current checkout's]
    pub repo: Option<String>,
    /// A branch or a sha
    #[arg(value_name = "REF")]
    pub reference: Option<String>,
}

impl Target {
    pub fn latest_run(&self, config: &Config) -> Result<Selected> {
        select::latest(
            &Store::at(config.state()),
            &select::repo(config, self.repo.as_deref())?,
            self.reference.as_deref(),
        )
    }
}
