//! What each stored result allows.

use super::{HOUR, ask, assert_rulings, failed, mark};
use crate::support::{Repo, World, write};

/// `main` passed `age` seconds ago. `later` builds on it, `side` on its parent, and `reworded`
/// has its tree.
fn passed(age: u64) -> (World, Repo) {
    let world = World::new();
    let app = world.repo("app");
    app.git(&["switch", "-qc", "side"]);
    app.commit(&[("side", "")]);
    app.git(&["switch", "-q", "main"]);
    mark(&app, &app.commit(&[("checked", "")]), "PASS", age);
    app.git(&["tag", "-am", "One", "v1"]);
    app.git(&["switch", "-qc", "reworded"]);
    app.git(&["commit", "-q", "--amend", "-m", "Better words"]);
    app.git(&["switch", "-qc", "later", "main"]);
    app.commit(&[("later", "1")]);
    app.commit(&[("later", "2")]);
    app.git(&["switch", "-q", "main"]);
    (world, app)
}

#[test]
fn a_block_says_why_what_to_run_and_how_to_bypass() {
    let (world, app) = failed();
    mark(&app, &app.head(), "FAIL", 48 * HOUR);
    insta::assert_snapshot!(ask(&world, &app.clone, "git push").transcript(), @r"
    exit status: 2
    -- stdout
    -- stderr
    local-ci: push blocked: the last check (at [SHA], 2d ago) failed
      hint: run `local-ci check --strict` in [ROOT]/src/app on what you mean to push, fix what it finds, then push in a separate command
      bypass: if you have looked and it is harmless, put `SKIP_CI_GATE=1` before `git push`
    ");
}

#[test]
fn only_a_pass_needs_git_and_nothing_needs_the_config() {
    let world = World::new();
    let app = world.repo("app");
    let sha = app.head();
    world.tool("git", r#"touch "$SIGNALS/git"; exit 2"#);
    write(&world.config_file(), "broken");

    ask(&world, &app.clone, "git push").ok().silent();
    for (result, code) in [("WARN", 0), ("NONE", 0), ("FAIL", 2), ("MAYBE", 2)] {
        mark(&app, &sha, result, 0);
        ask(&world, &app.clone, "git push").code(code);
    }
    assert!(!world.signal("git").exists());

    mark(&app, &sha, "PASS", 0);
    ask(&world, &app.clone, "git push").code(1).stderr("`git rev-parse` failed");
}

#[test]
fn a_fresh_pass_covers_all_but_other_lines_of_work() {
    let (world, app) = passed(4 * HOUR - 600);
    let table = "
        allow git push
        allow git push origin later reworded v1 main~1:refs/heads/old
        allow git push origin later:side :side
        allow git push -o side --repo side origin main
        allow git push side
        allow git push origin not-made-yet
        allow git push origin $(git branch --show-current):side
        allow git push origin 'side@{u}:x'
        allow git push --tags
        allow git push origin 'refs/heads/*:refs/heads/*' ^refs/heads/side
        block git push origin side
        block git push origin main side
        block git push origin +side:main
        block git push origin -- refs/heads/side
        block git push origin side:$TARGET
        block git push origin not-made-yet side
        block git push origin side@{0}:main
        block git push --all
        block git push --mirror origin
        block git push origin 'refs/heads/s*:refs/heads/s*'
        block for b in main side; do git push origin $b; done";
    assert_rulings(&world, &app.clone, table);
    ask(&world, &app.clone, "git push origin side")
        .stderr("but side (")
        .stderr("does not build on");

    app.git(&["tag", "-am", "Two", "v2", "side"]);
    app.git(&["switch", "-q", "side"]);
    let table = "
        allow git push origin main
        allow git push origin tag v1
        block git push
        block git push origin not-made-yet
        block git push origin \"$BRANCH\"
        block git push origin tag v2
        block git push --tags origin main";
    assert_rulings(&world, &app.clone, table);
}

#[test]
fn an_old_pass_covers_its_commit_its_ancestors_and_its_tree() {
    let (world, app) = passed(4 * HOUR + 1);
    let table = "
        allow git push
        allow git push origin main~1:old reworded v1
        block git push origin later
        block git push origin side";
    assert_rulings(&world, &app.clone, table);
    ask(&world, &app.clone, "git push origin later").stderr("covers for only 4h");
}

#[test]
fn only_a_sweep_leaves_out_what_that_remote_already_has() {
    let (world, app) = passed(0);
    app.git(&["push", "-q", "origin", "side"]);
    app.git(&["branch", "-qD", "reworded"]);
    let table = "
        allow git push --all origin
        block git push --all elsewhere
        block git push origin side:main
        block git switch side && git push
        block git push elsewhere side
        block git push $(git remote) side";
    assert_rulings(&world, &app.clone, table);
}

#[test]
fn head_is_what_the_line_has_checked_out_by_then() {
    let (world, app) = passed(0);
    let table = "
        block git checkout side && git push
        block git switch -q side && git push origin HEAD
        block git checkout -b new side && git push -u origin new
        block git checkout side && git checkout README && git push
        block git checkout side && git subtree push -P docs origin pages
        allow git subtree push -P docs origin pages
        allow git checkout side && git checkout - && git push
        allow git checkout side && git push origin main
        allow git checkout side -- README && git push
        allow git push && git checkout side";
    assert_rulings(&world, &app.clone, table);

    app.git(&["switch", "-q", "side"]);
    let table = "
        allow git checkout main && git push
        allow git switch - && git push
        block git switch -c new && git push
        block git checkout -- main && git push
        block git checkout $(cat branch) && git push";
    assert_rulings(&world, &app.clone, table);
}

#[test]
fn a_pass_with_no_commit_behind_it_holds_only_for_first_commits() {
    let (world, app) = failed();
    app.commit(&[("new", "")]);
    for (sha, age, code) in [("", 0, 0), ("", 5 * HOUR, 2), (&"1".repeat(40), 0, 2)] {
        mark(&app, sha, "PASS", age);
        ask(&world, &app.clone, "git push").code(code);
    }
}

#[test]
fn each_worktree_goes_by_its_own_result() {
    let (world, app) = failed();
    let tree = app.worktree();
    ask(&world, &tree, "git push").ok().silent();

    write(&app.clone.join(".git/worktrees/app/local-ci-status"), "garbage");
    ask(&world, &tree, "git push").code(2).stderr("is garbled").stderr("work dir é/app' on");
    ask(&world, &world.root, "git --git-dir 'work dir é/app/.git' push").code(2);
}
