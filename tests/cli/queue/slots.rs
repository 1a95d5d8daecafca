//! Several commits at once.

use std::collections::HashSet;

use nix::sys::signal::{SIGKILL, SIGTERM, kill};
use nix::unistd::Pid;
use serde_json::json;

use super::{entry, poll_into, queued, release, team, topics};
use crate::support::{World, is_alive, wait_until};

/// One of the slot, the process and the folder of each check so far.
fn places(world: &World, field: usize) -> Vec<String> {
    world.trace("places").iter().map(|it| it.split(' ').nth(field).unwrap().to_owned()).collect()
}

#[test]
fn one_poll_fills_every_slot_and_each_has_its_own_process_and_workspace() {
    let (world, app) = team(3, &json!({}));
    let shas = topics::<5>(&app);
    let poll = poll_into(&world, &[&shas[0], &shas[1], &shas[2]]);
    let mut numbers = places(&world, 0);
    numbers.sort();
    assert_eq!(numbers, ["1", "2", "3"]);
    for field in [1, 2] {
        assert_eq!(HashSet::<String>::from_iter(places(&world, field)).len(), 3);
    }
    assert_eq!(world.run(&["status"]).stdout.matches("app  running ").count(), 3);
    assert_eq!(queued(&world), ["topic-4", "topic-5"]);
    world.run(&["run", "app"]).code(75);
    release(&world);
    assert_eq!(poll.finish().ok().stdout.matches("success").count(), 5);
    world.gh.assert_nothing_pending();
}

#[test]
fn overlapping_polls_check_no_commit_twice() {
    let (world, app) = team(3, &json!({}));
    topics::<9>(&app);
    release(&world);
    let polls: Vec<_> = (0..8).map(|_| world.spawn(&["poll"])).collect();
    for poll in polls {
        poll.finish().ok().omits("warning");
    }
    assert_eq!(world.verdicts("app"), ["success"; 10]);
    assert_eq!(HashSet::<String>::from_iter(world.trace("ran")).len(), 9);
    world.gh.assert_nothing_pending();
}

#[test]
fn a_limit_counts_the_checks_of_all_slots() {
    let (world, app) = team(2, &json!({}));
    topics::<5>(&app);
    release(&world);
    world.run(&["poll", "--limit", "3"]).ok();
    assert_eq!(world.trace("ran").len(), 3);
}

#[test]
fn run_takes_a_free_slot_and_waits_only_for_its_own_commit() {
    let (world, app) = team(2, &json!({}));
    let [sha] = topics(&app);
    release(&world);
    world.give_signal(&format!("hold-{sha}"));
    let poll = poll_into(&world, &[&sha]);
    world.run(&["run", "app", "main"]).ok();
    let again = world.spawn(&["run", "app", "topic-1"]);
    again.await_output("another check has its commit");
    std::fs::remove_file(world.signal(&format!("hold-{sha}"))).unwrap();
    again.finish().ok();
    poll.finish().ok();
    assert_eq!(world.gh.story(&sha), "running, success, running, success");
}

#[test]
fn a_workdir_or_a_shared_cargo_target_serves_one_run_at_a_time_and_holds_up_no_other_repo() {
    for is_workdir in [true, false] {
        let (world, app) = team(3, &json!({}));
        let (lib, [one, two]) = (world.repo("lib"), topics(&app));
        let shared = if is_workdir {
            json!({ "workdir": app.worktree() })
        } else {
            json!({ "env": { "CARGO_TARGET_DIR": world.root.join("target") } })
        };
        let other = lib.branch("topic-9", &[]);
        let repos = [entry(&app, &shared), entry(&lib, &json!({ "branches": ["topic*"] }))];
        world.set("repos", json!(repos));
        let poll = poll_into(&world, &[&one, &other]);
        world.run(&["poll"]).ok().silent();
        assert_eq!(queued(&world), ["topic-2"]);
        let run = world.spawn(&["run", "app", "main"]);
        run.await_output("waiting for it to finish");
        release(&world);
        run.finish().ok();
        poll.finish().ok();
        world.run(&["poll"]).ok();
        assert_eq!(world.gh.story(&two), "queued, running, success");
    }
}

#[test]
fn cancel_and_follow_tell_several_runs_apart() {
    let (world, app) = team(3, &json!({}));
    let [one, two, three] = topics(&app);
    let poll = poll_into(&world, &[&one, &two, &three]);
    world.run(&["cancel"]).code(2).stderr("3 checks are running").stderr("(topic-2)");
    let [any, first] =
        [&["log", "app", "-f"][..], &["log", "app", "topic-1", "-f"]].map(|it| world.spawn(it));
    any.await_output("name a ref to follow another");
    first.await_output("I am topic-1");

    world.run(&["cancel", "app", "topic-2"]).ok().stdout("topic-2  error: cancelled");
    assert_eq!(world.verdicts("app"), ["success", "error"]);
    world.run(&["cancel", "--all"]).ok().stdout("topic-1").stdout("topic-3");
    for process in [poll, any, first] {
        process.finish().ok();
    }
}

#[test]
fn a_signal_to_the_poll_stops_every_slots_check() {
    let (world, app) = team(2, &json!({}));
    let [one, two] = topics(&app);
    let poll = poll_into(&world, &[&one, &two]);
    poll.signal(SIGTERM);
    poll.finish().code(143);
    for sha in [one, two] {
        assert!(world.gh.latest(&sha).description.starts_with("interrupted"));
        assert!(!is_alive(world.await_pid(&format!("in-{sha}"))));
    }
}

#[test]
fn a_killed_worker_is_settled_at_once_and_a_killed_polls_workers_finish() {
    let (world, app) = team(2, &json!({}));
    let shas = topics::<2>(&app);
    let poll = poll_into(&world, &[&shas[0], &shas[1]]);
    kill(Pid::from_raw(places(&world, 1)[0].parse().unwrap()), SIGKILL).unwrap();
    wait_until("the error", || shas.iter().any(|sha| world.gh.latest(sha).state == "error"));
    poll.signal(SIGKILL);
    poll.finish().killed();
    release(&world);
    wait_until("the verdict", || shas.iter().any(|sha| world.gh.latest(sha).state == "success"));
    world.run(&["poll"]).ok();
    assert_eq!(world.verdicts("app"), ["success", "error", "success", "success"]);
}

#[test]
fn a_number_of_slots_that_makes_no_sense_is_refused() {
    let (world, _app) = World::with_app(json!({}));
    for slots in [0, 257] {
        world.set("slots", json!(slots));
        world.run(&["poll"]).code(2).stderr("slots").stderr("from 1 to 256");
    }
}
