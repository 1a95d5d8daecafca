//! One check at a time on the machine.

use serde_json::json;

use crate::support::{HOLD, World};

#[test]
fn a_busy_machine_turns_run_away_and_lets_poll_pass() {
    let (world, _app) = World::with_app(json!({ "check": HOLD }));
    let first = world.spawn(&["run", "app"]);
    world.await_signal("ready");
    world.run(&["poll"]).ok().silent();
    world.run(&["run", "app"]).code(75).stderr("--wait");
    world.run(&["status"]).ok().stdout("app  running ");
    world.run(&["post"]).ok();
    world.give_signal("go");
    first.finish().ok();
    assert_eq!(world.verdicts("app"), ["success"]);
}

#[test]
fn a_waiting_run_goes_after_the_current_check_and_before_the_backlog() {
    let check = format!(r#"echo "$LOCAL_CI_REF" >> "$SIGNALS/order"; {HOLD}"#);
    let (world, app) =
        World::with_app(json!({ "check": check, "branches": ["main", "a", "b", "c"] }));
    for branch in ["a", "b", "c"] {
        app.branch(branch, &[(branch, "")]);
    }
    let poll = world.spawn(&["poll"]);
    world.await_signal("ready");
    let run = world.spawn(&["run", "app", "c", "--wait"]);
    run.await_output("waiting for it to finish");
    world.give_signal("go");
    run.finish().ok();
    poll.finish().ok();
    assert_eq!(world.trace("order"), ["main", "c", "a", "b"]);
}

#[test]
fn a_signal_ends_the_wait_for_the_machine() {
    let (world, _app) = World::with_app(json!({ "check": HOLD }));
    let _first = world.spawn(&["run", "app"]);
    world.await_signal("ready");
    let second = world.spawn(&["run", "app", "--wait"]);
    second.await_output("waiting");
    second.signal(nix::sys::signal::SIGINT);
    second.finish().code(130);
}

#[test]
fn twenty_polls_started_together_check_each_head_once() {
    let (world, app) = World::with_app(json!({ "check": "true", "branches": ["main", "dev"] }));
    app.branch("dev", &[("a", "")]);
    let polls: Vec<_> = (0..20).map(|_| world.spawn(&["poll"])).collect();
    for poll in polls {
        poll.finish().ok();
    }
    assert_eq!(world.verdicts("app"), ["success"; 2]);
    assert_eq!(world.gh.statuses().iter().filter(|it| it.description != "queued").count(), 4);
}

#[test]
fn a_waiter_that_is_suspended_does_not_hold_up_the_poll() {
    let (world, app) = World::with_app(json!({ "check": HOLD, "branches": ["main", "dev"] }));
    app.branch("dev", &[("a", "")]);
    let poll = world.spawn(&["poll", "--limit", "2"]);
    world.await_signal("ready");
    let waiter = world.spawn(&["run", "app", "--wait"]);
    waiter.await_output("waiting");
    waiter.signal(nix::sys::signal::SIGSTOP);
    world.give_signal("go");
    poll.finish().ok();
    assert_eq!(world.verdicts("app"), ["success"; 2]);
}
