use std::time::Duration;

use anyhow::Result;
use bytesize::ByteSize;
use serde_json::json;

use super::shared;
use crate::engine::prune::Pruned;
use crate::error::Exit;
use crate::report::narrator::{Detail, Narrator};
use crate::report::out::{self, PLAIN};
use crate::text;

/// Remove old logs, artifacts and idle workspaces, down to the config's `keep`
///
/// Verdicts, open runs and each branch's latest log always stay. Workspaces and caches are held to
/// `keep` apart from the logs. `poll` prunes once a day.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  local-ci prune --dry-run")]
pub struct Args {
    /// Say what would go, and remove nothing
    #[arg(long)]
    dry_run: bool,
    /// Print the runs and caches as JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self) -> Result<Exit> {
        let config = shared::load_config()?;
        let narrator = Narrator::new(&config, Detail::Verdicts, self.json);
        let Pruned { runs, caches, caches_left } =
            shared::engine(&config, &narrator, false)?.prune(Duration::ZERO, self.dry_run)?;
        narrator.flush();
        if self.json {
            let all =
                runs.iter().map(|run| json!(run)).chain(caches.iter().map(|cache| json!(cache)));
            out::json(&all.collect::<Vec<_>>())?;
            return Ok(Exit::Ok);
        }
        let freed = if self.dry_run { "would free" } else { "freed" };
        for run in runs.iter().filter(|_| self.dry_run) {
            out::say(format_args!("{}  run {}  {}", run.repo, run.run, ByteSize(run.bytes)));
        }
        if !runs.is_empty() {
            let size = ByteSize(runs.iter().map(|run| run.bytes).sum());
            let runs = text::count(runs.len(), "run");
            out::say(format_args!("{freed} {size}: the logs and artifacts of {runs}"));
        }
        for cache in &caches {
            let (size, path) = (ByteSize(cache.bytes), cache.path.display());
            out::say(out::paint(PLAIN, format_args!("{freed} {size}: the idle cache {path}")));
        }
        if runs.is_empty() && caches.is_empty() {
            out::say("nothing to prune");
        }
        if !caches_left.is_empty() {
            let size = ByteSize(caches_left.iter().map(|cache| cache.bytes).sum());
            out::say(format_args!(
                "idle workspaces and caches take {size}, which is within `keep`"
            ));
        }
        Ok(Exit::Ok)
    }
}
