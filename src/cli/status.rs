use std::io::IsTerminal;

use anyhow::Result;
use serde_json::json;

use super::shared;
use crate::error::Exit;
use crate::report::{out, status};
use crate::store::Store;
use crate::text;

/// Show the last five verdicts of each repo, and anything running, queued, unposted or wrong
#[derive(clap::Args)]
#[command(after_help = "Example:\n  ssh ci-host local-ci status app")]
pub struct Args {
    /// One repo's name [default: all]
    repo: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self) -> Result<Exit> {
        let config = shared::load_config()?;
        let store = Store::at(config.state());
        let repos = match &self.repo {
            Some(name) => vec![store.named_repo(&config, name)?],
            None => store.shown_repos(&config)?,
        };
        let overview = store.overview(&repos)?;
        if self.json {
            let last_poll = overview.last_poll.map(text::timestamp);
            out::json(
                &json!({ "repos": overview.repos, "queue": overview.queue, "last_poll": last_poll, "problems": overview.problems }),
            )?;
        } else if repos.is_empty() {
            out::say(
                "no repos and no runs yet; start with `local-ci add`, `local-ci run` or `local-ci check`",
            );
        } else if std::io::stdout().is_terminal() {
            out::say(status::styled(&overview).join("\n"));
        } else {
            out::say(status::plain(&overview).join("\n"));
        }
        Ok(Exit::Ok)
    }
}
