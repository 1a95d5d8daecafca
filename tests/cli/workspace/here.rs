//! `run` inside a checkout sees what a poll would, whatever state the user's clone is in.

use serde_json::json;

use crate::support::{Repo, World, read};

const LOOK: &str = r#"(git for-each-ref; git rev-list --count HEAD; git describe --tags; git diff --name-only origin/main) > "$SIGNALS/seen""#;

fn with_history() -> (World, Repo) {
    let (world, app) = World::with_checks(&json!([{ "run": LOOK }]));
    app.git(&["tag", "v1"]);
    app.git(&["push", "-q", "--tags"]);
    app.land(&[("a", "")]);
    (world, app)
}

#[test]
fn it_has_origins_history_branches_and_tags_and_none_of_the_users_own() {
    let (world, app) = with_history();
    let sha = app.branch("topic", &[("changed", "")]);
    // A colleague has pushed, and the user has a tag and a branch of their own.
    let colleague = app.branch("main", &[("theirs", "text")]);
    app.git(&["update-ref", "refs/remotes/origin/main", "HEAD"]);
    app.git(&["checkout", "-qb", "mine", &sha]);
    app.git(&["tag", "only-here"]);
    world.configure(&[app.entry(json!({}))]);
    world.run(&["run", "app", "topic"]).ok();
    let polled = read(&world.signal("seen"));
    assert!(polled.contains(&colleague) && polled.ends_with("changed\ntheirs\n"), "{polled}");

    let users = app.git(&["for-each-ref"]);
    world.run_in(&app.clone, &["run"]).ok().omits("out of reach");
    assert_eq!(read(&world.signal("seen")), polled);
    assert_eq!(app.git(&["for-each-ref"]), users);
}

#[test]
fn a_shallow_or_partial_clone_gets_the_whole_history() {
    for option in ["--depth=1", "--filter=blob:none"] {
        let (world, app) = with_history();
        app.git_in(&app.origin, &["config", "uploadpack.allowFilter", "true"]);
        let (url, thin) = (format!("file://{}", app.origin.display()), world.root.join("thin"));
        app.git_in(&world.root, &["clone", "-q", option, &url, "thin"]);
        crate::support::write(&thin.join("README"), "unpushed");
        app.git_in(&thin, &["commit", "-qam", "Unpushed"]);
        world.run_in(&thin, &["run"]).ok();
        let seen = read(&world.signal("seen"));
        assert!(seen.contains("\n4\nv1-2-") && seen.ends_with("\nREADME\n"), "{option}: {seen}");
    }
}

#[test]
fn with_origin_out_of_reach_it_goes_by_the_checkout_and_says_so() {
    let (world, app) = with_history();
    world.repo("lib");
    app.git(&["submodule", "add", "-q", "../lib.git", "lib"]);
    app.commit(&[]);
    std::fs::rename(world.root.join("origins"), world.root.join("gone")).unwrap();
    world.run_in(&app.clone, &["run"]).ok().stderr("origin is out of reach");
    let seen = read(&world.signal("seen"));
    assert!(seen.contains("\n4\nv1-2-") && seen.ends_with("\n.gitmodules\nlib\n"), "{seen}");
}

#[test]
fn a_shallow_clone_that_was_checked_offline_gets_its_history_once_origin_is_back() {
    let (world, app) = with_history();
    let (url, thin) = (format!("file://{}", app.origin.display()), world.root.join("thin"));
    app.git_in(&world.root, &["clone", "-q", "--depth=1", &url, "thin"]);
    let away = world.root.join("away");
    std::fs::rename(&app.origin, &away).unwrap();
    world.run_in(&thin, &["run"]).ok().stderr("origin is out of reach");
    assert!(read(&world.signal("seen")).ends_with("\n1\n"));
    std::fs::rename(away, &app.origin).unwrap();
    world.run_in(&thin, &["run"]).ok();
    assert!(read(&world.signal("seen")).contains("\n3\nv1-1-"));
}

#[test]
fn a_repository_with_no_origin_is_checked_in_silence() {
    let (world, app) = World::with_checks(&json!([{ "run": "git describe --tags" }]));
    app.git(&["remote", "remove", "origin"]);
    app.git(&["tag", "v1"]);
    world.run_in(&app.clone, &["run"]).ok().omits("out of reach");
}
