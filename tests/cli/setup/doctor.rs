//! `local-ci doctor`.

use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use crate::support::{BINARY, Ran, Repo, World, write, write_script};

/// A machine that is set up and has polled.
fn healthy(settings: Value) -> (World, Repo) {
    let (world, app) = World::with_app(settings);
    world.set("path", json!([world.root.join("bin"), which::which("git").unwrap().parent()]));
    // Under cron the fake is told nothing, so it looks beside itself.
    for file in ["fail", "repo.json"] {
        std::os::unix::fs::symlink(world.gh.dir.join(file), world.root.join("bin").join(file))
            .unwrap();
    }
    world.tool("crontab", &format!("echo '*/10 * * * * {BINARY} poll'"));
    world.run(&["poll", "--limit", "0"]);
    (world, app)
}

/// The subjects at fault. Each must come with its fix.
fn faults(ran: &Ran) -> Vec<String> {
    let findings = ran.json();
    let faults = findings.as_array().unwrap().iter().filter(|finding| finding["level"] == "fault");
    faults
        .inspect(|fault| assert!(fault["fix"].is_string(), "{fault}"))
        .map(|fault| fault["subject"].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn a_sound_machine_passes_and_nothing_is_posted() {
    let (world, _app) = healthy(json!({ "check": "cd sub && make", "requires": ["sh"] }));
    let ran = world
        .run(&["doctor"])
        .ok()
        .omits("FAULT")
        .stdout("ok     app: GitHub: signed in, with write access to owner/app");
    ran.stdout("ok     app: origin: has main")
        .stdout("ok     under cron")
        .stdout("ok     last poll");
    assert!(!world.gh.calls().concat().contains("POST"));
}

#[test]
fn each_fault_is_found_and_comes_with_its_fix() {
    let (world, app) = healthy(json!({ "check": "true" }));
    let workdir = app.worktree();
    write(&workdir.join("README"), "edited");
    let entry = |name: &str, mut settings: Value| {
        (settings["name"], settings["context"]) = (name.into(), name.into());
        app.entry(settings)
    };
    world.set("repos", json!([
        entry("dirty", json!({ "workdir": workdir })),
        entry("gone", json!({ "remote": "/no/such/origin" })),
        entry("typo", json!({ "branches": ["mian"] })),
        entry("bare", json!({ "check": "frob all", "requires": [{ "tool": "nicate", "install": "apt install nicate" }] })),
    ]));
    world.tool("crontab", "echo '* * * * * local-ci poll'");
    let stamp = std::fs::File::open(world.state().join(".last-poll")).unwrap();
    stamp.set_modified(SystemTime::now() - Duration::from_hours(48)).unwrap();

    let ran = world.run(&["doctor", "--json"]).code(1).stdout("apt install nicate");
    assert_eq!(
        faults(&ran),
        [
            "dirty: workdir",
            "gone: origin",
            "typo: origin",
            "bare: nicate",
            "bare: frob",
            "timer",
            "last poll"
        ]
    );
}

#[test]
fn sign_in_and_write_access_are_told_apart() {
    let (world, _app) = healthy(json!({ "check": "true" }));
    for (file, content, words) in [
        (
            "repo.json",
            r#"{"private":true,"permissions":{"push":false}}"#,
            "no write access to owner/app",
        ),
        ("repo.json", r#"{"private":true,"archived":true}"#, "fix: gh repo unarchive owner/app"),
        ("fail", "404 repos/", "cannot see owner/app"),
        (
            "fail",
            "signed-out repos/",
            "fix: gh auth login --hostname github.com --insecure-storage",
        ),
        ("fail", "offline repos/", "no answer from GitHub"),
    ] {
        world.gh.set(file, content);
        world.run(&["doctor"]).code(1).stdout(words);
    }
}

#[test]
fn what_works_only_in_this_shell_is_a_fault_under_cron() {
    let (world, _app) = healthy(json!({ "check": "frob" }));
    write_script(&world.root.join("mine/frob"), "");
    write(&world.root.join("bin/hook"), r#"[ -n "${GH_TOKEN:-}" ] || [ "$1" != api ] || exit 4"#);
    let doctor = || {
        let path = format!("{}/mine:/usr/bin:/bin", world.root.display());
        Ran::of(
            world.command(&["doctor", "--json"]).env("PATH", path).env("GH_TOKEN", "in this shell"),
        )
    };
    assert_eq!(faults(&doctor().code(1)), ["under cron: app: GitHub", "under cron: app: frob"]);

    let path = format!("{}/mine:/usr/bin:/bin", world.root.display());
    world.tool(
        "crontab",
        &format!("printf '%s\\n' PATH={path} GH_TOKEN=set '* * * * * {BINARY} poll'"),
    );
    doctor().ok();
}

#[test]
fn a_missing_or_bad_config_and_a_missing_timer_are_faults() {
    let world = World::new();
    world.tool("crontab", "echo 'no crontab for test' >&2; exit 1");
    world
        .run(&["doctor"])
        .code(1)
        .stdout("FAULT  config: there is no config")
        .stdout("fix: local-ci install cron");
    write(&world.home().join(".config/systemd/user/timers.target.wants/local-ci.timer"), "");
    world.run(&["doctor"]).stdout("ok     timer");
    write(&world.config_file(), r#"{"repo": []}"#);
    world.run(&["doctor"]).code(1).stdout("fix: did you mean `repos`?");
}

#[test]
fn the_line_that_install_added_counts_before_a_broken_one_of_the_users() {
    let (world, _app) = healthy(json!({ "check": "true" }));
    world.tool("crontab", &format!("echo '* * * * * local-ci poll'; echo '* * * * * {BINARY} poll # added by local-ci install cron'"));
    world.run(&["doctor"]).ok().stdout("ok     timer");
}

#[test]
fn a_glob_that_matches_only_tags_is_named() {
    let (world, app) = World::with_app(json!({ "check": "true", "branches": ["main", "v*"] }));
    world.run(&["doctor"]).omits("tags are not polled");
    app.git(&["push", "-q", "origin", "HEAD:refs/tags/v1.0"]);
    world.run(&["doctor"]).stdout("`v*` in `branches` matches only tags, and tags are not polled");
    app.branch("v2", &[]);
    world.run(&["doctor"]).omits("tags are not polled");
}
