//! The workflows in `tests/workflows` through act and through local-ci. Each step says what it saw.

use std::fs;

use serde_json::json;

use crate::support::{Ran, World, project_file, read};
use crate::tools;

/// What the steps said under each, sorted, since jobs run in any order.
fn seen_by_both(names: &[&str]) -> [Vec<String>; 2] {
    let (world, app) = World::with_app(json!({ "workflows": { "vars": { "MODE": "fast" } } }));
    tools::provide(&world, &["act"]);
    world.tool("say", &format!("echo \"$*\" >> '{}'", world.signal("said").display()));
    for name in names {
        let source = read(&project_file(&format!("tests/workflows/{name}.yml")));
        app.write(&[(&format!(".github/workflows/{name}.yml"), &source)]);
    }
    app.land(&[("sub/file", "text\n")]);
    let mut act = world.program(project_file("tests/act").to_str().unwrap());
    act.current_dir(&app.clone).args(["push", "--var", "MODE=fast"]);
    [act, world.command(&["run", "app"])].map(|mut command| {
        let ran = Ran::of(&mut command);
        let mut said = world.trace("said");
        assert!(fs::remove_file(world.signal("said")).is_ok(), "{}", ran.transcript());
        said.sort();
        said
    })
}

#[track_caller]
fn assert_alike(names: &[&str], lines: usize) {
    let [act, ours] = seen_by_both(names);
    assert_eq!(act, ours);
    assert_eq!(ours.len(), lines, "{ours:#?}");
}

#[test]
fn steps_see_the_same_variables_files_and_results() {
    assert_alike(&["steps"], 11);
}

#[test]
fn expressions_give_the_same_values() {
    assert_alike(&["expressions"], 8);
}

#[test]
fn the_same_jobs_and_legs_run_with_the_same_needs() {
    assert_alike(&["jobs", "called"], 9);
}

/// act ignores a job's `continue-on-error`, and reads a number as text. The empty token is our own rule.
#[test]
fn where_act_differs_githubs_documentation_decides() {
    let [act, ours] = seen_by_both(&["differences"]);
    assert_eq!(ours, ["after a job that may fail: success", "token: []", "unquoted: 3.1"]);
    assert_eq!(act, ["token: [none]", "unquoted: 3.10"]);
}
