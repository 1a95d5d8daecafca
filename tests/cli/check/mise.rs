//! mise as a source of steps, where the real one is not needed or cannot be made to misbehave.

use serde_json::json;

use super::{calls, check, project, record_calls_of, run_bare};
use crate::support::{Repo, World};

const WITH_TASK: (&str, &str) = ("mise.toml", "[tasks.'localci:test']\nrun = 'true'");

fn list(world: &World, app: &Repo, tasks: &[(&str, &str, bool)]) {
    let entry = |&(name, source, global)| json!({ "name": name, "source": app.clone.join(source as &str), "global": global });
    let listing = json!(tasks.iter().map(entry).collect::<Vec<_>>());
    let run = r#"echo "$* less [$MISE_TASK_SKIP]" >> "$SIGNALS/calls""#;
    world.tool("mise", &format!("if [ \"$1\" = tasks ]; then echo '{listing}'; else {run}; fi"));
}

#[test]
fn only_the_projects_own_tasks_run_and_the_setup_goes_first() {
    let (world, app) = project(&[WITH_TASK, ("go.mod", "")]);
    list(
        &world,
        &app,
        &[
            ("//web:localci:test", "web/mise.toml", false),
            ("//web:localci:setup", "web/mise.toml", false),
            ("//:localci:lint", "mise.toml", false),
            ("//:localci:setup", "mise.toml", false),
            ("//:deploy:localci:x", "mise.toml", false),
            ("localci:users", "mise.toml", true),
            ("localci:parents", "/mise.toml", false),
        ],
    );

    check(&world, &app, &[]).ok().stdout("PASS  lint").stdout("PASS  //web:test").omits("Go[");

    assert_eq!(
        calls(&world),
        [
            "run --force //:localci:setup less []",
            "run --force //:localci:lint less []",
            "run --force //web:localci:test less []",
        ]
    );
}

#[test]
fn with_no_task_of_ours_detection_goes_ahead() {
    let (world, app) = project(&[("mise.toml", "tasks.build = 'true'"), ("go.mod", "")]);
    list(&world, &app, &[("build", "mise.toml", false)]);

    check(&world, &app, &[]).ok().stdout("Go[.]");
}

#[test]
fn mise_is_not_started_for_a_project_that_only_pins_tools() {
    let (world, app) = project(&[("mise.toml", "[tools]\ngo = '1'"), ("go.mod", "")]);
    record_calls_of(&world, &["mise"]);

    check(&world, &app, &[]).ok().stdout("Go[.]");

    assert_eq!(calls(&world), [""; 0]);
}

#[test]
fn a_missing_mise_or_a_failed_listing_is_red_with_the_cause() {
    let (world, app) = project(&[WITH_TASK]);

    run_bare(&world, &app.clone, &["check"])
        .code(1)
        .stdout("FAIL  mise tasks (mise is not on PATH");
    run_bare(&world, &app.clone, &["run"]).code(1).stdout("mise is missing");
    world.tool("mise", "echo 'no luck' >&2; exit 3");
    check(&world, &app, &[]).code(1).stdout("no luck").omits("nothing to run");
    world.tool("mise", "echo hello");
    check(&world, &app, &[]).code(1).stdout("mise printed no list of tasks");
}
