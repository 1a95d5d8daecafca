use anyhow::Result;

use super::shared::{self, Posting};
use crate::engine::poll::{Poll, PollOptions};
use crate::error::Exit;
use crate::report::narrator::{Detail, Narrator};

/// Check each watched head that has no verdict; silent when there is none
#[derive(clap::Args)]
#[command(after_help = "Example:\n  local-ci poll --prs --limit 3")]
pub struct Args {
    /// Check open pull requests too, but never a fork's
    #[arg(long)]
    prs: bool,
    /// Stop after this many checks
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    #[command(flatten)]
    posting: Posting,
}

impl Args {
    pub fn run(self) -> Result<Exit> {
        let mut poll = Poll::new(PollOptions { prs: self.prs, limit: self.limit });
        let worked = self.work(&mut poll);
        let is_in_order = poll.finish()?;
        worked.map(|()| Exit::ok_if(is_in_order))
    }

    fn work(&self, poll: &mut Poll) -> Result<()> {
        loop {
            let config = shared::load_config()?;
            config.require_file()?;
            let narrator = Narrator::new(&config, Detail::Verdicts, false);
            if poll.work(&shared::engine(&config, &narrator, self.posting.is_on())?)? {
                return Ok(());
            }
        }
    }
}
