//! Work that has passed on the same files is not done again, and nothing else is skipped.

mod earlier_steps;

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::support::{Repo, World, manifest, read};

/// A check that notes each time it really runs.
fn traced(label: &str, run: &str, rest: Value) -> Value {
    let mut check = rest;
    check["label"] = label.into();
    check["run"] = format!(r#"echo {label} >> "$SIGNALS/ran"; {run}"#).into();
    check
}

/// What really ran during `local-ci ARGS`.
#[track_caller]
fn ran(world: &World, app: &Repo, args: &[&str]) -> String {
    let _ = fs::remove_file(world.signal("ran"));
    let result = world.run_in(&app.clone, args);
    assert!(matches!(result.output.status.code(), Some(0 | 1)), "{result:?}");
    world.trace("ran").join(" ")
}

fn packages() -> (World, Repo) {
    let package = |name: &str| {
        traced(name, &format!("test ! -e {name}/broken"), json!({ "inputs": [name, "*.lock"] }))
    };
    let (world, app) = World::with_checks(&json!([
        package("a"),
        package("b"),
        traced("deploy", "true", json!({}))
    ]));
    app.land(&[("a/src", "1"), ("b/src", "1"), ("deps.lock", "1")]);
    (world, app)
}

#[test]
fn a_step_with_inputs_runs_again_only_when_they_change() {
    let (world, app) = packages();
    let check = |args: &[&str]| ran(&world, &app, &[&["check"], args].concat());
    assert_eq!(check(&[]), "a b deploy");
    assert_eq!(check(&[]), "deploy");
    app.write(&[("b/src", "2"), ("elsewhere", "")]);
    assert_eq!(check(&[]), "b deploy");
    let first = app.head();
    app.commit(&[]);
    world
        .run_in(&app.clone, &["check"])
        .stdout(&format!("PASS  custom[.]: b (reused from {})", &first[..7]));
    app.write(&[("deps.lock", "2")]);
    assert_eq!(check(&["--reuse"]), "a b deploy");
    assert_eq!(check(&["--reuse"]), "");
    assert_eq!(check(&["--no-reuse"]), "a b deploy");
    app.write(&[("a/broken", "")]);
    assert_eq!([check(&[]), check(&[])], ["a deploy"; 2]);
}

#[test]
fn a_working_directory_result_never_vouches_for_a_commit_and_a_rerun_runs_all() {
    let (world, app) = packages();
    world.configure(&[app.entry(json!({}))]);
    assert_eq!(ran(&world, &app, &["check"]), "a b deploy");
    assert_eq!(ran(&world, &app, &["run", "--no-clone"]), "deploy");
    assert_eq!(ran(&world, &app, &["poll"]), "a b deploy");
    let (first, second) = (app.head(), app.land(&[("a/src", "2")]));
    assert_eq!(ran(&world, &app, &["poll"]), "a deploy");
    assert!(
        world.gh.latest(&second).description.ends_with(&format!("1 reused from {}", &first[..7]))
    );
    assert_eq!(ran(&world, &app, &["run", "app"]), "a b deploy");

    app.land(&[]);
    world.configure(&[app.entry(json!({ "env": { "MODE": "other" } }))]);
    assert_eq!(ran(&world, &app, &["poll"]), "a b deploy");
}

#[test]
fn a_commit_with_a_green_commits_tree_gets_its_tick_with_no_checkout() {
    let check = r#"echo check >> "$SIGNALS/ran"; echo original; echo report > "$LOCALCI_TASK_OUTPUT_DIR/report"; test ! -e "$SIGNALS/flaky""#;
    let (world, app) = World::with_app(json!({ "check": check }));
    assert_eq!(ran(&world, &app, &["poll"]), "check");
    app.land(&[]);
    assert_eq!(ran(&world, &app, &["poll"]), "check");

    world.configure(&[app.entry(json!({ "check": check, "reuse": true }))]);
    let green = app.land(&[("a", "")]);
    assert_eq!(ran(&world, &app, &["poll"]), "check");
    let squashed = app.land(&[]);
    assert_eq!(ran(&world, &app, &["poll"]), "");
    let reused = format!("reused from {}", &green[..7]);
    assert_eq!(world.gh.latest(&squashed).description, format!("passed, {reused}"));
    assert_eq!(app.git_in(&world.workspace("app", "named"), &["rev-parse", "HEAD"]), green);
    world.run(&["status"]).stdout(&reused);

    world.set("keep", json!({ "size": 1 }));
    world.run(&["prune"]).ok();
    assert_eq!(world.log("app", &squashed), "original\n");
    world.run(&["log", "app"]).stdout("original").stdout(&reused);
    assert_eq!(
        read(world.run(&["artifacts", "--open", "report"]).stdout.trim_end().as_ref()),
        "report\n"
    );

    // A failure on the same tree takes the pass back.
    app.land(&[]);
    ran(&world, &app, &["poll"]);
    world.give_signal("flaky");
    assert_eq!(ran(&world, &app, &["run", "app"]), "check");
    app.land(&[]);
    assert_eq!(ran(&world, &app, &["poll"]), "check");
}

#[test]
fn a_pass_whose_inputs_changed_while_it_ran_is_not_reused() {
    let there_and_back = "cp src saved; echo other > src; cat saved > src; rm saved";
    let (world, app) =
        World::with_checks(&json!([traced("a", there_and_back, json!({ "inputs": ["src"] }))]));
    app.land(&[("src", "1")]);
    assert_eq!([ran(&world, &app, &["check"]), ran(&world, &app, &["check"])], ["a"; 2]);

    world.configure(&[app.entry(
        json!({ "check": r#"echo check >> "$SIGNALS/ran"; echo x >> src"#, "reuse": true }),
    )]);
    for _ in 0..2 {
        app.land(&[]);
        assert_eq!(ran(&world, &app, &["poll"]), "check");
    }
}

#[test]
fn inputs_that_git_cannot_vouch_for_are_never_reused() {
    let (world, app) = World::with_checks(&json!([traced(
        "a",
        "true",
        json!({ "inputs": ["README", "scr/**"] })
    )]));
    let twice = || [ran(&world, &app, &["check"]), ran(&world, &app, &["check"])];
    world.run_in(&app.clone, &["check"]).stderr("`scr/**` in its inputs matches no file");
    assert_eq!(twice(), ["a", "a"]);

    app.write(&[("scr/file", "")]);
    assert_eq!(twice(), ["a", ""]);
    app.git(&["update-index", "--assume-unchanged", "README"]);
    assert_eq!(twice(), ["a", "a"]);
    app.git(&["update-index", "--no-assume-unchanged", "README"]);

    app.git(&["submodule", "add", "-q", world.repo("lib").origin.to_str().unwrap(), "scr/lib"]);
    assert_eq!(twice(), ["a", ""]);
    app.write(&[("scr/lib/README", "edited")]);
    assert_eq!(twice(), ["a", "a"]);
}

#[test]
fn after_any_edits_a_run_with_reuse_gives_the_verdict_of_a_run_without() {
    // Each verdict hangs on names, modes and content; `sum` also on the build's ignored output.
    let hash = |dir: &str| {
        format!(
            "{{ find {dir} -type f | sort; find {dir} -type f -perm -100 | sort; find {dir} -type f | sort | xargs cat; }} | cksum | cut -d' ' -f1"
        )
    };
    let checks = manifest(&json!([
        { "label": "build", "kind": "build", "inputs": ["a"], "run": format!("{} > out", hash("a")) },
        { "label": "sum", "kind": "test", "inputs": ["b/**"], "needs": ["build"], "run": format!("(( ($(cat out) + $({})) % 3 ))", hash("b")) },
        { "label": "c", "kind": "lint", "inputs": ["c/*"], "run": format!("(( $({}) % 3 ))", hash("c")) },
    ]));
    let (world, mut random) = (World::new(), fastrand::Rng::with_seed(2027));
    let app = world.repo("app");
    app.land(&[
        (".local-ci.json", &checks),
        (".gitignore", "out\n"),
        ("a/keep", ""),
        ("b/keep", ""),
        ("c/keep", ""),
    ]);
    world.configure(&[app.entry(json!({ "reuse": true }))]);

    let mut reused = 0;
    for round in 0..40 {
        let mut path = || {
            app.clone.join(format!(
                "{}/{}",
                random.choice(["a", "b", "c"]).unwrap(),
                random.u8(..2)
            ))
        };
        let (file, other) = (path(), path());
        let _ = match random.u8(..6) {
            0 => fs::remove_file(file),
            1 => fs::rename(file, other),
            2 => fs::set_permissions(
                file,
                fs::Permissions::from_mode(random.choice([0o644, 0o755]).unwrap()),
            ),
            3 => Ok(()),
            _ => fs::write(file, random.u8(..2).to_string()),
        };
        let command = if random.bool() { "check" } else { "run" };
        if command == "run" {
            app.commit(&[]);
        }
        let grades = |result: &Value| {
            result["steps"]
                .as_array()
                .unwrap()
                .iter()
                .map(|step| step["grade"].clone())
                .collect::<Vec<_>>()
        };
        let with = world.run_in(&app.clone, &[command, "--json"]);
        // Another state folder, so that this run teaches the cache nothing.
        let mut without = world.command(&[command, "--json", "--no-reuse"]);
        let copy = world.root.join("copy");
        let _ = fs::remove_dir_all(&copy);
        crate::support::Ran::of(world.program("cp").arg("-Rp").args([&app.clone, &copy])).ok();
        let without = crate::support::Ran::of(
            without.current_dir(copy).env("XDG_STATE_HOME", world.root.join("other")),
        );
        assert_eq!(grades(&with.json()), grades(&without.json()), "round {round}");
        reused += with.stdout.matches("\"reused\"").count();
    }
    assert!(reused > 20, "only {reused} steps were reused");
}

#[test]
fn a_links_target_and_line_endings_are_part_of_the_inputs() {
    let (world, app) =
        World::with_checks(&json!([traced("a", "true", json!({ "inputs": ["pkg"] }))]));
    app.write(&[
        ("pkg/script", "one\n"),
        ("shared/lib/code", "1"),
        (".gitattributes", "* text=auto\n"),
    ]);
    std::os::unix::fs::symlink("../shared/lib", app.clone.join("pkg/lib")).unwrap();
    app.land(&[]);
    for edit in [("README", "first run"), ("shared/lib/code", "2"), ("pkg/script", "one\r\n")] {
        app.write(&[edit]);
        assert_eq!(
            [ran(&world, &app, &["check"]), ran(&world, &app, &["check"])],
            ["a", ""],
            "{edit:?}"
        );
    }
}

#[test]
fn a_step_that_passed_for_a_topic_is_reused_for_main() {
    let (world, app) = packages();
    world.configure(&[app.entry(json!({ "branches": ["**"] }))]);
    assert_eq!(ran(&world, &app, &["poll"]), "a b deploy");
    app.branch("topic", &[("a/src", "2")]);
    assert_eq!(ran(&world, &app, &["poll"]), "a deploy");
    app.land(&[("c", ""), ("a/src", "2")]);
    assert_eq!(ran(&world, &app, &["poll"]), "deploy");
}

#[test]
fn a_pass_that_had_a_topics_cache_is_not_reused_for_main() {
    for (reuse, inputs) in [(true, json!(null)), (false, json!(["README"]))] {
        let world = World::new();
        let app = world.repo("app");
        world.configure(&[app.entry(json!({ "branches": ["**"], "reuse": reuse }))]);
        let checks = |check: Value| json!({ "cache": ["dist"], "checks": [check] }).to_string();
        let (make, read) = (
            checks(json!({ "run": "touch dist" })),
            checks(json!({ "run": "cat dist", "inputs": inputs })),
        );
        app.branch("maker", &[(".local-ci.json", &make)]);
        world.run(&["run", "app", "maker"]).ok();
        app.branch("reader", &[(".local-ci.json", &read)]);
        world.run(&["run", "app", "reader"]).ok();
        app.land(&[(".local-ci.json", &read)]);
        world.run(&["run", "app", "main"]).code(1).omits("reused");
    }
}
