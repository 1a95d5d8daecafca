//! GitHub Actions workflows as the plan.

mod actions;
mod caches;
mod checkouts;
mod dry_run;
mod jobs;
mod machine;
mod migration;
mod services;
mod steps;
mod sudo;
mod toolchains;
mod triggers;
mod verdicts;
mod views;

use serde_json::{Value, json};

use crate::support::{Ran, Repo, World};

const CI: &str = ".github/workflows/ci.yml";

/// `ON` stands for this machine's runner, and `say WORDS` adds a line to what [`said`] gives.
fn workflow(on: &str, jobs: &str) -> String {
    format!("on: {on}\njobs:\n{}\n", jobs.trim_matches('\n').replace(" ON", " runs-on: linux"))
}

fn world_with(settings: Value) -> (World, Repo) {
    let (world, app) = World::with_app(settings);
    world.tool("say", r#"echo "$*" >> "$SIGNALS/said""#);
    // No test may reach the machine's own engine.
    world.tool("docker", "exit 1");
    world.tool("podman", "exit 1");
    (world, app)
}

/// A repository that git takes for `acme/NAME` on GitHub.
fn remote(world: &World, name: &str, files: &[(&str, &str)]) -> Repo {
    let repo = world.repo(name);
    repo.land(files);
    let url = format!("https://github.com/acme/{name}");
    repo.git(&["config", "--global", &format!("url.{}.insteadOf", repo.origin.display()), &url]);
    repo
}

/// With these jobs in `ci.yml` on main, for every push.
fn with_jobs(settings: Value, jobs: &str) -> (World, Repo) {
    let (world, app) = world_with(settings);
    app.land(&[(CI, &workflow("push", jobs))]);
    (world, app)
}

fn run_jobs(jobs: &str) -> (World, Repo, Ran) {
    let (world, app) = with_jobs(json!({}), jobs);
    let ran = world.run(&["run", "app"]);
    (world, app, ran)
}

/// One job, `a`, whose steps start in the first column.
fn one_job(steps: &str) -> String {
    format!("  a:\n    ON\n    steps:\n    {}", steps.trim().replace('\n', "\n    "))
}

/// All that has been said since the last call.
fn said(world: &World) -> Vec<String> {
    let lines = world.trace("said");
    let _ = std::fs::remove_file(world.signal("said"));
    lines
}

/// The state and the description on GitHub, less the time that it took and the log's name.
fn verdict(world: &World, sha: &str) -> String {
    let status = world.gh.latest(sha);
    let noise = regex::Regex::new(r" \(\d+s\)|; (log|base) .*").unwrap();
    format!("{}: {}", status.state, noise.replace_all(&status.description, ""))
}
