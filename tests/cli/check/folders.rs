//! Which folders and files are looked at, and the order of their steps.

use super::{calls, check, plan, plan_in, project, record_calls_of};
use crate::support::{Ran, World, write};

const TESTED: &str = r#"{"scripts": {"test": "t"}}"#;

#[test]
fn the_usual_sub_packages_are_scanned_unless_folders_are_named() {
    let (world, app) =
        project(&[("frontend/package.json", TESTED), ("other/package.json", TESTED)]);

    assert_eq!(plan(&world, &app, &[]), ["JS[frontend]: test $ npm run test"]);
    assert_eq!(plan(&world, &app, &["other", "./other/"]), ["JS[other]: test $ npm run test"]);
    assert_eq!(
        plan_in(&world, &app.clone.join("other"), &["../frontend"]),
        ["JS[../frontend]: test $ npm run test"]
    );
    check(&world, &app, &["fronted"]).code(2).stderr("there is no folder fronted");
}

#[test]
fn dirs_takes_globs_that_never_enter_dependencies() {
    let (world, app) = project(&[
        (".local-ci.json", r#"{"dirs": ["packages/*", "deep/**"]}"#),
        ("frontend/package.json", TESTED),
        ("packages/b é/package.json", TESTED),
        ("packages/a/.local-ci.json", r#"{"checks": [{"run": "true"}]}"#),
        ("deep/x/y/package.json", TESTED),
        ("deep/x/node_modules/z/package.json", TESTED),
    ]);

    assert_eq!(
        plan(&world, &app, &[]),
        [
            "JS[packages/b é]: test $ npm run test",
            "JS[deep/x/y]: test $ npm run test",
            "custom[packages/a]: true $ true",
        ]
    );
}

#[test]
fn detect_false_holds_below_too_and_lists_no_files() {
    let (world, app) = project(&[
        (".local-ci.json", r#"{"detect": false, "checks": [{"run": "true"}]}"#),
        ("frontend/package.json", TESTED),
        ("a.sh", ""),
    ]);
    record_calls_of(&world, &["git"]);

    assert_eq!(plan(&world, &app, &[]), ["custom[.]: true $ true"]);
    assert_eq!(calls(&world), [""; 0]);
}

#[test]
fn a_dry_run_starts_one_git_and_nothing_else() {
    let (world, app) = project(&[
        ("mise.toml", "[tasks.'localci:a']\nrun = 'true'"),
        ("Cargo.toml", ""),
        ("backend/setup.py", ""),
        ("frontend/package.json", TESTED),
    ]);
    record_calls_of(&world, &["git", "mise", "npm", "cargo"]);

    check(&world, &app, &["--dry-run"]).ok().stdout("--dry-run cannot list them");

    let calls = calls(&world);
    assert!(calls.len() == 1 && calls[0].contains(" ls-files "), "{calls:?}");
}

#[test]
fn all_that_writes_comes_before_the_lints_and_tests() {
    let (world, app) = project(&[
        (".local-ci.json", r#"{"checks": [{"run": "fmt", "kind": "fix"}, {"run": "e2e"}]}"#),
        (
            "frontend/package.json",
            r#"{"dependencies": {"a": "1"}, "scripts": {"build": "b", "test": "t"}}"#,
        ),
        ("backend/ruff.toml", ""),
    ]);

    let plan = plan(&world, &app, &[]);
    let labels: Vec<_> = plan.iter().filter_map(|step| Some(step.split_once(" $ ")?.0)).collect();
    assert_eq!(
        labels,
        [
            "JS[frontend]: install",
            "PY[backend]: ruff --fix",
            "custom[.]: fmt",
            "JS[frontend]: build",
            "JS[frontend]: test",
            "PY[backend]: ruff",
            "custom[.]: e2e",
        ]
    );
}

#[test]
fn it_needs_no_repository_and_no_git() {
    let world = World::new();
    let dir = world.root.join("plain");
    for file in [".shellcheckrc", "a.sh", "node_modules/b.sh", "target/c.sh", "ignored.sh"] {
        write(&dir.join(file), "");
    }
    write(&dir.join(".gitignore"), "ignored.sh");
    record_calls_of(&world, &["shellcheck"]);

    let mut check = world.command(&["check"]);
    Ran::of(check.current_dir(&dir).env("PATH", world.root.join("bin")))
        .ok()
        .stdout("all checks passed");

    assert_eq!(calls(&world), ["shellcheck -x -- a.sh"]);
}

#[test]
fn a_folder_that_its_repository_ignores_is_still_read() {
    let (world, app) = project(&[(".gitignore", "tmp"), ("tmp/a.sh", "")]);

    assert_eq!(
        plan(&world, &app, &["--with-shellcheck", "tmp"]),
        ["shell[tmp]: shellcheck $ shellcheck -x -- a.sh"]
    );
}
