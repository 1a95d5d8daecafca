//! Arguments and start-up that several commands have in common.

use anyhow::Result;

use crate::config::Config;
use crate::engine::Engine;
use crate::engine::select::{self, Selected};
use crate::report::narrator::Narrator;
use crate::report::web::Publisher;
use crate::store::Store;
use crate::sys::Environment;

/// The config, with its `path` in force. Without a file, the defaults.
pub fn load_config() -> Result<Config> {
    let config = Config::load()?;
    Environment::extend_path(&config.path, &[])?;
    Ok(config)
}

/// The engine, with its work told to the user and kept on the published site.
pub fn engine<'a>(
    config: &'a Config,
    narrator: &'a Narrator<'a>,
    posts: bool,
) -> Result<Engine<'a>> {
    Engine::new(config, Box::new(Publisher { config, next: narrator }), posts)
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
pub struct RepoAndRef {
    /// A repo's name [default: the current checkout's]
    pub repo: Option<String>,
    /// A branch, a sha, or a pull request as '#12'
    #[arg(value_name = "REF")]
    pub reference: Option<String>,
}

impl RepoAndRef {
    pub fn latest_run(&self, config: &Config) -> Result<Selected> {
        select::latest(
            &Store::at(config.state()),
            &select::repo(config, self.repo.as_deref())?,
            self.reference.as_deref(),
        )
    }
}
