//! The small drivers: shell, Rust, Go and make.

use super::{check, plan, project, run_bare};

#[test]
fn shellcheck_gets_each_own_script_once() {
    let (world, app) = project(&[
        (".shellcheckrc", ""),
        (".gitignore", "ignored.sh"),
        ("-a b.sh", ""),
        ("gone.sh", ""),
        ("app/b.sh", ""),
        ("vendor/c.sh", ""),
    ]);
    app.write(&[("new.sh", ""), ("ignored.sh", ""), ("node_modules/d.sh", "")]);
    std::fs::remove_file(app.clone.join("gone.sh")).unwrap();

    assert_eq!(
        plan(&world, &app, &[]),
        [
            "shell[.]: shellcheck $ shellcheck -x -- '-a b.sh' new.sh",
            "shell[app]: shellcheck $ shellcheck -x -- b.sh",
        ]
    );
}

#[test]
fn shellcheck_is_skipped_until_configured_and_then_must_be_there() {
    let (world, app) = project(&[("a.sh", "")]);

    check(&world, &app, &["--strict"]).ok().stdout("SKIP  shell[.]").stdout("nothing to run");
    (run_bare(&world, &app.clone, &["check", "--strict", "--with-shellcheck"]).code(1))
        .stdout("shellcheck is missing: `apt install shellcheck`");
}

#[test]
fn a_cargo_workspace_is_checked_whole_and_once() {
    let (world, app) = project(&[
        ("Cargo.toml", "[workspace]\nmembers = ['backend']"),
        ("Cargo.lock", ""),
        ("backend/Cargo.toml", ""),
    ]);

    assert_eq!(
        plan(&world, &app, &[]),
        [
            "Rust[.]: fmt $ cargo-fmt --all --check",
            "Rust[.]: clippy $ cargo-clippy clippy --workspace --all-targets --locked -- -D warnings",
            "Rust[.]: test $ cargo test --workspace --locked",
            "Rust[backend]: checks: skipped",
        ]
    );
    assert_eq!(plan(&world, &app, &["backend"]).len(), 3);
}

#[test]
fn gofmt_gets_only_the_files_of_packages_and_fails_by_naming_one() {
    let files = ["go.mod", "a.go", "x/b.go", "vendor/c.go", "x/testdata/d.go", "_old/e.go"];
    let (world, app) = project(&files.map(|file| (file, "")));
    world.tool("gofmt", "echo a.go");
    world.tool("go", "");

    assert_eq!(
        plan(&world, &app, &[]),
        [
            "Go[.]: gofmt $ gofmt -l -- a.go x/b.go",
            "Go[.]: vet $ go vet ./...",
            "Go[.]: test $ go test ./...",
        ]
    );
    check(&world, &app, &["--strict-lint"]).code(1).stdout("FAIL  Go[.]: gofmt");
}

#[test]
fn make_steps_in_only_where_nothing_else_would_run() {
    let (world, app) = project(&[("Makefile", "test:\n\ttrue\n"), ("package.json", "{}")]);
    assert_eq!(plan(&world, &app, &[]), ["JS[.]: checks: skipped", "make[.]: test $ make test"]);

    app.write(&[("package.json", r#"{"scripts": {"test": "t"}}"#)]);
    assert_eq!(plan(&world, &app, &[]), ["JS[.]: test $ npm run test"]);

    app.write(&[("package.json", "{}"), (".local-ci.json", r#"{"checks": [{"run": "x"}]}"#)]);
    assert_eq!(plan(&world, &app, &[]), ["JS[.]: checks: skipped", "custom[.]: x $ x"]);
}

#[test]
fn validating_composer_json_does_not_stand_in_for_make() {
    let (world, app) = project(&[("Makefile", "test:\n\tfalse\n"), ("composer.json", "{}")]);
    world.tool("composer", "");
    world.tool("make", "exit 2");

    world.run_in(&app.clone, &["run"]).code(1).stdout("1 of 3 failed: make[.]: test");
}
