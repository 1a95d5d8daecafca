//! What a run leaves for the push gate.

use nix::sys::signal::SIGINT;
use serde_json::json;

use crate::support::{HOLD, Repo, Running, World, manifest};

fn result(repo: &Repo) -> String {
    repo.marker().split(' ').nth(1).unwrap_or_default().trim_start_matches("result=").to_owned()
}

#[test]
fn the_marker_holds_head_at_the_start_the_result_and_the_time() {
    let (world, app) =
        World::with_checks(&json!([{ "run": "git commit -q --allow-empty -m Moved" }]));
    let sha = app.head();
    world.run_in(&app.clone, &["check", "--dry-run"]).ok();
    assert_eq!(app.marker(), "");
    world.run_in(&app.clone, &["check"]).ok();
    let marker = app.marker();
    let time = marker.strip_prefix(&format!("sha={sha} result=PASS ts=")).unwrap();
    assert!(time.strip_suffix('\n').unwrap().parse::<u64>().unwrap() > 1_700_000_000);

    for (checks, flag, expected) in [
        (json!([{ "run": "false" }]), "--no-fix", "WARN"),
        (json!([{ "run": "false" }]), "--strict", "FAIL"),
        (json!([]), "--strict", "NONE"),
        (json!([{ "run": "true", "kind": "setup" }]), "--strict", "NONE"),
        (json!([{ "label": "no run" }]), "--no-fix", "FAIL"),
    ] {
        app.write(&[(".local-ci.json", &manifest(&checks))]);
        world.run_in(&app.clone, &["check", flag]);
        assert_eq!(result(&app), expected, "{checks}");
    }
}

#[test]
fn each_repo_scanned_gets_the_result_of_its_own_steps() {
    let (world, app) = World::with_checks(&json!([{ "run": "true" }]));
    let (lib, bare) = (world.repo("lib"), world.repo("bare"));
    lib.write(&[(".local-ci.json", &manifest(&json!([{ "run": "false" }])))]);
    world.run(&["check", "--strict", "src/app", "src/lib", "src/bare"]).code(1);
    assert_eq!([&app, &lib, &bare].map(result), ["PASS", "FAIL", "NONE"]);
}

#[test]
fn a_narrowed_run_can_only_worsen_it() {
    let (world, app) = World::with_checks(
        &json!([{ "label": "good", "run": "true" }, { "label": "bad", "run": "test ! -e broken" }]),
    );
    let after = |args: &[&str]| {
        world.run_in(&app.clone, &[&["check"], args].concat());
        result(&app)
    };
    assert_eq!(after(&["--only", "good"]), "");
    assert_eq!(after(&[]), "PASS");
    app.write(&[("broken", "")]);
    assert_eq!(after(&["--only", "bad"]), "WARN");
    assert_eq!(after(&["--only", "bad", "--strict"]), "FAIL");
    assert_eq!(after(&["--only", "bad"]), "FAIL");
    assert_eq!(after(&["--only", "good"]), "FAIL");
}

#[test]
fn an_interrupted_run_leaves_no_fresh_pass() {
    let (world, app) = World::with_checks(&json!([{ "run": "true" }, { "run": HOLD }]));
    let check = Running::start(world.command(&["check"]).current_dir(&app.clone));
    world.await_signal("ready");
    check.signal(SIGINT);
    check.finish().code(130).stdout("stopped before every check had run");
    assert_eq!(app.marker(), "");
}

#[test]
fn neither_an_empty_subfolder_nor_another_commit_clears_a_fail() {
    let (world, app) = World::with_checks(&json!([{ "run": "test ! -e broken" }]));
    app.commit(&[("broken", ""), ("docs/page", "")]);
    world.run_in(&app.clone, &["run"]).code(1);
    world.run_in(&app.clone.join("docs"), &["check"]).ok().stdout("nothing to run");
    world.run_in(&app.clone, &["run", "--commit", "HEAD~"]).ok();
    assert_eq!(result(&app), "FAIL");
}
