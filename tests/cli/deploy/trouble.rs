//! Deploys that fail, or are cut off.

use serde_json::json;

use super::{NOTHING, live, poll, script};
use crate::support::{Ran, is_alive, read};

#[test]
fn one_that_fails_is_red_under_its_own_status_and_waits_for_a_person() {
    let (world, app) = live(&json!({}));
    world.give_signal("fail");
    let sha = app.land(&[]);
    assert_eq!(poll(&world).len(), 1);
    let status = world.gh.of_deploys(&sha).pop().unwrap();
    assert!(status.description.ends_with(&format!("; log app/{sha}.deploy.log")), "{status:?}");
    assert_eq!(read(&world.state().join(format!("app/{sha}.deploy.log"))), format!("main {sha}\n"));
    assert_eq!([status.state, world.gh.latest(&sha).state], ["failure", "success"]);
    assert_eq!(world.verdicts("app"), ["success"; 2]);

    std::fs::remove_file(world.signal("fail")).unwrap();
    world.run(&["run", "app"]).ok();
    assert_eq!(poll(&world), NOTHING);
    world.run(&["run", "app", "main", "--deploy"]).ok();
    assert_eq!(world.gh.of_deploys(&sha).pop().unwrap().state, "success");
}

#[test]
fn one_that_times_out_is_stopped_and_not_repeated() {
    let (world, app) = live(&json!({ "deploy": { "run": script(), "timeout": 3 } }));
    world.give_signal("hold");
    let sha = app.land(&[]);
    assert_eq!(poll(&world).len(), 1);
    assert!(world.gh.of_deploys(&sha)[1].description.starts_with("timed out after 3s"));
    assert!(!is_alive(world.await_pid("ready")));
}

#[test]
fn a_kill_at_any_point_neither_repeats_it_nor_leaves_it_pending() {
    let (world, app) = live(&json!({}));
    let points = ["journal", "pending", "checkout", "ran", "record", "row", "posted"];
    for (place, point) in points.into_iter().enumerate() {
        let sha = app.land(&[]);
        world.run(&["run", "app"]).ok();
        Ran::of(world.command(&["poll"]).env("LOCAL_CI_CRASH_AT", point)).killed();
        assert_eq!(poll(&world).len(), usize::from(place >= 3), "{point}");
        let state = world.gh.of_deploys(&sha).pop().unwrap().state;
        assert_eq!(state, if place < 4 { "error" } else { "success" }, "{point}");
    }
}

#[test]
fn a_head_that_is_gone_by_its_turn_is_passed_over_and_deployed_if_it_returns() {
    let (world, app) = live(&json!({}));
    let sha = app.land(&[]);
    world.run(&["run", "app"]).ok();
    // The poll's own listing is the last to show it.
    let git = which::which("git").unwrap().display().to_string();
    let roll_back =
        format!("{git} -C '{}' update-ref refs/heads/main {sha}~", app.origin.display());
    world.tool(
        "git",
        &format!(
            r#"case $* in *ls-remote*) {git} "$@"; {roll_back}; exit;; esac; exec {git} "$@""#
        ),
    );
    assert_eq!(poll(&world), NOTHING);
    assert!(world.gh.of_deploys(&sha).is_empty());
    std::fs::remove_file(world.root.join("bin/git")).unwrap();
    app.git(&["push", "-q", "origin", "HEAD:main"]);
    assert_eq!(poll(&world), [format!("main {sha}")]);
}
