//! AUTO-FIX CHANGES.

use std::path::Path;

use serde_json::json;

use crate::support::{Ran, World, manifest, read, write};

fn fixers() -> String {
    manifest(&json!([
        { "label": "one", "kind": "fix", "run": "echo fixed >> 'é dited'; echo fixed >> untracked; echo new > created; rm gone" },
        { "label": "test", "run": "echo not a fix > report" },
        { "label": "two", "kind": "fix", "run": "echo again >> 'é dited'" },
    ]))
}

fn lists_and_undoes_exactly_the_fixers_changes(world: &World, dir: &Path) {
    for (name, content) in [
        ("é dited", "mine\r\n"),
        ("untracked", "mine \n"),
        ("README", "my edit"),
        (".local-ci.json", &fixers()),
    ] {
        write(&dir.join(name), content);
    }
    let ran = world.run_in(dir, &["check"]).ok();
    let section: Vec<&str> =
        ran.stdout.lines().skip_while(|line| *line != "AUTO-FIX CHANGES").skip(1).take(5).collect();
    assert_eq!(
        section[..4],
        ["created | +1 -0", "gone | +0 -1", "untracked | +1 -0", "é dited | +2 -0"]
    );

    Ran::of(world.program("sh").args(["-c", section[4].strip_prefix("To undo: ").unwrap()])).ok();
    let contents = ["é dited", "untracked", "README", "gone"].map(|name| read(&dir.join(name)));
    assert_eq!(contents, ["mine\r\n", "mine \n", "my edit", "old\n"]);
    assert!(!dir.join("created").exists() && dir.join("report").exists());
}

#[test]
fn in_a_checkout_whose_index_and_objects_stay_as_they_are() {
    let world = World::new();
    let app = world.repo("app");
    app.commit(&[("é dited", "committed\n"), ("gone", "old\n")]);
    let users =
        || (std::fs::read(app.clone.join(".git/index")).unwrap(), app.git(&["count-objects"]));
    let before = users();
    lists_and_undoes_exactly_the_fixers_changes(&world, &app.clone);
    assert_eq!(users(), before);
}

#[test]
fn outside_git() {
    let world = World::new();
    let dir = world.root.join("my project");
    write(&dir.join("gone"), "old\n");
    lists_and_undoes_exactly_the_fixers_changes(&world, &dir);
    assert!(!dir.join(".git").exists());
}

#[test]
fn a_fixer_that_changes_nothing_adds_no_section() {
    let (world, app) =
        World::with_checks(&json!([{ "kind": "fix", "run": "touch README" }, { "run": "true" }]));
    app.write(&[("README", "my edit")]);
    world.run_in(&app.clone, &["check"]).ok().omits("AUTO-FIX");
}

#[test]
fn edits_inside_a_nested_repository_are_listed_and_one_with_no_commit_is_no_obstacle() {
    let (world, app) = World::with_checks(
        &json!([{ "kind": "fix", "run": "echo fixed | tee README > lib/README" }]),
    );
    app.git(&["clone", "-q", world.repo("lib").origin.to_str().unwrap()]);
    app.git(&["init", "-q", "scratch"]);
    let ran =
        world.run_in(&app.clone, &["check"]).ok().stdout("\nREADME | +1 -1\nlib/README | +1 -1\n");
    let undo = ran.stdout.lines().find_map(|line| line.strip_prefix("To undo: ")).unwrap();
    Ran::of(world.program("sh").args(["-c", undo])).ok();
    assert_eq!(["README", "lib/README"].map(|name| read(&app.clone.join(name))), ["app", "lib"]);
}
