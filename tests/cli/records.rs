//! Records survive damage, age and pruning.

use std::fs;

use serde_json::json;

use crate::support::{HOLD, World, read, write};

#[test]
fn a_torn_last_line_is_no_verdict_and_harms_no_later_line() {
    let (world, app) = World::with_app(json!({ "check": "false" }));
    let torn = format!("2027-01-02T10:25:17Z\t{}\tsuccess\t4\tmain\t/some/pa", app.head());
    write(&world.state().join("app/results.tsv"), &torn);
    world.run(&["status"]).stdout("no verdicts yet");
    world.run(&["poll"]).ok();
    assert_eq!(world.verdicts("app"), ["failure"]);
    assert_eq!(read(&world.state().join("app/results.torn")), torn + "\n");
}

#[test]
fn a_folderless_history_is_valid_history() {
    let (world, app) = World::with_app(json!({ "check": "echo new" }));
    let (sha, dir) = (app.head(), world.state().join("app"));
    write(
        &dir.join("results.tsv"),
        &format!(
            "\u{feff}2027-01-02T10:25:17Z\t{sha}\tfailure\t41\tmain\t/old/app/{sha}.log\r\n\r\n"
        ),
    );
    write(&dir.join(format!("{sha}.log")), "old\n");
    world.run(&["poll"]).ok().silent();
    world
        .run(&["status"])
        .stdout(&format!("app  2027-01-02T10:25:17Z  {}  failure  41s  main\n", &sha[..7]));
    assert_eq!(world.run(&["log", "app"]).stdout, "old\n");

    world.run(&["run", "app"]).ok();
    assert_eq!(world.log("app", &sha), "new\n");
    assert_eq!(read(&dir.join(format!("{sha}.earlier.log"))), "old\n");
}

#[test]
fn taking_a_row_out_has_its_commit_checked_again() {
    let (world, _app) = World::with_app(json!({ "check": "true" }));
    world.run(&["poll"]).ok();
    world.run(&["poll"]).ok().silent();
    write(&world.state().join("app/results.tsv"), "");
    world.run(&["poll"]).ok().stdout("success");
}

#[test]
fn losing_the_run_folders_and_their_counter_loses_no_new_verdict() {
    let (world, app) = World::with_app(json!({ "check": r#"test ! -e "$SIGNALS/broken""# }));
    world.run(&["run", "app"]).ok();
    world.run(&["run", "app"]).ok();
    fs::remove_dir_all(world.state().join("app/runs")).unwrap();
    fs::remove_file(world.state().join("app/last-run")).unwrap();
    world.give_signal("broken");
    world.run(&["run", "app"]).code(1);
    assert_eq!(world.verdicts("app"), ["success", "success", "failure"]);
    assert_eq!(world.gh.latest(&app.head()).state, "failure");
}

#[test]
fn every_attempt_keeps_its_log_and_a_damaged_record_costs_that_run_alone() {
    let (world, app) =
        World::with_app(json!({ "check": r#"echo x >> "$SIGNALS/n"; cat "$SIGNALS/n""# }));
    world.run(&["run", "app"]).ok();
    assert_eq!(world.run(&["run", "app", "--json"]).ok().json()["attempt"], 2);
    let logs: Vec<String> = world.rows("app").iter().map(|row| read(row[5].as_ref())).collect();
    assert_eq!(logs, ["x\n", "x\nx\n"]);
    assert_eq!(world.log("app", &app.head()), "x\nx\n");

    write(&world.run_folder("app", 2).join("run.json"), "{ damaged");
    assert_eq!(world.run(&["status"]).ok().omits("problem").stdout.matches("success").count(), 2);
    assert_eq!(world.run(&["log", "app"]).stdout, "x\nx\n");
    world.run(&["poll"]).ok().silent();

    write(&world.run_folder("app", 2).join("run.json"), r#"{"version": 99}"#);
    world.run(&["log", "app"]).code(2).stderr("run.json is in format version 99");
    world.run(&["status"]).ok().stdout("format version 99");
}

/// Three runs of `main` after one of `dev`, each with a log of 1000 bytes.
fn four_runs() -> (World, crate::support::Repo) {
    let check = format!("head -c 1000 /dev/zero; if [ -e hold ]; then {HOLD}; fi");
    let (world, app) = World::with_app(json!({ "check": check }));
    app.branch("dev", &[("dev", "")]);
    world.run(&["run", "app", "dev"]).ok();
    for _ in 0..3 {
        app.land(&[]);
        world.run(&["run", "app"]).ok();
    }
    (world, app)
}

fn runs_with_logs(world: &World) -> Vec<u64> {
    (1..10).filter(|&id| world.run_folder("app", id).join("steps/1.log").exists()).collect()
}

#[test]
fn prune_takes_the_oldest_first_and_spares_verdicts_open_runs_and_branch_heads() {
    let (world, app) = four_runs();
    world.run(&["prune"]).ok().stdout("nothing to prune");
    world.set("keep", json!({ "size": "3.5KB" }));
    world.run(&["prune", "--dry-run"]).ok().stdout("app  run 2  ").stdout("of 1 run");
    assert_eq!(runs_with_logs(&world), [1, 2, 3, 4]);
    world.run(&["prune"]).ok();
    assert_eq!(runs_with_logs(&world), [1, 3, 4]);
    let pruned = &world.rows("app")[1][1];
    world.run(&["log", "app", pruned]).code(1).stderr("pruned");
    assert!(!world.state().join(format!("app/{pruned}.log")).is_symlink());

    app.land(&[("hold", "")]);
    let open = world.spawn(&["run", "app"]);
    world.await_signal("ready");
    world.set("keep", json!({ "age": "1ns" }));
    world.run(&["prune"]).ok();
    assert_eq!(runs_with_logs(&world), [1, 4, 5]);
    world.give_signal("go");
    open.finish().ok();
    assert_eq!(world.verdicts("app"), ["success"; 5]);
    assert!(world.run_folder("app", 2).join("run.json").exists());
}

#[test]
fn poll_prunes_at_most_once_a_day() {
    let (world, _app) = four_runs();
    world.run(&["poll"]).ok().silent();
    world.set("keep", json!({ "size": 1 }));
    world.run(&["poll"]).ok().silent();
    assert_eq!(runs_with_logs(&world), [1, 2, 3, 4]);

    let stamp = fs::File::open(world.state().join(".last-prune")).unwrap();
    stamp.set_modified(std::time::SystemTime::now() - std::time::Duration::from_hours(25)).unwrap();
    world.run(&["poll"]).ok().silent();
    assert_eq!(runs_with_logs(&world), [1, 4]);
}
