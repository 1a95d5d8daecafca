//! A job's workspace, home and processes.

use serde_json::json;

use super::{CI, one_job, run_jobs, said, verdict, with_jobs, workflow, world_with};
use crate::support::{HOLD, Ran, is_alive, read, write};

const LOOK: &str = "
- run: say before $(ls -A)
- uses: actions/checkout@v5
- run: say after $(ls -A) $(cat README) $(git status --porcelain) $(ls ..)
- run: echo edited > README; mkdir -p kept; touch litter kept/x ../beside";

#[test]
fn each_job_starts_empty_and_its_checkout_has_only_the_commit_and_its_caches() {
    let jobs = one_job(LOOK) + "\n" + &one_job(LOOK).replace("  a:", "  b:");
    let (world, app) = with_jobs(json!({ "cache": ["kept"] }), &jobs);
    app.land(&[(".gitignore", "kept")]);
    let (cold, warm) = (
        "after .git .github .gitignore README app app",
        "after .git .github .gitignore README kept app app",
    );
    world.run(&["run", "app"]).ok();
    assert_eq!(said(&world), ["before", cold, "before", warm]);
    world.run(&["run", "app"]).ok();
    assert_eq!(said(&world), ["before", warm, "before", warm]);
    world.run(&["run", "app", "--fresh"]).ok();
    assert_eq!(said(&world)[1], cold);
}

#[test]
fn a_checkout_with_a_path_leaves_the_rest_and_a_file_that_did_not_change_is_not_written_again() {
    let steps = "- run: touch mine\n- { uses: actions/checkout@v5, with: { path: a/b } }\n- run: say $(ls) $(stat -c %i.%y a/b/README)";
    let (world, app) = with_jobs(json!({}), &one_job(steps));
    world.run(&["run", "app"]).ok();
    app.land(&[("other", "")]);
    world.run(&["run", "app"]).ok();
    let lines = said(&world);
    assert!(lines[0].starts_with("a mine ") && lines[0] == lines[1], "{lines:?}");
}

#[test]
fn a_home_is_thrown_away_while_downloads_stay_and_mirrors_apply() {
    let steps = r"
- run: |
    say $(ls ~) $(cat ~/.npmrc) $(git config url.https://mirror.invalid/.insteadOf) $(git config user.name) $https_proxy ${GH_TOKEN-}
    say $(ls ~/.cache/pip/ ~/.cargo/registry/ | grep -v :)
    touch ~/litter ~/.cache/pip/wheel ~/.cargo/registry/new; echo changed > ~/.npmrc";
    let (world, app) = with_jobs(json!({}), &one_job(steps));
    write(&world.home().join(".npmrc"), "registry=own");
    write(&world.home().join(".cargo/registry/crate"), "");
    app.git(&[
        "config",
        "--global",
        "url.https://mirror.invalid/.insteadOf",
        "https://far.invalid/",
    ]);
    for downloads in ["crate", "wheel crate new"] {
        Ran::of(
            world.command(&["run", "app"]).env("https_proxy", "proxy").env("GH_TOKEN", "token"),
        )
        .ok();
        assert_eq!(said(&world), ["go registry=own https://far.invalid/ proxy", downloads]);
    }
    assert_eq!(read(&world.home().join(".npmrc")), "registry=own");
    assert!(!world.home().join("litter").exists() && !world.home().join(".cache").exists());
}

#[test]
fn what_a_job_started_lasts_through_its_steps_and_no_longer_while_its_neighbours_lives_on() {
    let jobs = r#"
  a:
    ON
    steps:
    - run: |
        sleep 600 & echo $! > "$SIGNALS/plain"
        env -i setsid sleep 600 & echo $! > "$SIGNALS/hidden"
    - run: kill -0 $(cat "$SIGNALS/plain" "$SIGNALS/hidden"); until [ -e "$SIGNALS/other" ]; do sleep 0.02; done
  b:
    ON
    steps:
    - run: env -i setsid sleep 600 & echo $! > "$SIGNALS/other"
    - run: until [ -e "$SIGNALS/ready" ]; do sleep 0.02; done; kill -0 $(cat "$SIGNALS/other")
  c: { needs: a, ON, steps: [run: 'HOLD'] }"#;
    let (world, _app) = with_jobs(json!({ "jobs": 2 }), &jobs.replace("HOLD", HOLD));
    let running = world.spawn(&["run", "app"]);
    world.await_signal("ready");
    assert!(!is_alive(world.await_pid("plain")) && !is_alive(world.await_pid("hidden")));
    world.give_signal("go");
    running.finish().ok();
    assert!(!is_alive(world.await_pid("other")));
}

#[test]
fn after_a_kill_the_next_poll_ends_every_status_and_process_and_checks_the_commit_again() {
    let jobs = format!(
        "  a: {{ ON, steps: [run: '{HOLD}', uses: actions/checkout@v5, run: cat README] }}\n  b: {{ ON, steps: [run: say b] }}"
    );
    let (world, app) = with_jobs(json!({ "step_statuses": true }), &jobs);
    let running = world.spawn(&["poll"]);
    let step = world.await_pid("ready");
    drop(running);
    world.run(&["post"]).ok();
    world.gh.assert_nothing_pending();
    assert!(!is_alive(step) && verdict(&world, &app.head()).starts_with("error: interrupted"));
    world.give_signal("go");
    world.run(&["poll"]).ok();
    assert_eq!(verdict(&world, &app.head()), "success: 2 jobs passed");
}

#[test]
fn cancel_stops_the_job_that_runs_and_starts_no_other() {
    let jobs = format!(
        "  a: {{ ON, continue-on-error: true, steps: [run: '{HOLD}'] }}\n  b: {{ needs: a, if: always(), ON, steps: [run: say b] }}"
    );
    let (world, app) = with_jobs(json!({}), &jobs);
    let running = world.spawn(&["run", "app"]);
    world.await_signal("ready");
    world.run(&["cancel"]).ok();
    running.finish().code(1);
    assert!(
        said(&world).is_empty() && verdict(&world, &app.head()).starts_with("error: cancelled")
    );
}

#[test]
fn with_a_workdir_the_jobs_still_have_workspaces_of_their_own() {
    let (world, app) = world_with(json!({}));
    app.land(&[(CI, &workflow("push", &one_job(LOOK))), (".gitignore", "mine")]);
    let workdir = app.worktree();
    write(&workdir.join("mine"), "");
    world.configure(&[app.entry(json!({ "workdir": workdir }))]);
    world.run(&["run", "app"]).ok();
    assert_eq!(said(&world), ["before", "after .git .github .gitignore README app app"]);
    assert!(workdir.join("mine").exists() && read(&workdir.join("README")) == "app");
}

#[test]
fn a_wrapper_goes_before_each_step() {
    let (world, _app) =
        with_jobs(json!({ "wrapper": ["env", "WRAPPED=yes"] }), &one_job("- run: say $WRAPPED"));
    world.run(&["run", "app"]).ok();
    assert_eq!(said(&world), ["yes"]);
}

#[test]
fn a_job_that_removes_its_workspace_harms_no_other() {
    let wreck = r#"  a: { ON, steps: [uses: actions/checkout@v5, run: 'cd ..; rm -rf app; ln -s "$SIGNALS" app'] }"#;
    let (world, _app, ran) = run_jobs(&format!(
        "{wreck}\n  b: {{ ON, steps: [uses: actions/checkout@v5, run: say $(ls)] }}"
    ));
    ran.ok();
    assert_eq!(said(&world), ["README"]);
}
