use anyhow::Result;
use serde_json::json;

use super::shared::{self, RepoAndRef};
use crate::config::values::Span;
use crate::engine::wait::{Answer, Wait};
use crate::error::Exit;
use crate::model::Run;
use crate::report::narrator::{Detail, Narrator};
use crate::report::{out, summary};
use crate::store::overview::Brief;

/// Block until the current head of a ref has a verdict; exit 0 if it is green, else 1
///
/// With REPO the head is origin's; inside a checkout with no REPO it is your HEAD. It starts no
/// check itself. On a branch that is deployed it waits for the deploy too, and exits by both. If time runs out it exits 75.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  git push && ssh ci-host local-ci wait app main")]
pub struct Args {
    #[command(flatten)]
    target: RepoAndRef,
    /// How long to wait; 0 is for ever
    #[arg(long, value_name = "DURATION", default_value = "2h")]
    timeout: Span,
    /// Print the verdict as JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self) -> Result<Exit> {
        let config = shared::load_config()?;
        let (repo, reference) = (self.target.repo.as_deref(), self.target.reference.as_deref());
        let wait = Wait { config: &config, repo, reference, timeout: self.timeout.limit() };
        let (records, Answer { verdict, deploy }) =
            wait.until_verdict(&Narrator::new(&config, Detail::Verdicts, self.json))?;
        let with_log = |run: &Run| {
            let log = run.subject.commit().map(|sha| records.run(run.id).whole_log(sha));
            Brief { log, ..Brief::of_run(run) }
        };
        let run = records.record_of(&verdict);
        let (check, deploy) = (Brief::of_row(verdict, run.as_ref()), deploy.as_ref().map(with_log));
        let both = || [&check].into_iter().chain(&deploy);
        if self.json {
            let mut answer = json!(check);
            answer["deploy"] = json!(deploy);
            out::json(&answer)?;
        } else {
            both().for_each(|brief| out::say(summary::verdict_line(&records.name, brief)));
        }
        Ok(Exit::ok_if(both().all(|brief| brief.status.is_green())))
    }
}
