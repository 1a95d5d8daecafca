//! `notify`: once for each change.

use serde_json::{Value, json};

use crate::pulls::pull;
use crate::support::{HOLD, Ran, Repo, World, is_alive, read, write};

const NOTIFY: &str = r#"test ! -e "$SIGNALS/deaf" || exit 3
    echo "$LOCAL_CI_EVENT" >> "$SIGNALS/told"; echo "$LOCAL_CI_MESSAGE" > "$SIGNALS/message"; cat > "$SIGNALS/json""#;

/// main is green, and any commit whose file `code` holds a number exits with that.
fn notifying(mut settings: Value) -> (World, Repo) {
    settings["check"] = json!(r#"[ ! -e "$SIGNALS/flaky" ] && exit "$(cat code || echo 0)""#);
    let (world, app) = World::with_app(settings);
    world.set("notify", json!(NOTIFY));
    assert_eq!(told(&world, &["poll"]), "");
    (world, app)
}

/// The events that one command brings.
fn told(world: &World, args: &[&str]) -> String {
    write(&world.signal("told"), "");
    Ran::of(world.command(args).env("LOCAL_CI_PROBLEM_AFTER", "0s"));
    world.trace("told").join(" ")
}

#[test]
fn a_named_branch_is_told_of_as_it_breaks_and_recovers_and_nothing_else_is() {
    let (world, app) = notifying(json!({ "branches": ["**"], "prs": true }));
    app.branch("topic", &[("code", "1")]);
    world.gh.open_pulls(&[pull(1, &app.branch("topic-1", &[("code", "2")]))]);
    assert_eq!(told(&world, &["poll"]), "");
    world.gh.open_pulls(&[]);

    let sha = app.land(&[("code", "3")]);
    assert_eq!(told(&world, &["poll"]), "broken");
    let message = format!("app: main is broken at {} Change code: failed (exit 3) in ", &sha[..7]);
    assert!(world.trace("message")[0].starts_with(&message));
    let details: Value = serde_json::from_str(&read(&world.signal("json"))).unwrap();
    let keys = ["event", "repo", "branch", "sha", "verdict"];
    assert_eq!(keys.map(|key| &details[key]), ["broken", "app", "main", &sha, "failure"]);

    for (code, events) in [("4", ""), ("0", "fixed"), ("00", "")] {
        app.land(&[("code", code)]);
        assert_eq!(told(&world, &["poll"]), events);
    }
    world.give_signal("flaky");
    assert_eq!(told(&world, &["run", "app", "main"]), "broken");
    std::fs::remove_file(world.signal("flaky")).unwrap();
    assert_eq!(told(&world, &["run", "app", &app.head()]), "fixed");
}

#[test]
fn a_branch_that_was_red_before_notify_was_set_is_told_of_only_once_fixed() {
    let (world, app) = World::with_app(json!({ "check": "test -e fix" }));
    world.run(&["poll"]).ok();
    std::fs::remove_dir_all(world.state().join("app/conditions")).unwrap();
    world.set("notify", json!(NOTIFY));
    for (file, events) in [("other", ""), ("fix", "fixed")] {
        app.land(&[(file, "")]);
        assert_eq!(told(&world, &["poll"]), events);
    }
}

#[test]
fn an_error_is_told_of_once_its_tries_are_used_up() {
    let (world, app) = notifying(json!({}));
    world.configure(&[app.entry(json!({ "check": "true", "wrapper": ["no-such-wrapper"] }))]);
    world.set("notify", json!(NOTIFY));
    app.land(&[]);
    assert_eq!([(); 4].map(|()| told(&world, &["poll"])), ["", "", "broken", ""]);
}

#[test]
fn a_deploy_that_fails_or_is_cut_off_is_told_of() {
    let (world, app) = notifying(json!({ "deploy": "test ! -e bad" }));
    app.land(&[("bad", "")]);
    assert_eq!(told(&world, &["poll"]), "deploy_failed");
    assert!(world.trace("message")[0].starts_with("app: the deploy of main failed at "));
    Ran::of(world.command(&["run", "app", "--deploy"]).env("LOCAL_CI_CRASH_AT", "ran")).killed();
    assert_eq!([(); 2].map(|()| told(&world, &["poll"])), ["deploy_failed", ""]);
}

#[test]
fn a_problem_is_told_of_once_it_has_lasted_and_again_if_it_comes_back() {
    let (world, app) = notifying(json!({}));
    let away = app.origin.with_extension("away");
    for _ in 0..2 {
        std::fs::rename(&app.origin, &away).unwrap();
        write(&world.signal("told"), "");
        for _ in 0..2 {
            world.run(&["poll"]).code(1);
        }
        assert!(world.trace("told").is_empty(), "it has not lasted 30 minutes");
        assert_eq!([(); 2].map(|()| told(&world, &["poll"])), ["problem", ""]);
        assert!(
            world.trace("message").len() == 1
                && world.trace("message")[0].contains("could not list origin")
        );
        std::fs::rename(&away, &app.origin).unwrap();
        assert_eq!(told(&world, &["poll"]), "");
    }

    world.gh.fail("signed-out");
    app.land(&[]);
    assert_eq!([(); 4].map(|()| told(&world, &["poll"])).concat(), "problem");
    assert!(world.trace("message")[0].contains("statuses could not be sent"));
}

#[test]
fn what_the_command_did_not_take_comes_later_and_in_order_and_changes_no_verdict() {
    let (world, app) = notifying(json!({}));
    world.give_signal("deaf");
    for code in ["1", "0"] {
        app.land(&[("code", code)]);
        world.run(&["poll"]).ok().stderr("a later poll tries again");
    }
    world.run(&["status"]).stdout("problem: `notify` failed");
    std::fs::remove_file(world.signal("deaf")).unwrap();
    assert_eq!([(); 2].map(|()| told(&world, &["poll"])), ["broken fixed", ""]);
    assert_eq!(world.verdicts("app"), ["success", "failure", "success"]);
}

#[test]
fn a_command_that_hangs_is_stopped_and_a_kill_loses_no_notice_and_doubles_none() {
    let (world, app) = notifying(json!({}));
    world.set("notify", json!(HOLD));
    world.set("network_timeout", json!(3));
    app.land(&[("code", "1")]);
    world.run(&["poll"]).ok().stderr("timed out after 3s");
    assert!(!is_alive(world.await_pid("ready")));
    world.set("notify", json!(NOTIFY));
    world.set("network_timeout", json!(60));
    assert_eq!(told(&world, &["poll"]), "broken");

    for (point, code, event) in
        [("record", "0", "fixed"), ("row", "1", "broken"), ("posted", "0", "fixed")]
    {
        app.land(&[("code", code)]);
        Ran::of(world.command(&["poll"]).env("LOCAL_CI_CRASH_AT", point)).killed();
        assert_eq!([(); 2].map(|()| told(&world, &["poll"])), [event, ""]);
    }
}

#[test]
fn a_force_push_to_a_commit_that_has_its_verdict_is_a_change_too() {
    let (world, app) = notifying(json!({}));
    let (green, red) = (app.head(), app.land(&[("code", "1")]));
    for (sha, events) in [(&red, "broken"), (&green, "fixed"), (&green, ""), (&red, "broken")] {
        app.git(&["push", "-qf", "origin", &format!("{sha}:refs/heads/main")]);
        assert_eq!(told(&world, &["poll"]), events);
    }
}

#[test]
fn a_green_run_of_an_older_commit_fixes_nothing() {
    let (world, app) = notifying(json!({}));
    let green = app.head();
    app.land(&[("code", "1")]);
    let commands = [&["run", "app"][..], &["run", "app", &green], &["poll"]];
    assert_eq!(commands.map(|args| told(&world, args)), ["broken", "", ""]);
}
