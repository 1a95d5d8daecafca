use anyhow::Result;
use bytesize::ByteSize;

use super::shared;
use crate::error::Exit;
use crate::report::narrator::{Detail, Narrator};
use crate::report::out;
use crate::text;

/// Remove old logs and artifacts, down to the config's `keep`
///
/// Verdicts, open runs and each branch's latest log always stay. `poll` prunes once a day.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  local-ci prune --dry-run")]
pub struct Args {
    /// Say what would go, and remove nothing
    #[arg(long)]
    dry_run: bool,
    /// Print the runs as JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self) -> Result<Exit> {
        let config = shared::load_config()?;
        let narrator = Narrator::new(&config, Detail::Verdicts, self.json);
        let bulks = shared::engine(&config, &narrator, false)?.prune(self.dry_run)?;
        narrator.flush();
        let (runs, size) =
            (text::count(bulks.len(), "run"), ByteSize(bulks.iter().map(|bulk| bulk.bytes).sum()));
        if self.json {
            out::json(&bulks)?;
        } else if bulks.is_empty() {
            out::say("nothing to prune");
        } else if self.dry_run {
            for bulk in &bulks {
                out::say(format_args!("{}  run {}  {}", bulk.repo, bulk.run, ByteSize(bulk.bytes)));
            }
            out::say(format_args!("would free {size}: the logs and artifacts of {runs}"));
        } else {
            out::say(format_args!("freed {size}: the logs and artifacts of {runs}"));
        }
        Ok(Exit::Ok)
    }
}
