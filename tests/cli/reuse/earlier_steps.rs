//! A step is reused only if the earlier steps would leave it the same files.

use std::fs;

use serde_json::json;

use super::{ran, traced};
use crate::support::{World, manifest};

#[test]
fn what_a_running_step_may_depend_on_runs_again() {
    let (world, app) = World::with_checks(&json!([
        traced("setup", "true", json!({ "kind": "setup", "inputs": ["lock"] })),
        traced("gen", "true", json!({ "inputs": ["schema"] })),
        traced("lint", "true", json!({ "kind": "lint", "inputs": ["docs"] })),
        traced("test", "true", json!({ "inputs": ["src"], "needs": ["gen"] })),
    ]));
    app.land(&[("lock", ""), ("schema", ""), ("docs", ""), ("src", "")]);
    assert_eq!(ran(&world, &app, &["check"]), "setup gen lint test");
    for (file, expected) in [
        ("README", ""),
        ("src", "setup gen test"),
        ("docs", "setup lint"),
        ("schema", "setup gen test"),
    ] {
        app.write(&[(file, "changed")]);
        assert_eq!(ran(&world, &app, &["check"]), expected, "{file}");
    }
}

#[test]
fn a_step_whose_inputs_an_earlier_step_rewrites_runs_after_all_with_what_it_needs() {
    let (world, app) = World::with_checks(&json!([
        traced("tools", "true", json!({ "inputs": ["lock"] })),
        traced("gen", "cmp -s schema src || cp schema src", json!({ "inputs": ["schema"] })),
        traced("test", "grep -q good src", json!({ "inputs": ["src"], "needs": ["tools"] })),
    ]));
    app.land(&[("lock", ""), ("schema", "good"), ("src", "good")]);
    world.run_in(&app.clone, &["check", "--strict"]).ok();
    app.write(&[("schema", "bad")]);
    assert_eq!(ran(&world, &app, &["check", "--strict"]), "gen tools test");
    assert!(app.marker().contains("FAIL"));
}

#[test]
fn a_needed_step_with_no_inputs_stands_for_the_whole_tree_unless_it_is_a_setup() {
    for (kind, expected) in [("build", "first test"), ("setup", "first")] {
        let (world, app) = World::with_checks(&json!([
            traced("first", "true", json!({ "kind": kind })),
            traced("test", "true", json!({ "inputs": ["README"], "needs": ["first"] })),
        ]));
        assert_eq!(
            [ran(&world, &app, &["check"]), ran(&world, &app, &["check"])],
            ["first test", "first"]
        );
        app.write(&[("source", "new")]);
        assert_eq!(ran(&world, &app, &["check"]), expected);
    }
}

#[test]
fn a_test_runs_again_when_an_earlier_build_changes() {
    let checks = |flag: &str| {
        let build = traced(
            "build",
            &format!("sh build.sh {flag}"),
            json!({ "kind": "build", "inputs": ["build.sh"] }),
        );
        manifest(&json!([
            build,
            traced("test", "grep good out", json!({ "kind": "test", "inputs": ["test"] }))
        ]))
    };
    let (world, app) = World::with_checks(&json!([]));
    app.write(&[(".gitignore", "out"), ("test", ""), ("build.sh", "echo ${1:-good} > out")]);
    let after = |files: &[(&str, &str)]| {
        app.land(files);
        format!("{}: {}", ran(&world, &app, &["run"]), world.verdicts("app").pop().unwrap())
    };
    assert_eq!(after(&[(".local-ci.json", &checks(""))]), "build test: success");
    assert_eq!(after(&[("other", "")]), ": success");
    assert_eq!(after(&[(".local-ci.json", &checks("bad"))]), "build test: failure");
    assert_eq!(
        after(&[(".local-ci.json", &checks("")), ("build.sh", "echo bad > out")]),
        "build test: failure"
    );
}

#[test]
fn a_build_with_no_inputs_has_the_whole_tree_as_its_script() {
    let (world, app) = World::with_checks(&json!([
        traced("build", "sh build.sh", json!({ "kind": "build" })),
        traced("test", "grep good out", json!({ "kind": "test", "inputs": ["README"] })),
    ]));
    for (script, expected) in [
        ("echo good > out", "build test"),
        ("echo good > out", "build"),
        ("echo > out", "build test"),
    ] {
        app.land(&[("build.sh", script)]);
        assert_eq!(ran(&world, &app, &["run"]), expected);
    }
    assert_eq!(world.verdicts("app"), ["success", "success", "failure"]);
}

#[test]
fn late_in_a_long_plan_a_new_input_is_still_seen() {
    let mut checks = vec![json!({ "kind": "lint", "run": "true" }); 9];
    let make = r#"[ ! -e "$SIGNALS/make" ] || touch src/empty/new"#;
    checks.extend([
        traced("make", make, json!({ "kind": "lint" })),
        traced("last", "true", json!({ "inputs": ["src"] })),
    ]);
    let (world, app) = World::with_checks(&json!(checks));
    app.land(&[("src/old", "")]);
    fs::create_dir(app.clone.join("src/empty")).unwrap();
    let check = || ran(&world, &app, &["check", "--jobs", "1"]);
    assert_eq!([check(), check()], ["make last", "make"]);
    world.give_signal("make");
    assert_eq!(check(), "make last");
}

#[test]
fn a_step_with_inputs_and_no_kind_that_leaves_files_counts_as_a_build() {
    for out in ["out", "dist/out"] {
        let (world, app) = World::with_checks(&json!([
            { "kind": "setup", "run": "mkdir dist; touch dist/old" },
            traced("build", "sh build.sh", json!({ "inputs": ["build.sh"] })),
            traced("test", &format!("grep good {out}"), json!({ "inputs": ["test"] })),
        ]));
        let good = format!("echo good > {out}");
        app.land(&[(".gitignore", "out\ndist\n"), ("build.sh", &good), ("test", "")]);
        world.run_in(&app.clone, &["run"]).ok().stderr("build left files").stderr("`kind`");
        for change in [("test", "changed"), ("build.sh", "true")] {
            app.land(&[change]);
            assert_eq!(ran(&world, &app, &["run"]), "build test");
        }
        assert_eq!(world.verdicts("app"), ["success", "success", "failure"]);
    }
}

#[test]
fn the_script_that_a_setup_names_is_part_of_the_key() {
    let (world, app) = World::with_checks(&json!([
        traced("setup", "sh ./ci/setup.sh; cd ci; sh 'more é.sh'", json!({ "kind": "setup" })),
        traced("test", "grep good out", json!({ "kind": "test", "inputs": ["README"] })),
    ]));
    app.write(&[("ci/more é.sh", "")]);
    for (change, expected) in [
        (("ci/setup.sh", "echo good > out"), "setup test"),
        (("ci/other", ""), "setup"),
        (("ci/setup.sh", "echo very good > out"), "setup test"),
        (("ci/more é.sh", "echo > ../out"), "setup test"),
    ] {
        app.land(&[change]);
        assert_eq!(ran(&world, &app, &["run"]), expected);
    }
    assert_eq!(world.verdicts("app"), ["success", "success", "success", "failure"]);
}
