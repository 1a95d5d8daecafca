//! The workdir holds exactly the commit, and nothing of the user's is harmed.

use std::path::PathBuf;

use serde_json::json;

use crate::support::{Repo, World, read, write, write_script};

/// `app` with a worktree as its workdir, and a check that runs the commit's `check.sh`.
fn with_workdir() -> (World, Repo, PathBuf) {
    let world = World::new();
    let app = world.repo("app");
    let workdir = app.worktree();
    world.configure(&[app.entry(json!({ "workdir": workdir, "check": "sh -e check.sh", "allow_edits": ["README", "dir", "lib"] }))]);
    (world, app, workdir)
}

/// Runs `test` in a workdir, then in a workspace.
fn in_both_kinds(test: impl Fn(&World, &Repo)) {
    let (world, app, _) = with_workdir();
    test(&world, &app);
    let (world, app) = World::with_app(json!({ "check": "sh -e check.sh", "allow_edits": ["**"] }));
    test(&world, &app);
}

#[track_caller]
fn lands_as(world: &World, app: &Repo, verdict: &str, script: &str) {
    let sha = app.land(&[("check.sh", script)]);
    let poll = world.run(&["poll"]).ok().omits("could not");
    assert_eq!(world.gh.latest(&sha).state, verdict, "{poll:?}\n{}", world.log("app", &sha));
}

#[test]
fn none_of_the_users_refs_config_or_hooks_are_touched() {
    let (world, app, _) = with_workdir();
    let before_push = app.head();
    app.land(&[("check.sh", "true")]);
    app.git(&["push", "-q", "origin", "HEAD:refs/tags/v1"]);
    // As if a colleague had pushed: the user's clone has not heard of it.
    app.git(&["reset", "-q", "--hard", &before_push]);
    app.git(&["update-ref", "refs/remotes/origin/main", &before_push]);
    app.git(&["reflog", "expire", "--expire=all", "--all"]);
    app.git(&["gc", "-q", "--prune=now"]);
    app.git(&["tag", "only-local"]);
    app.git(&["config", "fetch.prune", "true"]);
    app.git(&["config", "fetch.pruneTags", "true"]);
    for hook in ["post-checkout", "reference-transaction", "post-index-change"] {
        write_script(&app.clone.join(".git/hooks").join(hook), r#"echo > "$SIGNALS/hook""#);
    }
    let users = || {
        (
            app.git(&["for-each-ref"]),
            read(&app.clone.join(".git/config")),
            std::fs::read(app.clone.join(".git/index")).unwrap(),
        )
    };
    let before = users();

    world.run(&["poll"]).ok().stdout("success");
    world.run(&["run", "app", "v1"]).ok();
    assert_eq!(users(), before);
    assert!(!world.signal("hook").exists());
}

#[test]
fn a_workdir_with_changes_that_are_not_ours_is_refused_untouched() {
    let (world, app, workdir) = with_workdir();
    app.land(&[("check.sh", "true")]);
    write(&workdir.join("README"), "my edit");
    world.run(&["run", "app"]).code(2).stderr("modified tracked files (README)");
    app.git_in(&workdir, &["update-index", "--assume-unchanged", "README"]);
    world.run(&["run", "app"]).code(2).stderr("hides files from git (README)");
    assert_eq!(read(&workdir.join("README")), "my edit");

    app.git_in(&workdir, &["update-index", "--no-assume-unchanged", "README"]);
    app.git_in(&workdir, &["checkout", "."]);
    let lock = PathBuf::from(app.git_in(&workdir, &["rev-parse", "--absolute-git-dir"]))
        .join("index.lock");
    write(&lock, "");
    world.run(&["run", "app"]).code(2).stderr("locked by another git");
    assert!(lock.exists() && world.gh.calls().is_empty() && world.rows("app").is_empty());
}

#[test]
fn a_checks_edits_and_leftovers_never_reach_the_next_commit_and_are_kept() {
    let (world, app, _) = with_workdir();
    let mess = "echo x >> README; mkdir -p empty/deep out; echo made > out/gen";
    lands_as(&world, &app, "success", mess);
    lands_as(&world, &app, "failure", "test -f out/gen");
    lands_as(
        &world,
        &app,
        "success",
        "test \"$(cat README)\" = app; test ! -e empty; test ! -e out",
    );
    let kept = world.run_folder("app", 1).join("workdir");
    assert!(read(&kept.join("changes.patch")).contains("+appx"));
    assert_eq!(read(&kept.join("files/out/gen")), "made\n");
}

#[test]
fn no_use_of_git_by_a_check_outlasts_its_run() {
    in_both_kinds(|world, app| {
        app.land(&[("dir/file", "kept")]);
        for mess in [
            "echo x > new; git add -A; git commit -qm mine",
            "git update-index --skip-worktree README; echo x >> README",
            "git checkout -qb side; git rm -q README",
            "echo new > .gitignore; echo x > new",
            "rm -r dir; ln -s .. dir",
            "git init -q new; touch \"$(git rev-parse --git-path index.lock)\"",
            "echo x > dir/file; echo x > dir/new; chmod a-w dir",
        ] {
            lands_as(world, app, "success", mess);
            lands_as(
                world,
                app,
                "success",
                "test \"$(cat README dir/*)\" = appkept; test ! -e new; test \"$(git rev-parse HEAD)\" = $LOCAL_CI_SHA",
            );
        }
    });
}

#[test]
fn ignored_files_and_earlier_untracked_ones_stay() {
    let (world, app, workdir) = with_workdir();
    write(&workdir.join("notes/mine.txt"), "mine");
    app.land(&[(".gitignore", "cache/\n")]);
    lands_as(&world, &app, "success", "mkdir cache; touch cache/warm notes/new; git add notes");
    app.land(&[(".gitignore", "")]);
    lands_as(&world, &app, "success", "test -f cache/warm; test ! -e notes/new");
    assert_eq!(read(&workdir.join("notes/mine.txt")), "mine");
    assert!(workdir.join("cache/warm").exists());
}

#[test]
fn a_file_in_the_commits_way_is_kept_for_good() {
    let (world, app, workdir) = with_workdir();
    write(&workdir.join(".env"), "my secret");
    write(&workdir.join("conf"), "a file where a folder comes");
    app.write(&[(".env", "theirs"), ("conf/a", "")]);
    lands_as(&world, &app, "success", "grep theirs .env; test -f conf/a");
    lands_as(&world, &app, "success", "true");
    world.set("keep", json!({ "size": 1 }));
    world.run(&["prune"]).ok().stdout("freed");
    assert_eq!(read(&world.run_folder("app", 1).join("displaced/.env")), "my secret");
    assert!(world.run_folder("app", 1).join("displaced/conf").is_file());
}

#[test]
fn submodules_are_brought_to_the_commit_cleaned_and_taken_away() {
    in_both_kinds(|world, app| {
        let lib = world.repo("lib");
        lib.land(&[("test.sh", "true")]);
        app.git(&["submodule", "add", "-q", "../lib.git", "lib"]);
        app.git(&["config", "--remove-section", "submodule.lib"]);
        let config = read(&app.clone.join(".git/config"));
        lands_as(world, app, "success", "sh lib/test.sh; echo x >> lib/README; touch lib/gen");
        lands_as(world, app, "success", "test \"$(cat lib/README)\" = lib; test ! -e lib/gen");

        lib.land(&[("test.sh", "false")]);
        app.git(&["-C", "lib", "pull", "-q"]);
        lands_as(world, app, "failure", "sh lib/test.sh");

        assert_eq!(read(&app.clone.join(".git/config")), config);
        app.git(&["rm", "-q", "lib"]);
        lands_as(world, app, "success", "test ! -e lib");
    });
}

#[test]
fn a_change_of_attributes_reaches_files_that_did_not_change() {
    in_both_kinds(|world, app| {
        lands_as(world, app, "success", "true");
        app.write(&[("lines", "one\n")]);
        lands_as(world, app, "success", "test $(wc -c < lines) = 4");
        app.write(&[(".gitattributes", "lines text eol=crlf\n")]);
        lands_as(world, app, "success", "test $(wc -c < lines) = 5");
    });
}

#[test]
fn a_file_that_was_committed_against_its_attributes_wedges_nothing() {
    let (world, app, workdir) = with_workdir();
    app.commit(&[("dos.txt", "one\r\n")]);
    app.write(&[(".git/info/attributes", "*.txt -text\n"), (".gitattributes", "*.txt text\n")]);
    app.land(&[("check.sh", "touch dos.txt")]);
    std::fs::remove_file(app.clone.join(".git/info/attributes")).unwrap();
    world.run(&["poll"]).ok();
    assert_eq!(app.git_in(&workdir, &["status", "--porcelain"]), " M dos.txt");
    world.run(&["run", "app"]).ok();
    write(&workdir.join("dos.txt"), "two\r\n");
    world.run(&["run", "app"]).code(2).stderr("modified tracked files (dos.txt)");
}

#[test]
fn a_workdir_that_a_check_wrecked_is_refused_and_can_be_given_up() {
    let (world, app, _) = with_workdir();
    lands_as(&world, &app, "success", "rm .git");
    app.land(&[("check.sh", "true")]);
    world.run(&["poll"]).code(1).stderr("not the top folder of a git checkout");
    world.configure(&[app.entry(json!({ "check": "true" }))]);
    write(&world.state().join("app/workdir.json"), "");
    world.run(&["poll"]).ok().stdout("success");
}

#[test]
fn an_edit_made_during_the_fetch_is_kept() {
    let (world, app, workdir) = with_workdir();
    world.gh.set(
        "hook",
        &format!("case $call in *pending*) echo mine > '{}/README';; esac", workdir.display()),
    );
    lands_as(&world, &app, "success", "test \"$(cat README)\" = app");
    assert!(read(&world.run_folder("app", 1).join("displaced/changes.patch")).contains("+mine"));
}

#[test]
fn a_file_in_a_submodules_way_is_kept() {
    let (world, app, workdir) = with_workdir();
    let lib = world.repo("lib");
    app.git(&["submodule", "add", "-q", "../lib.git", "lib"]);
    lands_as(&world, &app, "success", "true");
    write(&workdir.join("lib/notes"), "mine");
    lib.land(&[("notes", "theirs")]);
    app.git(&["-C", "lib", "pull", "-q"]);
    lands_as(&world, &app, "success", "grep theirs lib/notes");
    assert_eq!(read(&world.run_folder("app", 2).join("displaced/lib/notes")), "mine");
}

#[test]
fn leftovers_that_could_not_be_cleared_never_pass_for_the_users_files() {
    let (world, app, workdir) = with_workdir();
    app.land(&[("check.sh", "touch gen; echo junk > \"$(git rev-parse --git-path index)\"")]);
    world.run(&["poll"]).stderr("could not put the workdir");
    app.land(&[("check.sh", "test -f gen")]);
    world.run(&["poll"]).code(1).stderr("fix that, or delete the workdir");
    app.git_in(&workdir, &["read-tree", "HEAD"]);
    world.run(&["poll"]).ok().stdout("failure");
}

#[test]
fn an_edit_fails_the_check_there_too_and_fresh_is_refused() {
    let (world, app, workdir) = with_workdir();
    app.write(&[("source", "bad")]);
    lands_as(&world, &app, "failure", "echo good > source");
    assert_eq!(read(&workdir.join("source")), "bad");
    assert_eq!(read(&world.run_folder("app", 1).join("workdir/files/source")), "good\n");
    world.run(&["run", "app", "--fresh"]).code(2).stderr("clean -ffdX");
}

#[test]
fn an_unreachable_submodule_is_skipped_if_it_is_marked_so_and_else_fails_the_checkout() {
    in_both_kinds(|world, app| {
        let lib = world.repo("enospc-tests");
        app.git(&["submodule", "add", "-q", "../enospc-tests.git", "enospc-tests"]);
        app.git(&["config", "--remove-section", "submodule.enospc-tests"]);
        std::fs::remove_dir_all(&lib.origin).unwrap();
        lands_as(world, app, "error", "true");
        assert!(world.gh.latest(&app.head()).description.starts_with("checkout failed"));

        app.git(&["config", "-f", ".gitmodules", "submodule.enospc-tests.update", "none"]);
        lands_as(world, app, "success", "test -d enospc-tests; test ! -e enospc-tests/README");
    });
}
