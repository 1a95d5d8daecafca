//! mise's tasks through `check`, `run` and `poll`, with the real mise, offline.

use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use serde_json::json;

use crate::support::{Ran, Repo, World, is_alive, project_file, read, write, write_script};
use crate::tools;

const MONOREPO: &str = "experimental_monorepo_root = true\n[monorepo]\nconfig_roots = ['web']\n";

/// A task that adds its name to `$SIGNALS/ran`.
fn task(name: &str, more: &str) -> String {
    format!("[tasks.'localci:{name}']\nrun = 'echo {name} >> \"$SIGNALS/ran\"'\n{more}\n")
}

fn with_mise(files: &[(&str, &str)]) -> (World, Repo) {
    let (world, app) = World::with_app(json!({}));
    tools::provide(&world, &["mise"]);
    app.land(files);
    (world, app)
}

#[test]
fn the_example_passes_and_leaves_its_page() {
    let (world, app) = with_mise(&[]);
    let example = project_file("examples/mise-monorepo/.");
    Ran::of(Command::new("cp").arg("-R").arg(example).arg(&app.clone)).ok();
    let sha = app.land(&[]);

    (world.run_in(&app.clone, &["check"]).ok().stdout("all checks passed"))
        .stdout("PASS  setup")
        .stdout("PASS  titles")
        .stdout("PASS  //web:build");
    world.run(&["poll"]).ok().stdout("3 passed");

    assert_eq!(world.gh.states(&sha), ["pending", "success"]);
    world.run(&["artifacts", "app", "--paths"]).ok().stdout("site/index.html");
    assert!(!world.home().join(".local/state/mise/trusted-configs").exists());
    let state = world.home().join(".cache/local-ci/mise").metadata().unwrap();
    assert_eq!(state.permissions().mode() & 0o777, 0o700);
}

#[test]
fn the_root_setup_runs_first_and_once_and_a_red_status_names_the_task() {
    let root =
        [MONOREPO, &task("setup", ""), &task("lint", "depends = ['localci:setup']")].concat();
    let web = "[tasks.'localci:setup']\nrun = 'exit 9'\n[tasks.'localci:test']\nrun = 'exit 7'";
    let (world, app) = with_mise(&[("mise.toml", &root), ("web/mise.toml", web)]);

    world.run(&["run", "app"]).code(1).stdout("1 of 3 failed: //web:test");

    assert_eq!(read(&world.signal("ran")), "setup\nlint\n");
    assert_eq!(world.gh.states(&app.head()), ["pending", "failure"]);
}

#[test]
fn a_failed_setup_stops_the_tasks() {
    let config = format!("[tasks.'localci:setup']\nrun = 'false'\n{}", task("test", ""));
    let (world, app) = with_mise(&[("mise.toml", &config)]);

    world.run_in(&app.clone, &["check"]).ok().stdout("SKIP  test (setup did not succeed)");
}

#[test]
fn tasks_of_the_user_and_of_a_parent_folder_stay_out() {
    let (world, app) = with_mise(&[("mise.toml", &task("own", ""))]);
    write(&world.home().join(".config/mise/config.toml"), &task("users", ""));
    write(&app.clone.join("../mise.toml"), &task("parents", ""));

    world.run_in(&app.clone, &["check", "--strict"]).ok();

    assert_eq!(read(&world.signal("ran")), "own\n");
}

#[test]
fn a_task_that_mise_would_skip_runs_all_the_same() {
    let fresh = task("fresh", "sources = ['README']\noutputs = ['out']");
    let config = format!(
        "[settings]\ntask.skip = ['localci:set']\n{fresh}{}{}",
        task("named", ""),
        task("set", "")
    );
    let (world, app) = with_mise(&[("mise.toml", &config), ("out", "")]);

    for _ in 0..2 {
        let mut check = world.command(&["check"]);
        Ran::of(check.current_dir(&app.clone).env("MISE_TASK_SKIP", "localci:named")).ok();
    }

    assert_eq!(read(&world.signal("ran")), "fresh\nnamed\nset\n".repeat(2));
}

#[test]
fn a_file_task_needs_no_config_but_must_be_executable() {
    let (world, app) = with_mise(&[]);
    write_script(&app.clone.join("mise-tasks/localci/test.sh"), "true");
    app.write(&[("mise-tasks/localci/notes.md", ""), ("mise-tasks/localci/.gitkeep", "")]);
    world.run_in(&app.clone, &["check"]).ok().stdout("PASS  test");

    app.write(&[("mise-tasks/localci/unit", "false"), ("mise-tasks/localci/e2e.sh", "false")]);
    (world.run_in(&app.clone, &["check"]).code(1))
        .stdout("chmod +x mise-tasks/localci/unit")
        .stdout("chmod +x mise-tasks/localci/e2e.sh");

    app.write(&[("mise-tasks/localci/lint", "#!/bin/sh\nfalse\n")]);
    world.run_in(&app.clone, &["check"]).code(1).stdout("chmod +x mise-tasks/localci/lint");

    app.write(&[("mise.toml", MONOREPO), ("web/mise-tasks/localci/a", "#!/bin/sh\nfalse\n")]);
    world.run_in(&app.clone, &["check"]).code(1).stdout("chmod +x web/mise-tasks/localci/a");
}

#[test]
fn a_broken_config_is_red_at_the_root_and_in_a_nested_folder() {
    let (world, app) = with_mise(&[("mise.toml", "tasks [")]);
    world.run_in(&app.clone, &["check"]).code(1).stdout("mise.toml").omits("nothing to run");

    let sha = app
        .land(&[("mise.toml", &[MONOREPO, &task("a", "")].concat()), ("web/mise.toml", "tasks [")]);
    world.run(&["poll"]).ok();
    assert_eq!(world.gh.states(&sha), ["pending", "failure"]);
}

#[test]
fn a_dry_run_executes_nothing_of_the_projects() {
    let config =
        format!("[env]\nX = \"{{{{ exec(command='touch listed') }}}}\"\n{}", task("a", ""));
    let (world, app) = with_mise(&[("mise.toml", &config)]);

    world.run_in(&app.clone, &["check", "--dry-run"]).ok().stdout("cannot list");
    assert!(!app.clone.join("listed").exists());

    world.run_in(&app.clone, &["check"]).ok();
    assert!(app.clone.join("listed").exists());
}

#[test]
fn a_timeout_leaves_no_task_alive() {
    let config = "[tasks.'localci:hang']\nrun = 'sleep 600 & echo $! > \"$SIGNALS/child\"; wait'";
    let (world, app) = with_mise(&[("mise.toml", config)]);

    world.run_in(&app.clone, &["check", "--timeout", "5s"]).ok().stdout("timed out after 5s");

    assert!(!is_alive(world.await_pid("child")));
}

#[test]
fn configs_and_tasks_that_an_earlier_commit_left_are_not_read() {
    let leave = "for dir in . web; do cp pass.toml $dir/mise.local.toml; done; mkdir -p mise-tasks/localci; \
                 for task in old test; do cp pass mise-tasks/localci/$task; chmod +x mise-tasks/localci/$task; done";
    let test = |run: &str| format!("[tasks.'localci:test']\nrun = '{run}'\n");
    let (world, app) = with_mise(&[
        ("mise.toml", &[MONOREPO, &test(leave)].concat()),
        ("web/README", ""),
        ("pass", "#!/bin/sh\n"),
        ("pass.toml", &test("true")),
        (".gitignore", "mise.local.toml\nmise-tasks"),
    ]);
    world.run(&["run", "app"]).ok();

    app.land(&[
        ("mise.toml", &[MONOREPO, &test("false")].concat()),
        ("web/mise.toml", &test("false")),
    ]);

    world.run(&["run", "app"]).code(1).stdout("2 of 2 failed");
}

#[test]
fn the_tasks_of_a_scanned_folder_run_once_and_replace_detection_only_there() {
    let (world, app) = with_mise(&[
        (".local-ci.json", r#"{"dirs": ["web"]}"#),
        ("go.mod", ""),
        ("web/go.mod", ""),
        ("web/mise.toml", &task("test", "")),
    ]);
    (world.run_in(&app.clone, &["check"]).ok().stdout("PASS  mise[web]: test"))
        .stdout("Go[.]")
        .omits("Go[web]");

    app.write(&[("mise.toml", MONOREPO)]);
    world.run_in(&app.clone, &["check"]).ok().stdout("PASS  //web:test").omits("mise[web]");
    assert_eq!(world.trace("ran"), ["test", "test"]);
}

#[test]
fn sparing_the_setup_drops_no_other_dependency() {
    let config = [
        task("setup", ""),
        "[tasks.gen]\nrun = 'echo gen >> \"$SIGNALS/ran\"'\n".to_owned(),
        task("test", "depends = ['localci:setup', 'gen']"),
    ];
    let (world, app) = with_mise(&[("mise.toml", &config.concat())]);

    world.run_in(&app.clone, &["check", "--strict"]).ok();

    assert_eq!(read(&world.signal("ran")), "setup\ngen\ntest\n");
}
