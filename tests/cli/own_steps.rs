//! A repo with no `check` gets its verdict from the commit's own steps.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::support::{HOLD, Repo, World};

fn watched(checks: &Value, settings: Value) -> (World, Repo) {
    let (world, app) = World::with_checks(checks);
    world.configure(&[app.entry(settings)]);
    (world, app)
}

/// What GitHub shows for each context.
fn shown(world: &World) -> BTreeMap<String, String> {
    world.gh.statuses().into_iter().map(|status| (status.context, status.state)).collect()
}

#[test]
fn a_red_status_names_the_steps_and_the_log_has_each_under_a_heading() {
    let (world, app) = watched(
        &json!([
            { "label": "fmt", "kind": "fix", "run": "touch fixed" },
            { "label": "lint", "run": "printf untidy; test -f fixed" },
            { "label": "build", "run": "echo built" },
            { "label": "test", "run": "exit 3" },
        ]),
        json!({}),
    );
    let sha = app.head();
    world.run(&["poll"]).ok();
    assert_eq!(
        world.gh.latest(&sha).description,
        format!("2 of 3 failed: custom[.]: lint, custom[.]: test; log app/{sha}.log")
    );
    let log = regex::Regex::new(r" \([\d.]+s\)")
        .unwrap()
        .replace_all(&world.log("app", &sha), "")
        .into_owned();
    let expected = "==> custom[.]: lint: failed (exit 1)\nuntidy\n==> custom[.]: build: passed\nbuilt\n==> custom[.]: test: failed (exit 3)\n";
    assert!(log.ends_with(expected), "{log}");
    assert_eq!(world.run(&["log", "app", "--step", "build"]).ok().stdout, "built\n");
    world.run(&["log", "app"]).ok().stdout("==> custom[.]: build: passed").stdout("untidy\n");
    world.run(&["log", "app", "--step", "nope"]).code(2).stderr("custom[.]: lint");
}

#[test]
fn green_counts_what_ran_and_nothing_to_run_is_never_green() {
    let (world, app) = watched(&json!([]), json!({}));
    let description_of = |files: &[(&str, &str)]| {
        let sha = app.land(files);
        world.run(&["poll"]).ok();
        world.run(&["poll"]).ok().silent();
        let status = world.gh.latest(&sha);
        format!("{}: {}", status.state, status.description.split([';']).next().unwrap())
    };
    assert_eq!(description_of(&[]), "error: nothing to run");
    assert_eq!(
        description_of(&[(".local-ci.json", r#"{"checks": [{"run": "true", "kind": "setup"}]}"#)]),
        "error: nothing to run"
    );
    assert!(description_of(&[(".local-ci.json", "{")]).starts_with("failure: 1 of 1 failed"));
    let two = r#"{"checks": [{"run": "true"}, {"run": ":"}]}"#;
    assert!(
        description_of(&[(".local-ci.json", two), ("script.sh", "")])
            .starts_with("success: 2 passed, 1 skipped in ")
    );
}

#[test]
fn the_timeout_covers_the_whole_check() {
    let checks =
        json!([{ "label": "slow", "run": "sleep 600" }, { "label": "later", "run": "true" }]);
    let (world, app) = watched(&checks, json!({ "timeout": 1 }));
    world.run(&["run", "app"]).code(1).stdout("SKIP  custom[.]: later (timed out after 1s)");
    assert!(
        world
            .gh
            .latest(&app.head())
            .description
            .starts_with("timed out after 1s: custom[.]: slow; log")
    );
}

#[test]
fn any_labels_give_statuses_that_github_takes_and_that_name_no_local_path() {
    let long = "é".repeat(300);
    let checks: Vec<Value> =
        ["🎉 one", "🎈 one", "tab\there\nand @{owner}", &format!("{long}a"), &format!("{long}b")]
            .iter()
            .map(|label| json!({ "label": label, "run": "pwd; false" }))
            .collect();
    let (world, app) = watched(&json!(checks), json!({ "step_statuses": true }));
    world.run(&["poll"]).ok().omits("could not post");
    assert_eq!(shown(&world).into_values().collect::<Vec<_>>(), ["failure"; 6]);
    for status in world.gh.statuses().iter().filter(|status| status.state == "failure") {
        assert!(
            status.description.len() <= 140
                && status.description.ends_with(&format!("; log app/{}.log", app.head()))
        );
    }
    assert!(!world.gh.calls().concat().contains(world.root.to_str().unwrap()));
}

#[test]
fn no_step_status_stays_pending_after_a_kill() {
    let checks = json!([{ "label": "a", "run": "true" }, { "label": "b", "run": HOLD }, { "label": "c", "run": "true" }]);
    let (world, _app) = watched(&checks, json!({ "step_statuses": true, "context": "ci" }));
    let poll = world.spawn(&["poll"]);
    world.await_signal("ready");
    assert_eq!(shown(&world).into_values().collect::<Vec<_>>(), ["pending"; 4]);
    drop(poll);

    world.run(&["post"]).ok();
    let shown: Vec<String> =
        shown(&world).iter().map(|(context, state)| format!("{context} {state}")).collect();
    assert_eq!(
        shown,
        ["ci error", "ci/custom[.]: a success", "ci/custom[.]: b error", "ci/custom[.]: c error"]
    );
}

#[test]
fn commit_runs_take_one_step_at_a_time_unless_jobs_is_set() {
    let run = r#"echo >> "$SIGNALS/met"; for _ in $(seq "$PATIENCE"); do [ "$(wc -l < "$SIGNALS/met")" -lt 2 ] || exit 0; sleep 0.02; done; false"#;
    let checks = json!([{ "label": "a", "kind": "lint", "run": run }, { "label": "b", "kind": "lint", "run": run }]);
    let (world, app) = watched(&checks, json!({ "env": { "PATIENCE": "10" } }));
    world.run(&["run", "app"]).code(1).stdout("1 of 2 failed");
    std::fs::remove_file(world.signal("met")).unwrap();
    world.configure(&[app.entry(json!({ "jobs": 2, "env": { "PATIENCE": "9999" } }))]);
    world.run(&["run", "app"]).ok();
}

#[test]
fn a_near_miss_of_a_key_is_a_broken_set_up_for_a_verdict_and_a_note_for_check() {
    for (manifest, is_broken) in [
        (json!({ "check": [{ "run": "false" }] }), true),
        (json!({ "Checks": [{ "run": "false" }] }), true),
        (json!({ "checks": [{ "run": "true", "need": ["other"] }] }), true),
        (json!({ "comment": "", "checks": [{ "run": "true", "description": "" }] }), false),
    ] {
        let (world, app) = watched(&json!([]), json!({}));
        let sha = app.land(&[(".local-ci.json", &manifest.to_string()), ("Makefile", "test:")]);
        let ran = world.run(&["run", "app"]).stdout("unknown key");
        assert_eq!(ran.stdout.contains("did you mean"), is_broken, "{manifest}");
        assert_eq!(world.gh.latest(&sha).state, if is_broken { "failure" } else { "success" });
        world.run_in(&app.clone, &["check"]).ok().stdout("WARN");
    }
}
