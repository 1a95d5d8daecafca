use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::shared;
use crate::config::Config;
use crate::config::values::Span;
use crate::engine::check::CheckRequest;
use crate::engine::{Checked, LocalProject, Preview, ReuseMode};
use crate::error::{self, Exit, Problem};
use crate::exec::Limits;
use crate::exec::schedule::Overlap;
use crate::model::{Grade, Plan, Policy, Step, Strictness};
use crate::plan;
use crate::report::narrator::{Detail, Narrator};
use crate::report::{self, out, summary};
use crate::store::Store;
use crate::sys::Environment;
use crate::workflow::{self, Prospect};

/// Find this project's checks and run them on the working directory, fixers first
///
/// Findings are WARN and the exit code is 0, unless a --strict flag makes them FAIL. A broken
/// set-up always fails. Nothing is posted.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  local-ci check --dry-run\n  local-ci check --strict --only lint frontend"
)]
pub struct Args {
    /// The folders to scan [default: this one, and frontend, client, backend and app in it]
    #[arg(value_name = "DIR")]
    dirs: Vec<PathBuf>,
    /// Print what would run, and execute nothing
    #[arg(long)]
    dry_run: bool,
    /// Run the GitHub Actions workflows instead, on a snapshot of the files; any failure is a FAIL
    #[arg(long, conflicts_with_all = ["dirs", "reuse"])]
    workflows: bool,
    /// Run no fixer
    #[arg(long)]
    no_fix: bool,
    /// Skip Silverstripe's `sake dev/build`
    #[arg(long)]
    no_build: bool,
    /// Make every finding a FAIL
    #[arg(long)]
    strict: bool,
    /// Make a failed build step a FAIL
    #[arg(long)]
    strict_build: bool,
    /// Make a linter's findings a FAIL
    #[arg(long)]
    strict_lint: bool,
    /// Install dependencies even if they look up to date
    #[arg(long)]
    fresh_deps: bool,
    /// Run Behat too
    #[arg(long)]
    with_behat: bool,
    /// Run shellcheck even with no .shellcheckrc
    #[arg(long)]
    with_shellcheck: bool,
    /// Run only this step or job, and what it needs: a whole label, or a part such as `lint` or `JS`
    #[arg(long, value_name = "LABEL")]
    only: Vec<String>,
    /// Stop at the first step that does not pass
    #[arg(long)]
    fail_fast: bool,
    /// The limit for each step; 0 is none
    #[arg(long, value_name = "DURATION", default_value = "1h")]
    timeout: Span,
    /// How many steps or jobs may run at once [default: lints beside each other and one test]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Skip any step that has passed on the same files, and not only those with `inputs`
    #[arg(long, conflicts_with = "no_reuse")]
    reuse: bool,
    /// Run every step
    #[arg(long)]
    no_reuse: bool,
    /// Wait for a free slot on this machine, and hold it meanwhile
    #[arg(long)]
    wait: bool,
    /// Show the output of steps that pass too
    #[arg(long, short)]
    verbose: bool,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self) -> Result<Exit> {
        let config = Config::load().or_else(|error| {
            let advice = format!("the config is left out: {}", error::explain(&error));
            out::tell(out::complaint("warning", out::YELLOW, &advice));
            Config::parse("{}", Config::location()?)
        })?;
        // The folders that were recorded for cron must not hide this shell's own venv or nvm.
        Environment::extend_path(&[], &config.path)?;
        let check = self.to_check()?;
        if self.dry_run && self.workflows {
            let local = LocalProject::find(&config, &Store::at(config.state()), &check.root)?;
            return self.show_jobs(&local.preview_workflows(&config, &self.only)?);
        }
        if self.dry_run {
            return self.show_plan(&check.plan(true)?, Policy::Advisory(check.strictness));
        }
        let narrator =
            Narrator::new(&config, Detail::Steps { is_verbose: self.verbose }, self.json);
        let engine = shared::engine(&config, &narrator, shared::is_posting_allowed())?;
        let Checked { run, fixes } = engine.check(&check)?;
        narrator.flush();
        if self.json {
            out::json(&summary::run_json(
                &run,
                &engine.store().repo(&run.repo).run(run.id),
                &fixes,
            ))?;
        } else {
            out::say(summary::of_check(&run, &fixes, !self.only.is_empty()).join("\n"));
        }
        let grade = run.policy.grade_all(&run.steps);
        if grade == Grade::Skip && !self.workflows && check.root.join(workflow::FOLDER).is_dir() {
            out::tell(out::paint(
                out::DIM,
                "`local-ci check --workflows` runs this repo's workflows",
            ));
        }
        let has_failed = grade == Grade::Fail || self.workflows && grade == Grade::Skip;
        Ok(Exit::ok_if(!has_failed && !run.was_cut_short()))
    }

    fn to_check(&self) -> Result<CheckRequest> {
        let Self { no_fix, no_build, fresh_deps, with_behat, with_shellcheck, fail_fast, .. } =
            *self;
        Ok(CheckRequest {
            root: std::env::current_dir()?,
            dirs: self.dirs.iter().map(|dir| real_folder(dir)).collect::<Result<_, _>>()?,
            options: plan::Options {
                for_verdict: false,
                has_workflows: false,
                no_fix,
                no_build,
                fresh_deps,
                with_behat,
                with_shellcheck,
            },
            only: self.only.clone(),
            workflows: self.workflows,
            strictness: Strictness {
                all: self.strict || self.workflows,
                build: self.strict_build,
                lint: self.strict_lint,
            },
            limits: Limits {
                overlap: self.jobs.map_or(Overlap::ByKind, Overlap::Jobs),
                timeout: None,
                step_timeout: self.timeout.limit(),
                fail_fast,
            },
            reuse: ReuseMode { everything: self.reuse, recalls: !self.no_reuse && !fresh_deps },
            waits: self.wait,
        })
    }

    fn show_jobs(&self, preview: &Preview) -> Result<Exit> {
        match preview.jobs[..] {
            _ if self.json => out::json(&report::workflows::json(preview))?,
            [] => out::say(summary::of_plan(preview.plan.steps(), Policy::Commit).join("\n")),
            _ => report::workflows::print(preview),
        }
        Ok(Exit::ok_if(preview.jobs.iter().all(|job| job.prospect != Prospect::Invalid)))
    }

    fn show_plan(&self, plan: &Plan, policy: Policy) -> Result<Exit> {
        let steps = plan.steps();
        match steps {
            _ if self.json => out::json(&summary::plan_json(plan))?,
            [] => out::say("nothing to run"),
            _ => out::say(summary::of_plan(steps, policy).join("\n")),
        }
        Ok(Exit::ok_if(!steps.iter().any(Step::is_broken_setup)))
    }
}

fn real_folder(dir: &Path) -> Result<PathBuf, Problem> {
    dir.canonicalize().ok().filter(|real| real.is_dir()).ok_or_else(|| {
        Problem::refused(
            format!("there is no folder {}", dir.display()),
            "check its spelling, or name no folder",
        )
    })
}
