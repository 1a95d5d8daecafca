//! `local-ci check`: how steps are run, graded and shown.

use serde_json::{Value, json};

use crate::support::{HOLD, Ran, Running, World, is_alive, manifest, write};

/// A check that ends only once `count` checks have begun, and so proves that they overlap.
fn meeting(label: &str, kind: Option<&str>, count: usize) -> Value {
    let run = format!(
        r#"echo {label} starts; echo >> "$SIGNALS/met"
        until [ "$(wc -l < "$SIGNALS/met")" -ge {count} ]; do sleep 0.02; done; echo {label} ends"#
    );
    json!({ "label": label, "kind": kind, "run": run })
}

/// A check that fails if another of its sort is running.
fn solitary(label: &str, kind: Option<&str>) -> Value {
    let run = format!(
        r#"mkdir "$SIGNALS/busy" && echo {label} >> "$SIGNALS/order" && sleep 0.1 && rmdir "$SIGNALS/busy""#
    );
    json!({ "label": label, "kind": kind, "run": run })
}

#[test]
fn findings_warn_unless_a_strict_flag_covers_them() {
    let (world, app) = World::with_checks(&json!([
        { "label": "build", "kind": "build", "run": "exit 2" },
        { "label": "lint", "kind": "lint", "run": "echo unused import; exit 1" },
        { "label": "docs", "run": "echo fine" },
        { "label": "test", "run": "true", "needs": ["build"] },
    ]));
    insta::assert_snapshot!(world.run_in(&app.clone, &["check"]).transcript(), @r"
    exit status: 0
    -- stdout
    SUMMARY
    WARN  custom[.]: build  [N]s (exit 2)
    WARN  custom[.]: lint  [N]s (exit 1)
    PASS  custom[.]: docs  [N]s
    SKIP  custom[.]: test (build did not succeed)

    Result: no FAILs, but findings are WARN — read the SUMMARY above.
    -- stderr
    ==> custom[.]: lint: failed (exit 1) ([N]s)
    unused import
    ");
    for (flag, grades) in [
        ("--strict", ["FAIL", "FAIL"]),
        ("--strict-build", ["FAIL", "WARN"]),
        ("--strict-lint", ["WARN", "FAIL"]),
    ] {
        let result = world.run_in(&app.clone, &["check", flag, "--json"]).code(1).json();
        assert_eq!([&result["steps"][0]["grade"], &result["steps"][1]["grade"]], grades);
        assert_eq!(result["result"], "FAIL");
    }
    assert!(world.gh.calls().is_empty() && world.rows("app").is_empty());
}

#[test]
fn lints_run_beside_each_other_and_one_test_and_their_output_does_not_interleave() {
    let checks = [
        meeting("a", Some("lint"), 3),
        meeting("b", Some("test"), 3),
        meeting("c", Some("lint"), 3),
    ];
    let (world, app) = World::with_checks(&json!(checks));
    let ran =
        world.run_in(&app.clone, &["check", "--verbose"]).ok().stdout("Result: all checks passed.");
    ran.stderr("a starts\na ends\n").stderr("b starts\nb ends\n").stderr("c starts\nc ends\n");
}

#[test]
fn all_else_runs_alone_and_in_order_unless_jobs_says_otherwise() {
    let kinds = [
        Some("setup"),
        Some("lint"),
        None,
        Some("test"),
        Some("build"),
        Some("test"),
        Some("test"),
    ];
    let checks: Vec<Value> =
        kinds.iter().zip('a'..).map(|(kind, label)| solitary(&label.to_string(), *kind)).collect();
    let (world, app) = World::with_checks(&json!(checks));
    world.run_in(&app.clone, &["check", "--strict"]).ok();
    assert_eq!(world.trace("order").concat(), "abcdefg");

    app.write(&[(
        ".local-ci.json",
        &manifest(&json!([solitary("a", Some("lint")), solitary("b", Some("lint"))])),
    )]);
    world.run_in(&app.clone, &["check", "--strict", "--jobs", "1"]).ok();
    app.write(&[(
        ".local-ci.json",
        &manifest(&json!([
            meeting("a", None, 3),
            meeting("b", Some("test"), 3),
            meeting("c", Some("test"), 3)
        ])),
    )]);
    world.run_in(&app.clone, &["check", "--strict", "--jobs", "3"]).ok();
}

#[test]
fn where_order_is_free_the_step_that_took_longest_starts_first() {
    let test = |label: &str, pause: &str| json!({ "label": label, "kind": "test", "run": format!(r#"echo {label} >> "$SIGNALS/order"; sleep {pause}"#) });
    let (world, app) = World::with_checks(&json!([test("quick", "0"), test("slow", "0")]));
    world.run_in(&app.clone, &["check"]).ok();
    let record = world.run_folder("app", 1).join("run.json");
    let mut run: Value = serde_json::from_str(&crate::support::read(&record)).unwrap();
    run["steps"][1]["duration_ms"] = json!(600_000);
    write(&record, &run.to_string());
    world.run_in(&app.clone, &["check"]).ok();
    assert_eq!(world.trace("order"), ["quick", "slow", "slow", "quick"]);
}

#[test]
fn a_hung_check_times_out_its_children_die_and_the_rest_still_runs() {
    let hang = r#"sleep 600 & echo $! > "$SIGNALS/child"; wait"#;
    let (world, app) = World::with_checks(&json!([
        { "label": "server", "run": r#"sleep 600 & echo $! > "$SIGNALS/server""#, "timeout": 0 },
        { "label": "hang", "run": hang },
        { "label": "later", "run": r#"kill -0 "$(cat "$SIGNALS/server")""#, "timeout": "1h" },
    ]));
    let ran = world.run_in(&app.clone, &["check", "--timeout", "1s"]).ok();
    ran.stdout("(timed out after 1s)")
        .stdout("WARN  custom[.]: hang")
        .stdout("PASS  custom[.]: later");
    assert!(!is_alive(world.await_pid("child")) && !is_alive(world.await_pid("server")));
}

#[test]
fn fail_fast_stops_what_runs_and_starts_nothing_more() {
    let (world, app) = World::with_checks(&json!([
        { "label": "slow", "kind": "lint", "run": HOLD },
        { "label": "bad", "kind": "lint", "run": r#"until [ -e "$SIGNALS/ready" ]; do sleep 0.02; done; false"# },
        { "label": "later", "run": "touch ran" },
    ]));
    let ran = world.run_in(&app.clone, &["check", "--strict", "--fail-fast"]).code(1);
    ran.stdout("SKIP  custom[.]: slow")
        .stdout("SKIP  custom[.]: later (--fail-fast, after custom[.]: bad)");
    assert!(!is_alive(world.await_pid("ready")) && !app.clone.join("ran").exists());
}

#[test]
fn only_runs_the_named_steps_and_what_they_need() {
    let (world, app) = World::with_checks(&json!([
        { "label": "gen", "run": "true" }, { "label": "lint", "run": "false" }, { "label": "test", "run": "true", "needs": ["gen"] },
    ]));
    let ran = world.run_in(&app.clone, &["check", "--strict", "--only", "test"]).ok();
    ran.stdout("custom[.]: gen")
        .omits("lint")
        .stdout("the chosen checks passed")
        .omits("all checks");
    world
        .run_in(&app.clone, &["check", "--only", "tset"])
        .code(2)
        .stderr("no step is named `tset`");
}

#[test]
fn a_mistyped_folder_is_refused_and_an_empty_one_has_nothing_to_run() {
    let world = World::new();
    world.run(&["check", "fronted"]).code(2).stderr("there is no folder fronted");
    world.run(&["check", "signals"]).ok().stdout("nothing to run").omits("passed");
}

#[test]
fn on_a_terminal_each_step_has_a_live_line_and_then_its_row() {
    let (world, app) =
        World::with_checks(&json!([{ "label": "tidy \u{1b}[2J", "run": "echo quiet; sleep 0.3" }]));
    let mut check = world.command(&["check"]);
    check.current_dir(&app.clone);
    let shown = Ran::on_terminal(check).ok().omits("quiet").omits("\x1b[2J");
    assert!(shown.stdout.matches("custom[.]: tidy").count() >= 3, "{}", shown.stdout);
}

#[test]
fn check_ignores_the_machine_lock_unless_told_to_wait() {
    let (world, app) = World::with_checks(&json!([{ "run": "true" }]));
    world.configure(&[app.entry(json!({ "check": HOLD }))]);
    let poll = world.spawn(&["poll"]);
    world.await_signal("ready");
    world.run_in(&app.clone, &["check"]).ok();
    let queued = Running::start(world.command(&["check", "--wait"]).current_dir(&app.clone));
    queued.await_output("waiting");
    world.give_signal("go");
    queued.finish().ok().stdout("all checks passed");
    poll.finish().ok();
}

#[test]
fn a_step_that_starts_check_again_is_refused() {
    let (world, app) =
        World::with_checks(&json!([{ "run": format!("'{}' check", crate::support::BINARY) }]));
    world
        .run_in(&app.clone, &["check", "--strict"])
        .code(1)
        .stderr("a step has started local-ci on");
}

#[test]
fn a_config_that_does_not_load_does_not_stop_check() {
    let (world, app) = World::with_checks(&json!([{ "run": "true" }]));
    write(&world.config_file(), r#"{"repo": []}"#);
    world
        .run_in(&app.clone, &["check"])
        .ok()
        .stdout("all checks passed")
        .stderr("did you mean `repos`?");
}
