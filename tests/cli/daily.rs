//! `log`, `wait` and `cancel`.

use serde_json::json;

use crate::support::{HOLD, World, is_alive};

#[test]
fn log_finds_the_latest_run_of_a_repo_a_ref_or_the_checkout() {
    let (world, app) = World::with_app(
        json!({ "check": "echo log of $LOCAL_CI_REF", "branches": ["main", "dev"] }),
    );
    world.run(&["log", "app"]).code(1).stderr("app has no run");
    app.branch("dev", &[("a", "")]);
    world.run(&["poll"]).ok();

    for (args, branch) in [
        (&["log"][..], "dev"),
        (&["log", "app"], "dev"),
        (&["log", "app", "main"], "main"),
        (&["log", "app", &app.head()[..7]], "main"),
    ] {
        assert_eq!(world.run(args).ok().stdout, format!("log of {branch}\n"));
    }
    assert_eq!(world.run_in(&app.clone, &["log"]).stdout, "log of dev\n");
    world.run(&["log", "app", "other"]).code(1).stderr("no run of `other`");
    world.run_in(&world.repo("lib").clone, &["log"]).code(2).stderr("name a repo: app");
}

#[test]
fn log_follows_a_run_to_its_end() {
    let (world, _app) =
        World::with_app(json!({ "check": format!("echo before; {HOLD}; echo after") }));
    let poll = world.spawn(&["poll"]);
    world.await_signal("ready");
    let follower = world.spawn(&["log", "app", "--follow"]);
    follower.await_output("before");
    world.give_signal("go");
    assert_eq!(follower.finish().ok().stdout, "before\nafter\n");
    poll.finish().ok();
}

#[test]
fn wait_answers_for_the_current_head_and_never_an_older_one() {
    let (world, app) = World::with_app(json!({ "check": "test ! -e broken" }));
    world.run(&["poll"]).ok();
    world.run(&["wait", "app"]).ok().stdout("success");

    app.land(&[("broken", "")]);
    world.run(&["wait", "app", "main", "--timeout", "1ms"]).code(75).stderr("no verdict");
    let waiter = world.spawn(&["wait", "app"]);
    waiter.await_output("waiting for a verdict");
    world.run(&["poll"]).ok();
    waiter.finish().code(1).stdout("failure");
    assert_eq!(world.run_in(&app.clone, &["wait", "--json"]).code(1).json()["sha"], app.head());
    world.run(&["wait", "app", "nope"]).code(2);
}

#[test]
fn wait_moves_on_when_the_head_is_superseded_during_its_check() {
    let (world, app) = World::with_app(json!({ "check": format!("{HOLD}; test ! -e broken") }));
    let poll = world.spawn(&["poll"]);
    world.await_signal("ready");
    let waiter = world.spawn(&["wait", "app"]);
    waiter.await_output("waiting for a verdict");
    let newer = app.land(&[("broken", "")]);
    world.give_signal("go");
    poll.finish().ok();
    waiter.await_output(&format!("verdict on {}", &newer[..7]));
    world.run(&["poll"]).ok();
    waiter.finish().code(1);
}

#[test]
fn wait_waits_out_a_rerun() {
    let (world, app) = World::with_app(json!({ "check": "true" }));
    world.run(&["poll"]).ok();
    world.configure(&[app.entry(json!({ "check": format!("{HOLD}; false") }))]);
    let _rerun = world.spawn(&["run", "app"]);
    world.await_signal("ready");
    let waiter = world.spawn(&["wait", "app"]);
    waiter.await_output("waiting");
    world.give_signal("go");
    waiter.finish().code(1);
}

#[test]
fn cancel_ends_the_run_for_good_and_the_poll_goes_on() {
    let check = format!(r#"if [ "$LOCAL_CI_REF" = main ]; then {HOLD}; fi"#);
    let (world, app) = World::with_app(json!({ "check": check, "branches": ["main", "dev"] }));
    app.branch("dev", &[("a", "")]);
    world.run(&["cancel"]).ok().stdout("nothing is running");
    let poll = world.spawn(&["poll"]);
    let check = world.await_pid("ready");
    world.run(&["cancel", "app", "dev"]).ok().stdout("nothing is running");
    world.run(&["cancel"]).ok().stdout("error: cancelled");
    assert!(!is_alive(check));
    assert_eq!(world.gh.states(&app.head()), ["pending", "error"]);
    poll.finish().ok();
    world.run(&["poll"]).ok().silent();
    assert_eq!(world.verdicts("app"), ["error", "success"]);
}

#[test]
fn cancel_reaches_a_run_that_is_still_fetching() {
    let (world, app) = World::with_app(json!({ "check": "true" }));
    world.before_git(&format!("case $* in *' fetch '*) {HOLD};; esac"));
    let run = world.spawn(&["run", "app"]);
    world.await_signal("ready");
    world.run(&["cancel"]).ok();
    run.finish().code(1);
    assert!(world.gh.latest(&app.head()).description.starts_with("cancelled"));
}

#[test]
fn a_branch_is_shown_by_its_head_under_whatever_name_that_was_checked() {
    let (world, app) = World::with_app(json!({ "check": "cat README; test ! -e broken" }));
    let red = app.branch("dev", &[("README", "red"), ("broken", "")]);
    world.run(&["run", "app", "dev"]).code(1);
    world.run(&["poll"]).ok();
    app.git(&["push", "-q", "origin", &format!("{red}:main")]);
    world.run(&["poll", "--limit", "0"]).ok().silent();
    assert_eq!(world.run(&["log", "app", "main"]).stdout, "red\n");
    let overview =
        crate::support::read(world.run(&["web", "--no-open"]).ok().stdout.trim_end().as_ref());
    assert!(!overview.contains("passing"), "{overview}");

    app.git(&[
        "push",
        "-q",
        "--force",
        "origin",
        &format!("{}:main", app.commit(&[("README", "newer")])),
    ]);
    world.run(&["run", "app"]).ok();
    assert_eq!(world.run(&["log", "app", "main"]).stdout, "newer\n");
}
