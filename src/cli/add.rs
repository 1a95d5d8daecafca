use std::io::{self, IsTerminal};

use anyhow::Result;

use super::shared;
use crate::engine::Preview;
use crate::error::Exit;
use crate::model::{Kind, Policy, Slug, Step};
use crate::report::narrator::{Detail, Narrator};
use crate::report::out::{self, BOLD, PLAIN, YELLOW};
use crate::report::{summary, workflows};
use crate::setup::add::{Add, Added};
use crate::setup::authors;
use crate::setup::cron::Crontab;
use crate::text;

/// Watch a repo: clone it, show what would run, and put it in the config
///
/// It also records the folders on your PATH, which cron lacks. Run it again to change a repo's
/// settings or to record a new folder.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  local-ci add\n  local-ci add owner/app --branch main --check 'make check'"
)]
pub struct Args {
    /// A checkout, a slug such as `owner/app`, or a URL
    #[arg(value_name = "PATH|SLUG", default_value = ".")]
    source: String,
    /// What commands call it [default: its name on GitHub]
    #[arg(long)]
    name: Option<String>,
    /// A branch or glob to watch; may be repeated [default: origin's default branch]
    #[arg(long = "branch", value_name = "BRANCH")]
    branches: Vec<String>,
    /// The command to run with `sh -c` [default: the commit's own steps]
    #[arg(long, value_name = "CMD")]
    check: Option<String>,
    /// Check its pull requests too
    #[arg(long)]
    prs: bool,
    /// Leave out the jobs of its workflows that cannot run here, and do not ask
    #[arg(long)]
    skip_unsupported: bool,
    /// Where statuses go, if origin is a mirror
    #[arg(long, value_name = "OWNER/REPO")]
    slug: Option<Slug>,
}

impl Args {
    pub fn run(self) -> Result<Exit> {
        let Self { source, name, branches, check, prs, slug, skip_unsupported } = self;
        let config = shared::load_config()?;
        let narrator = Narrator::new(&config, Detail::Verdicts, false);
        let added = Add { source, name, slug, branches, check, prs }.apply(&config, &narrator)?;
        narrator.flush();
        out::say(out::paint(PLAIN, added.headline()));
        let Preview { plan, jobs, .. } = &added.preview;
        if !plan.steps().is_empty() {
            out::say(summary::of_plan(plan.steps(), Policy::Commit).join("\n"));
        }
        workflows::print(&added.preview);
        offer_to_skip(&added, skip_unsupported)?;
        let may_check = |step: &Step| step.command().is_some() && Kind::is_check(step.kind);
        if jobs.is_empty() && !plan.steps().iter().any(may_check) {
            let slug = &added.config.repo(&added.name)?.slug;
            let advice = format!(
                "no check can be seen from here; unless mise has tasks, name one with `local-ci add {slug} --check CMD`"
            );
            out::tell(out::complaint("warning", YELLOW, &advice));
        }
        if let Some(problem) = authors::passed_over(&added.config, added.config.repo(&added.name)?)
        {
            out::tell(out::complaint(
                "warning",
                YELLOW,
                &format!("{}; {}", problem.cause, problem.fix),
            ));
        }
        let next = if Crontab::read().is_ok_and(|table| !table.timers().is_empty()) {
            format!("cron checks it at its next poll; `local-ci run {}` does so now", added.name)
        } else {
            "`local-ci install cron`, and `local-ci doctor` to check the set-up".to_owned()
        };
        out::say(format_args!("{} {next}", out::paint(BOLD, "next:")));
        Ok(Exit::Ok)
    }
}

/// A job that cannot run makes every verdict an error, and only the user may accept going without it.
fn offer_to_skip(added: &Added, is_agreed: bool) -> Result<()> {
    let unsupported = added.unsupported();
    if unsupported.is_empty() {
        return Ok(());
    }
    let names = text::printable(&text::some_of(&unsupported)).into_owned();
    let mut answer = String::new();
    if !is_agreed && io::stdin().is_terminal() {
        out::tell(format_args!(
            "Leave out {names}, so that the other jobs can make a commit green? [y/N]"
        ));
        io::stdin().read_line(&mut answer)?;
    }
    if is_agreed || matches!(&*answer.trim().to_lowercase(), "y" | "yes") {
        added.skip_unsupported()?;
        out::say(format_args!("`workflows.skip` now leaves out {names}"));
    } else {
        let slug = &added.config.repo(&added.name)?.slug;
        let advice = format!(
            "no commit can be green while {names} cannot run; `local-ci add {slug} --skip-unsupported` accepts that"
        );
        out::tell(out::complaint("warning", YELLOW, &advice));
    }
    Ok(())
}
