//! Green means that a fresh clone would pass: nothing that one run leaves reaches the next.

mod caches;
mod fresh_clone;
mod here;

use serde_json::{Value, json};

use crate::support::{Ran, Repo, World};

/// `app`, watched on every branch, with a check that runs the commit's `check.sh`.
fn watched(mut settings: Value) -> (World, Repo) {
    (settings["check"], settings["branches"]) = (json!("sh -e check.sh"), json!(["**"]));
    World::with_app(settings)
}

#[track_caller]
fn polls_as(world: &World, sha: &str, verdict: &str) {
    let poll = Ran::of(&mut world.unprivileged(&["poll"])).ok().omits("could not");
    assert_eq!(world.gh.latest(sha).state, verdict, "{poll:?}\n{}", world.log("app", sha));
}

#[track_caller]
fn lands_as(world: &World, app: &Repo, verdict: &str, script: &str) {
    polls_as(world, &app.land(&[("check.sh", script)]), verdict);
}

/// The same on a topic branch, with `files` beside the script.
#[track_caller]
fn topic_is(world: &World, app: &Repo, verdict: &str, script: &str, files: &[(&str, &str)]) {
    polls_as(world, &app.branch("topic", &[files, &[("check.sh", script)]].concat()), verdict);
}

#[test]
fn the_output_of_a_deleted_source_is_gone() {
    for output in ["dist/lib.js", "src/lib.o", "src/__pycache__/lib.pyc"] {
        let (world, app) = watched(json!({}));
        app.write(&[(".gitignore", "dist\n*.o\n__pycache__\n"), ("src/lib", ""), ("src/main", "")]);
        let build =
            format!("if [ -e src/lib ]; then install -D src/lib {output}; fi; cat {output}");
        lands_as(&world, &app, "success", &build);
        app.git(&["rm", "-q", "src/lib"]);
        lands_as(&world, &app, "failure", &build);
    }
}

#[test]
fn what_a_check_leaves_beside_the_files_is_gone_too() {
    let (world, app) = watched(json!({}));
    let script =
        "mkdir ../build ../.cargo; git worktree add ../base origin/main; chmod a-w .. ../.[a-z]*";
    lands_as(&world, &app, "success", script);
    lands_as(&world, &app, "success", script);
}

#[test]
fn main_does_not_see_what_a_topic_made() {
    let (world, app) = watched(json!({}));
    app.write(&[(".gitignore", "generated\n")]);
    lands_as(&world, &app, "success", "true");
    topic_is(&world, &app, "success", "touch generated", &[]);
    lands_as(&world, &app, "failure", "cat generated");
}

#[test]
fn a_sparse_checkout_hides_no_test_from_the_next_commit() {
    let (world, app) = watched(json!({ "allow_edits": ["tests"] }));
    app.write(&[("docs/page", ""), ("tests/one.sh", "true")]);
    lands_as(&world, &app, "success", "git sparse-checkout set docs; test ! -e tests");
    app.write(&[("tests/two.sh", "false")]);
    lands_as(
        &world,
        &app,
        "failure",
        r#"for test in $(find . -path './tests/*'); do sh "$test"; done"#,
    );
}

#[test]
fn a_read_only_folder_stops_no_later_commit() {
    let (world, app) = watched(json!({}));
    let mess = "mkdir -p mod/pkg; touch mod/pkg/file; chmod -R a-w mod; chmod 0 mod/pkg";
    lands_as(&world, &app, "success", mess);
    topic_is(&world, &app, "success", mess, &[(".gitignore", "mod\n")]);
    lands_as(&world, &app, "success", "test ! -e mod; chmod -R a-w .");
    lands_as(&world, &app, "success", "touch README new");
    topic_is(&world, &app, "success", "test ! -e mod", &[]);
}

#[test]
fn nothing_piles_up_when_only_some_commits_ignore_a_folder() {
    let (world, app) = watched(json!({}));
    let build = "mkdir target; echo built > target/output";
    for round in 0..3 {
        app.write(&[(".gitignore", ["", "target\n"][round % 2])]);
        lands_as(&world, &app, "success", build);
        topic_is(&world, &app, "success", build, &[(".gitignore", "target/\n")]);
    }
    let all = walkdir::WalkDir::new(world.home()).into_iter().flatten();
    assert_eq!(all.filter(|entry| entry.file_name() == "output").count(), 2);
}

#[test]
fn a_tag_that_came_after_its_commit_is_there_and_one_that_was_deleted_is_not() {
    let (world, app) = watched(json!({}));
    lands_as(&world, &app, "failure", "git describe --exact-match");
    app.git(&["tag", "-am", "One", "v1"]);
    app.git(&["push", "-q", "--tags"]);
    world.run(&["run", "app", "v1"]).ok();
    app.git(&["push", "-q", "origin", ":v1"]);
    world.run(&["run", "app", "main"]).code(1);
}

#[test]
fn the_machines_git_settings_have_no_say_in_the_files() {
    let (world, app) = watched(json!({}));
    let check = r#"test $(cat lines auto.txt | wc -c) = 8; test -z "$(git status --porcelain)""#;
    let files = [("lines", "one\n"), ("auto.txt", "two\n"), (".gitattributes", "*.txt text=auto")];
    app.write(&files);
    let sha = app.land(&[("check.sh", check)]);
    for setting in ["core.autocrlf=true", "core.eol=crlf", "init.defaultRefFormat=reftable"] {
        let (key, value) = setting.split_once('=').unwrap();
        app.git(&["config", "--global", key, value]);
    }
    crate::support::write(&world.home().join(".config/git/attributes"), "* text eol=crlf");
    Ran::of(world.command(&["poll"]).env("GIT_DEFAULT_HASH", "sha256")).ok();
    assert_eq!(world.gh.latest(&sha).state, "success", "{}", world.log("app", &sha));
}

#[test]
fn a_workspace_is_private_and_below_no_hidden_folder_unless_the_user_moves_the_state() {
    let (world, app) = watched(json!({}));
    let is_private = r#"[ "$(stat -c %a ~/local-ci-work)" = 700 ]"#;
    lands_as(&world, &app, "success", &format!("! pwd -P | grep /[.] && {is_private}"));
    let elsewhere = world.home().join(".elsewhere");
    std::fs::rename(world.state(), &elsewhere).unwrap();
    std::os::unix::fs::symlink(elsewhere, world.state()).unwrap();
    app.land(&[("check.sh", "pwd -P | grep /.elsewhere/app/workspaces/")]);
    world.run(&["run", "app"]).ok();
    world.set("state", json!("~/.elsewhere"));
    world.run(&["run", "app"]).ok();
}

#[test]
fn a_damaged_mirror_or_workspace_is_made_again_within_the_run() {
    let (world, app) = watched(json!({}));
    lands_as(&world, &app, "success", "true");
    let empty = r#"chmod -R u+w . && find "$@" -type f -exec sh -c ': > "$0"' {} ';'"#;
    let (mirrors, workspaces) =
        (world.work().join("app/mirrors"), world.work().join("app/workspaces"));
    for damaged in
        [mirrors.join("origin/objects"), mirrors, workspaces.join("named/.indexes"), workspaces]
    {
        Ran::of(world.program("sh").args(["-c", empty, "sh", "."]).current_dir(damaged)).ok();
        lands_as(&world, &app, "success", "grep -q app README; git fsck");
    }
}

#[test]
fn a_file_that_has_not_changed_is_not_written_again() {
    let (world, app) = watched(json!({}));
    for _ in 0..2 {
        lands_as(
            &world,
            &app,
            "success",
            r#"echo "$PWD" $(stat -c '%i %y' README) >> "$SIGNALS/seen""#,
        );
    }
    assert_eq!(world.trace("seen")[0], world.trace("seen")[1]);
}

#[test]
fn many_commits_leave_few_packs() {
    let (world, app) = watched(json!({}));
    for number in 0..40 {
        lands_as(&world, &app, "success", &format!("git log --oneline >/dev/null # {number}"));
    }
    let packs = std::fs::read_dir(world.work().join("app/mirrors/origin/objects/pack")).unwrap();
    assert!(packs.count() < 100);
}
