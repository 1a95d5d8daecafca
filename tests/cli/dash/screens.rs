//! Finding one's way from the repos to a step and its artifacts.

use std::fs;

use serde_json::{Value, json};

use super::{Dash, ENTER, ESC, checked};
use crate::support::{HOLD, World, read, write};

fn checks(steps: &[(&str, &str)]) -> String {
    let entry = |(label, run): &(&str, &str)| json!({ "label": label, "run": run });
    json!({ "checks": steps.iter().map(entry).collect::<Vec<_>>() }).to_string()
}

#[test]
fn a_failed_run_opens_at_the_end_of_its_failed_step() {
    let (world, app) = World::with_app(json!({}));
    let steps = [("lint", "echo tidy"), ("unit", "seq 500; echo broke; exit 3"), ("docs", "true")];
    let sha = app.land(&[(".local-ci.json", &checks(&steps))]);
    world.run(&["poll"]).ok();

    let mut dash = Dash::open(&world);
    dash.shows("> ✗ failure  app").shows(&sha[..7]).shows("last poll");
    dash.keys("→").shows("local-ci › app").shows("1 of 3 failed");
    dash.keys("l").shows("> FAIL").shows("failed (exit 3)").shows("499\n500\nbroke\n");
    dash.keys("k").shows("tidy").lacks("broke");
    dash.keys("↓\ng").shows("› log").shows("\n1\n2\n").lacks("broke");
    dash.keys("hhhh").shows("1 repo").keys("q");
    assert!(dash.app.has_quit());
}

#[test]
fn a_running_check_is_followed_from_step_to_step_and_can_be_cancelled() {
    let (world, app) = World::with_app(json!({}));
    let first = format!("echo first words; {HOLD}");
    let second = r#"echo second words; while [ -d "$SIGNALS" ]; do sleep 0.02; done"#;
    app.land(&[(".local-ci.json", &checks(&[("one", &first), ("two", second)]))]);
    let mut dash = Dash::open(&world);
    dash.shows("no runs");

    let run = world.spawn(&["run", "app"]);
    dash.comes_to_show("● running").keys("\n\n").comes_to_show("first words");
    dash.shows("WAIT").shows("following").keys("r").shows("still going");
    world.give_signal("go");
    dash.comes_to_show("second words").keys("c").comes_to_show("! error").shows("cancelled");

    run.finish().code(1);
    dash.keys("c").shows("that run is not running");
}

#[test]
fn an_idle_dashboard_asks_for_no_frame_until_something_happens() {
    let world = checked("true");
    let mut dash = Dash::open(&world);
    dash.keys(ENTER).shows("1 run ");
    assert!(!dash.app.tick());

    world.run(&["run", "app"]).ok();
    assert!(dash.app.tick());
}

#[test]
fn a_working_directory_run_is_starred_and_cannot_be_rerun() {
    let world = World::new();
    let app = world.repo("app");
    let sha = app.commit(&[(".local-ci.json", &checks(&[("unit", "true")]))]);
    world.run_in(&app.clone, &["run", "--no-status"]).ok();
    world.run_in(&app.clone, &["run", "--no-clone"]).ok();

    let mut dash = Dash::open(&world);
    dash.keys(ENTER).shows(&format!("{}*", &sha[..7]));
    dash.keys("r").shows("that run was of a working directory");
    dash.keys("jr").shows("app is not in the config");
}

#[test]
fn a_reused_step_names_the_commit_that_it_ran_on() {
    let (world, app) = World::with_app(json!({ "check": "true", "reuse": true }));
    let first = app.head();
    world.run(&["poll"]).ok();
    app.land(&[]);
    world.run(&["poll"]).ok();

    let reused = format!("check  reused from {}", &first[..7]);
    Dash::open(&world).keys("\n\n").shows(&reused);
}

#[test]
fn a_folderless_verdicts_follow_the_runs_and_open_their_logs() {
    let (world, _app) = World::with_app(json!({ "check": "true" }));
    let (sha, folder) = ("ab".repeat(20), world.state().join("app"));
    let log = folder.join(format!("{sha}.log"));
    write(&log, "an old failure\n");
    let row = format!("2026-01-02T10:25:17Z\t{sha}\tfailure\t41\tmain\t{}\n", log.display());
    write(&folder.join("results.tsv"), &row);
    world.run(&["poll"]).ok();

    let mut dash = Dash::open(&world);
    dash.keys(ENTER).shows("2 runs").keys("G").shows("> ✗ failure  abababa");
    dash.keys(ENTER).shows("an old failure");
    fs::remove_file(log).unwrap();
    dash.keys("h\n").shows("this log has been pruned");
}

#[test]
fn a_long_history_with_lost_and_damaged_records_can_be_browsed() {
    let world = checked("echo the first run");
    let mut record: Value =
        serde_json::from_str(&read(&world.run_folder("app", 1).join("run.json"))).unwrap();
    (record["id"], record["title"]) = (json!(10_000), json!("The newest"));
    write(&world.run_folder("app", 10_000).join("run.json"), &record.to_string());
    write(&world.run_folder("app", 9_999).join("run.json"), "{");
    write(&world.state().join("app/last-run"), "10000\n");

    let mut dash = Dash::open(&world);
    dash.keys(ENTER).shows("10000 runs").shows("The newest").shows("run 9998 has no record");
    dash.keys("j\n").shows("9999/run.json");
    dash.keys("G\n").shows("the first run");
}

#[test]
fn artifacts_come_marked_first_and_text_is_viewed_in_place() {
    let manifest =
        json!({ "version": 1, "artifacts": [{ "name": "report", "path": "z", "action": "view" }] });
    let world = checked(&format!(
        r#"cd "$LOCALCI_TASK_OUTPUT_DIR"; seq 100 >z; echo a >a.txt; ln -s /etc/passwd link
           echo '{manifest}' >"$LOCALCI_TASK_ARTIFACTS_FILE""#
    ));

    let mut dash = Dash::open(&world);
    dash.keys("\n\na").shows("> view  report").shows("a.txt").lacks("link");
    dash.keys("o").shows("› report").shows("\n1\n2\n").keys(ESC);

    let report = world.run_folder("app", 1).join("steps/1/z");
    fs::remove_file(&report).unwrap();
    std::os::unix::fs::symlink(world.config_file(), report).unwrap();
    dash.keys("o").shows("`report` is no longer there");
}

#[test]
fn what_is_wrong_with_a_repo_is_shown_with_it() {
    let (world, app) = World::with_app(json!({ "check": "true" }));
    fs::remove_dir_all(&app.origin).unwrap();
    world.run(&["poll"]).code(1);

    Dash::open(&world).shows("app  1 problem").shows("problem: ");
}

#[test]
fn with_no_repos_it_says_how_to_start_and_every_key_is_harmless() {
    let world = World::new();
    Dash::open(&world).keys("jkGg\n/nNaorc").shows("Start with `local-ci add`");
}

#[test]
fn every_screen_survives_every_size() {
    let world = checked("seq 50; printf '漢字\\tx'");
    let mut dash = Dash::open(&world);
    for key in ["", "?", "x\n", "\n", "\n", "/4", "\n", "a"] {
        for (width, height) in [(0, 0), (1, 1), (2, 30), (30, 2), (7, 4), (300, 90), (80, 24)] {
            dash.resize(width, height);
        }
        dash.keys(key);
    }
    dash.shows("› artifacts").keys("?").shows("search the log").keys(ESC).shows("combined.log");
}

#[test]
fn several_runs_and_the_queue_are_shown_and_cancel_asks_which() {
    let check = format!(r#"echo >> "$SIGNALS/started"; {}"#, crate::support::HOLD);
    let (world, app) = World::with_app(json!({ "check": check, "branches": ["**"] }));
    world.set("slots", json!(2));
    let shas = ["a", "b", "c"].map(|name| app.branch(name, &[(name, "")]));
    let _poll = world.spawn(&["poll"]);
    crate::support::wait_until("both slots", || world.trace("started").len() == 2);
    let mut dash = Dash::open(&world);
    dash.shows("2 running")
        .shows("2 queued")
        .shows(&format!("queued 2: app {} (c)", &shas[2][..7]));
    dash.keys("c").shows("choose one").keys("c").comes_to_show("cancelled");
    assert_eq!(world.verdicts("app"), ["error"]);
}

#[test]
fn what_is_live_is_shown_and_no_key_deploys() {
    let (world, app) = World::with_app(json!({ "check": "true", "deploy": "test ! -e bad" }));
    let live = app.head();
    world.run(&["poll"]).ok();
    app.land(&[("bad", "")]);
    world.run(&["poll"]).ok();
    let mut dash = Dash::open(&world);
    dash.shows("deploy failed").shows(&format!("live on main: {}", &live[..7]));
    dash.keys(ENTER).shows("deploy of main").keys("r").shows("main --deploy");
}
