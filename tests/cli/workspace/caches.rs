//! What stays in a workspace, for whom, and for how long.

use serde_json::json;

use super::{lands_as, polls_as, topic_is, watched};
use crate::support::{HOLD, Ran, World};

#[test]
fn the_paths_in_cache_stay_and_the_commits_own_files_win() {
    let cache = json!(["/deps/", "**/node_modules", "build/keep", "mixed", "*.db"]);
    let (world, app) = watched(json!({ "cache": cache, "allow_edits": ["mixed"] }));
    app.write(&[("web/index", ""), ("mixed/tracked", "own")]);
    let kept = "deps/a/b web/node_modules/c build/keep/d mixed/e test.db";
    let gone = "build/other web/deps/a web/test.db";
    let fill = format!(
        "for f in {kept} {gone}; do install -D README $f; done; echo x > mixed/tracked; chmod a-w deps/a deps"
    );
    lands_as(&world, &app, "success", &fill);
    let check =
        format!("cat {kept}; for f in {gone}; do test ! -e $f; done; grep -x own mixed/tracked");
    lands_as(&world, &app, "success", &check);
    app.write(&[("test.db", "committed")]);
    lands_as(&world, &app, "success", "grep committed test.db; cat deps/a/b");
}

#[test]
fn a_source_that_the_commit_deleted_is_no_cache() {
    for mess in ["touch vendor/own", "chmod 700 .", "chmod 700 vendor", "true"] {
        let (world, app) = watched(json!({ "cache": ["vendor"] }));
        app.write(&[("vendor/own", "")]);
        lands_as(&world, &app, "success", &format!("touch vendor/fetched; {mess}"));
        app.git(&["rm", "-q", "vendor/own"]);
        lands_as(&world, &app, "success", "test ! -e vendor/own; test -e vendor/fetched");
    }
}

#[test]
fn a_checkout_that_fails_costs_no_cache() {
    let (world, app) = watched(json!({ "cache": ["kept"] }));
    lands_as(&world, &app, "success", "touch kept other");
    let missing = "[submodule \"gone\"]\npath = gone\nurl = ../gone.git\n";
    app.write(&[(".gitmodules", missing)]);
    std::fs::create_dir(app.clone.join("gone")).unwrap();
    app.git(&["update-index", "--add", "--cacheinfo", &format!("160000,{},gone", app.head())]);
    let broken = app.land(&[]);
    world.run(&["poll"]).ok();
    assert!(world.gh.latest(&broken).description.contains("checkout failed"));
    app.git(&["rm", "-qf", "gone", ".gitmodules"]);
    lands_as(&world, &app, "success", "test -e kept; test ! -e other");
}

#[test]
fn a_commit_may_name_its_caches_but_the_config_wins() {
    let (world, app) = watched(json!({}));
    lands_as(&world, &app, "success", "touch own configured");
    app.write(&[(".local-ci.json", "\u{feff}{\"cache\": [\"own\"]}\r\n")]);
    lands_as(&world, &app, "success", "test -e own; test ! -e configured; touch configured");
    world.configure(&[app.entry(json!({ "check": "sh -e check.sh", "cache": ["configured"] }))]);
    lands_as(&world, &app, "success", "test ! -e own; test -e configured");
}

#[test]
fn a_cache_outside_the_repository_is_refused() {
    for glob in ["../up", "~/.cache", "/", "a/[b"] {
        let (world, _app) = watched(json!({ "cache": [glob] }));
        world.run(&["poll"]).code(2).stderr("repos[0].cache").stderr(glob);
    }
}

#[test]
fn nothing_is_put_back_through_a_link() {
    let (world, app) = watched(json!({ "cache": ["out/kept"] }));
    lands_as(&world, &app, "success", "mkdir out; touch out/kept");
    std::os::unix::fs::symlink(world.signal(""), app.clone.join("out")).unwrap();
    lands_as(&world, &app, "success", "test ! -e out/kept");
}

#[test]
fn no_cache_of_a_topic_a_pull_request_or_a_run_by_hand_reaches_a_named_branch() {
    let (world, app) = watched(json!({ "cache": ["cache"], "prs": true }));
    let caches = r#"cache "$LOCALCI_TASK_CACHE_DIR/f" "$LOCALCI_CACHE_DIR/f""#;
    let poison = format!("touch {caches}");
    let is_clean = format!("for file in {caches}; do test ! -e \"$file\"; done");
    lands_as(&world, &app, "success", &is_clean);
    topic_is(&world, &app, "success", &poison, &[]);
    topic_is(&world, &app, "success", &format!("cat {caches}"), &[]);
    let pull = app.commit(&[("check.sh", &poison)]);
    app.git(&["push", "-q", "origin", "HEAD:refs/pull/1/head"]);
    world.gh.open_pulls(&[crate::pulls::pull(1, &pull)]);
    polls_as(&world, &pull, "success");
    world.run(&["run", "app", &pull]).ok();
    world.run_in(&app.clone, &["run"]).ok();
    lands_as(&world, &app, "success", &is_clean);
    world.run(&["run", "app", "main"]).ok();
}

#[test]
fn a_cache_that_is_dated_in_the_future_is_dropped() {
    let (world, app) = watched(json!({ "cache": ["early", "late"] }));
    lands_as(&world, &app, "success", "mkdir early late; touch early/o; touch -d tomorrow late/o");
    let kept = r#""$LOCALCI_TASK_CACHE_DIR/o""#;
    lands_as(&world, &app, "success", &format!("test -e early/o; test ! -e late; touch {kept}"));
    lands_as(&world, &app, "success", &format!("test -e {kept}; touch -d tomorrow {kept}"));
    lands_as(&world, &app, "success", &format!("test ! -e {kept}"));
}

#[test]
fn fresh_drops_the_caches() {
    let check = r#"for f in cache "$LOCALCI_TASK_CACHE_DIR/f" "$LOCALCI_CACHE_DIR/f"; do echo >> "$f"; wc -l < "$f"; done | xargs >> "$SIGNALS/warmth""#;
    let (world, _app) = World::with_app(json!({ "check": check, "cache": ["cache"] }));
    for flags in [&[][..], &[], &["--fresh"], &[]] {
        world.run(&[&["run", "app", "main"], flags].concat()).ok();
    }
    assert_eq!(world.trace("warmth"), ["1 1 1", "2 2 2", "1 1 1", "2 2 2"]);
}

#[test]
fn prune_counts_idle_workspaces_and_removes_them_but_never_one_in_use() {
    let (world, app) = watched(json!({ "cache": ["cache"] }));
    lands_as(&world, &app, "success", "true");
    topic_is(&world, &app, "success", "head -c 3000000 /dev/zero > cache", &[]);
    world
        .run(&["prune"])
        .ok()
        .stdout("nothing to prune")
        .stdout("workspaces and caches take 2.9 MiB");

    // The caches are over the limit, and that costs no log.
    world.set("keep", json!({ "size": "1MB" }));
    app.land(&[("check.sh", &format!("{HOLD}; git fsck"))]);
    let poll = world.spawn(&["poll"]);
    world.await_signal("ready");
    world
        .run(&["prune", "--dry-run"])
        .ok()
        .stdout("would free 2.9 MiB")
        .stdout("workspaces/topics");
    assert!(world.workspace("app", "topics").exists());
    world.run(&["prune"]).ok().stdout("workspaces/topics").omits("named").omits("logs");
    assert!(!world.workspace("app", "topics").exists());
    world.give_signal("go");
    poll.finish().ok().stdout("success");

    world.set("keep", json!({ "size": 1 }));
    world.run(&["prune"]).ok().stdout("workspaces/named").stdout("mirrors");
    lands_as(&world, &app, "success", "test ! -e cache");
}

#[test]
fn the_daily_prune_spares_a_workspace_that_was_used_that_day() {
    let (world, app) = watched(json!({}));
    lands_as(&world, &app, "success", "true");
    topic_is(&world, &app, "success", "true", &[]);
    world.set("keep", json!({ "size": 1 }));
    let age = "touch -d '2 days ago' .last-prune ~/local-ci-work/app/workspaces/topics.lock";
    Ran::of(world.program("sh").args(["-c", age]).current_dir(world.state())).ok();
    world.run(&["poll"]).ok().silent();
    assert_eq!(
        ["named", "topics"].map(|lane| world.workspace("app", lane).exists()),
        [true, false]
    );
}
