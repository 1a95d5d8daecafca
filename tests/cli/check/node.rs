//! Projects with a `package.json`.

use serde_json::json;

use super::{calls, check, plan, project, record_calls_of, run_bare};
use crate::support::write_script;

const TESTED: &str = r#"{"devDependencies": {"a": "1"}, "scripts": {"test": "t"}}"#;

#[test]
fn the_projects_own_manager_installs_from_a_frozen_lockfile() {
    let cases = [
        ("package-lock.json", "", "npm ci "),
        ("README", "", "npm install --no-package-lock "),
        ("pnpm-lock.yaml", "", "pnpm install --frozen-lockfile"),
        ("package-lock.json", "pnpm@10.0.0", "pnpm install --no-lockfile"),
        ("yarn.lock", "", "yarn install --frozen-lockfile"),
        ("yarn.lock", "yarn@4.1.0", "yarn install --immutable"),
        ("bun.lockb", "", "bun install --frozen-lockfile"),
    ];
    for (lockfile, manager, install) in cases {
        let package = json!({ "packageManager": manager, "dependencies": { "a": "1" }, "scripts": { "test": "t" } });
        let (world, app) = project(&[("package.json", &package.to_string()), (lockfile, "")]);

        let plan = plan(&world, &app, &[]);

        assert!(plan[0].starts_with(&format!("JS[.]: install $ {install}")), "{plan:?}");
        assert_eq!(
            plan[1],
            format!("JS[.]: test $ {} run test", install.split(' ').next().unwrap())
        );
    }
}

#[test]
fn only_check_trusts_modules_and_only_while_they_match_the_lockfile() {
    let lock =
        |version| json!({ "packages": { "node_modules/a": { "version": version } } }).to_string();
    let (world, app) = project(&[
        ("package.json", TESTED),
        ("package-lock.json", &lock("1.0.0")),
        (".gitignore", "node_modules"),
    ]);
    app.write(&[
        ("node_modules/a/index.js", ""),
        ("node_modules/.package-lock.json", &lock("1.0.0")),
    ]);
    record_calls_of(&world, &["npm"]);
    let installs = |args: &[&str]| {
        world.run_in(&app.clone, args).ok();
        calls(&world)[0].starts_with("npm ci")
    };

    assert!(!installs(&["check"]));
    assert!(installs(&["check", "--fresh-deps"]));
    assert!(installs(&["run"]));
    app.write(&[("package-lock.json", &lock("1.0.1"))]);
    assert!(installs(&["check"]));
}

#[test]
fn a_failed_install_skips_what_needs_it() {
    let (world, app) = project(&[("package.json", TESTED)]);
    world.tool("npm", "exit 1");

    (check(&world, &app, &[]).ok().stdout("WARN  JS[.]: install"))
        .stdout("SKIP  JS[.]: test (install did not succeed)");
}

#[test]
fn the_packages_of_a_workspace_share_one_install() {
    let (world, app) = project(&[
        (".local-ci.json", r#"{"dirs": ["packages/*"]}"#),
        ("package.json", "{}"),
        ("pnpm-workspace.yaml", "packages:\r\n  - 'packages/*' # all\r\n"),
        ("pnpm-lock.yaml", ""),
        ("packages/a/package.json", TESTED),
        ("packages/b/package.json", TESTED),
    ]);
    world.tool("pnpm", r#"echo "$1 ${PWD##*/}" >> "$SIGNALS/calls""#);

    check(&world, &app, &["--strict", "--jobs", "1"]).ok();

    assert_eq!(calls(&world), ["install app", "run a", "run b"]);
}

#[test]
fn eslint_comes_from_the_install_and_is_missing_if_that_lacks_it() {
    let (world, app) = project(&[("package.json", "{}"), ("eslint.config.mjs", "")]);
    (run_bare(&world, &app.clone, &["check", "--strict"]).code(1))
        .stdout("eslint is missing: `npm install -D eslint`");

    write_script(&app.clone.join("node_modules/.bin/eslint"), "exit 1");
    (check(&world, &app, &["--strict-lint"]).code(1).stdout("PASS  JS[.]: eslint --fix"))
        .stdout("FAIL  JS[.]: eslint  ");
}

#[test]
fn a_lint_script_that_edits_is_a_fixer_and_does_not_judge() {
    let lint = "eslint --fix src && prettier --write . && biome check --write";
    let package = json!({ "scripts": { "lint": lint } }).to_string();
    let (world, app) = project(&[("package.json", &package)]);

    assert_eq!(
        plan(&world, &app, &[]),
        [
            "JS[.]: lint --fix $ npm run lint",
            "JS[.]: lint $ eslint src && prettier --check . && biome check",
        ]
    );
}

#[test]
fn a_script_whose_program_is_not_there_is_a_missing_tool() {
    let (world, app) = project(&[("package.json", r#"{"scripts": {"test": "jest"}}"#)]);
    world.tool("npm", "exit 127");

    check(&world, &app, &["--strict"])
        .code(1)
        .stdout("a program that the test script runs is missing");
}

#[test]
fn npms_placeholder_is_no_test() {
    let package = json!({ "scripts": { "test": "echo \"Error: no test specified\" && exit 1" } });
    let (world, app) = project(&[("package.json", &format!("\u{feff}{package}"))]);

    check(&world, &app, &["--strict"]).ok().stdout("SKIP  JS[.]: test").stdout("nothing to run");
}

#[test]
fn an_invalid_package_fails_even_a_default_check() {
    let (world, app) = project(&[("package.json", "{\n\"a\": }")]);

    check(&world, &app, &[]).code(1).stdout("FAIL  JS[.]: set-up (package.json, line 2");
}
