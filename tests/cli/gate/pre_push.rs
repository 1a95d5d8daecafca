//! Real pushes through the installed hook.

use std::path::Path;

use super::{HOUR, ask, failed, mark};
use crate::support::{Ran, World, read, write, write_script};

fn sh(world: &World, dir: &Path, line: &str) -> Ran {
    Ran::of(world.program("sh").args(["-c", line]).current_dir(dir))
}

#[test]
fn a_failed_check_stops_a_push_even_through_an_alias() {
    let (world, app) = failed();
    let before = app.head();
    app.branch("old", &[]);
    world.run_in(&app.clone, &["install", "pre-push"]).ok().stdout("is now in");
    world.run_in(&app.clone, &["install", "pre-push"]).ok().stdout("already");
    sh(&world, &app.clone, "git push origin main").ok();
    app.commit(&[("new", "")]);

    sh(&world, &app.clone, "git -c alias.p=push p origin main").code(1).stderr("push blocked");
    assert_eq!(app.git_in(&app.origin, &["rev-parse", "main"]), before);
    sh(&world, &app.clone, "git push origin :old").ok();
    sh(&world, &app.clone, "SKIP_CI_GATE=1 git push origin main").ok();

    world.run_in(&app.clone, &["uninstall", "pre-push"]).ok().stdout("no longer");
    world.run_in(&app.clone, &["uninstall", "pre-push"]).ok().stdout("is not in");
    sh(&world, &app.clone, "git push origin main:more").ok();
}

#[test]
fn a_pass_is_held_against_every_ref_that_is_sent() {
    let (world, app) = failed();
    world.run_in(&app.clone, &["install", "pre-push"]).ok();
    mark(&app, &app.commit(&[("checked", "")]), "PASS", 5 * HOUR);
    app.git(&["tag", "-am", "One", "v1"]);
    app.commit(&[("later", "")]);

    sh(&world, &app.clone, "git push origin v1 main").code(1).stderr("refs/heads/main (");
    sh(&world, &app.clone, "git push origin 'HEAD@{0 seconds ago}:main'").code(1).stderr("later");
    sh(&world, &app.clone, "git push origin v1 main~1:main").ok();
}

#[test]
fn a_worktree_shares_the_hook_and_has_its_own_result() {
    let (world, app) = failed();
    let tree = app.worktree();
    world.run_in(&tree, &["install", "pre-push"]).ok().stdout("src/app/.git/hooks/pre-push");
    sh(&world, &tree, "git push origin HEAD:refs/heads/a").ok();

    write(&app.clone.join(".git/worktrees/app/local-ci-status"), "sha=a result=FAIL ts=0");
    sh(&world, &tree, "git push origin HEAD:refs/heads/b").code(1).stderr("push blocked");
}

#[test]
fn the_hook_goes_where_hooks_path_says() {
    let (world, app) = failed();
    app.git(&["config", "core.hooksPath", "my hooks"]);
    write(&app.clone.join("sub/file"), "");
    world.run_in(&app.clone.join("sub"), &["install", "pre-push"]).ok();
    assert!(app.clone.join("my hooks/pre-push").exists());
    sh(&world, &app.clone, "git push origin main:new").code(1).stderr("push blocked");

    app.git(&["config", "core.hooksPath", "/dev/null"]);
    world.run_in(&app.clone, &["install", "pre-push"]).code(2).stderr("core.hooksPath");
    world.run(&["install", "pre-push"]).code(2).stderr("inside the repository");
}

#[test]
fn another_hook_stays_and_works_with_the_line_that_is_offered() {
    let (world, app) = failed();
    let (hook, theirs) = (app.clone.join(".git/hooks/pre-push"), r#"cat > "$SIGNALS/refs""#);
    write_script(&hook, theirs);
    let refusal = world.run_in(&app.clone, &["install", "pre-push"]).code(2);
    world.run_in(&app.clone, &["uninstall", "pre-push"]).ok().stdout("is not in");
    assert_eq!(read(&hook), format!("#!/bin/sh\n{theirs}\n"));

    let line = refusal.stderr.lines().find(|line| line.contains("gate --pre-push")).unwrap();
    write_script(&hook, &format!("{line}\n{theirs}"));
    sh(&world, &app.clone, "git push origin main:new").code(1).stderr("push blocked");
    mark(&app, &app.head(), "PASS", 0);
    sh(&world, &app.clone, "git push origin main:new").ok();
    assert!(read(&world.signal("refs")).contains(" refs/heads/new "));

    world.run_in(&app.clone, &["install", "pre-push"]).ok().stdout("already");
    world.run_in(&app.clone, &["uninstall", "pre-push"]).code(2).stderr("take out its line");
}

#[test]
fn both_hooks_let_a_tag_by_only_if_that_remote_has_its_commit() {
    let (world, app) = failed();
    app.git(&["tag", "v1", &app.branch("release", &[("fix", "")])]);
    app.git(&["init", "-q", "--bare", "../other.git"]);
    app.git(&["remote", "add", "other", "../other.git"]);
    let sha = app.commit(&[("checked", "")]);
    world.run_in(&app.clone, &["install", "pre-push"]).ok();

    let cases = [("FAIL", "origin", false), ("PASS", "other", false), ("PASS", "origin", true)];
    for (result, remote, is_allowed) in cases {
        mark(&app, &sha, result, 5 * HOUR);
        for refs in ["--tags", "v1"] {
            let line = format!("git push {remote} {refs}");
            ask(&world, &app.clone, &line).code(if is_allowed { 0 } else { 2 });
            sh(&world, &app.clone, &line).code(i32::from(!is_allowed));
        }
    }
}
