use anyhow::Result;

use super::shared;
use crate::engine::Delivery;
use crate::error::Exit;
use crate::report::narrator::{Detail, Narrator};
use crate::report::out;
use crate::text;

/// Send the verdicts that GitHub has not accepted yet; exit 1 if any is still unsent
#[derive(clap::Args)]
#[command(after_help = "Example:\n  git push && local-ci post")]
pub struct Args {
    /// Print the counts as JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self) -> Result<Exit> {
        let config = shared::load_config()?;
        let narrator = Narrator::new(&config, Detail::Verdicts, self.json);
        let delivery = shared::engine(&config, &narrator, shared::is_posting_allowed())?.post()?;
        narrator.flush();
        match delivery {
            _ if self.json => out::json(&delivery)?,
            Delivery { posted: 0, left: 0 } => out::say("nothing waits to be posted"),
            Delivery { posted, left: 0 } => {
                out::say(format_args!("posted {}", text::count(posted, "verdict")));
            }
            Delivery { posted, left } => {
                out::say(format_args!(
                    "posted {}; could not post {left}",
                    text::count(posted, "verdict")
                ));
            }
        }
        Ok(Exit::ok_if(delivery.left == 0))
    }
}
