use anyhow::Result;
use serde_json::json;

use super::shared::{self, Posting};
use crate::engine::bisect::Bisection;
use crate::error::Exit;
use crate::git::Commit;
use crate::report::narrator::{Detail, Narrator};
use crate::report::out::{self, BOLD, PLAIN};

/// Name the merge that turned a branch red
///
/// It searches the first-parent history between the last green commit and the head. Its checks are
/// recorded and posted like any other, with `LOCAL_CI_REF` set to the sha. Only a head that has no
/// verdict yet runs under the branch's name, as a poll would run it.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  local-ci bisect app main")]
pub struct Args {
    /// A configured repo's name
    repo: String,
    /// The branch [default: the repo's first]
    branch: Option<String>,
    /// If another check is running, go next instead of exiting 75
    #[arg(long)]
    wait: bool,
    #[command(flatten)]
    posting: Posting,
    /// Print the suspects as JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self) -> Result<Exit> {
        let config = shared::load_config()?;
        let repo = config.repo(&self.repo)?;
        let narrator = Narrator::new(&config, Detail::Verdicts, self.json);
        let engine = shared::engine(&config, &narrator, self.posting.is_on())?;
        let Bisection { head, suspects } =
            engine.bisect(repo, self.branch.as_deref(), self.wait)?;
        narrator.flush();
        let named = |commit: &Commit| format!("{} ({})", commit.sha.short(), commit.title);
        match suspects.as_slice() {
            _ if self.json => out::json(&json!({ "head": head.sha(), "suspects": suspects }))?,
            [] => out::say(out::paint(
                PLAIN,
                format_args!("{} is green; there is nothing to bisect", head.name()),
            )),
            [culprit] => {
                let revert = format!(
                    "git revert {}{}",
                    if culprit.is_merge { "-m 1 " } else { "" },
                    culprit.sha
                );
                out::say(out::paint(
                    BOLD,
                    format_args!(
                        "{} broke {}; undo it with: {revert}",
                        named(culprit),
                        head.name()
                    ),
                ));
            }
            several => {
                let suspects: Vec<String> = several.iter().rev().map(named).collect();
                let why =
                    "`error` verdicts hide which; fix their cause, run them again, then bisect";
                out::say(out::paint(
                    BOLD,
                    format_args!("one of {} broke {}: {why}", suspects.join(", "), head.name()),
                ));
            }
        }
        Ok(Exit::ok_if(suspects.len() <= 1))
    }
}
