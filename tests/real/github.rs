//! The main flows through the real gh, against a stub of GitHub's API.

use serde_json::{Value, json};

use crate::support::{BINARY, Ran, Repo, World};
use crate::tools::Stub;

fn start(settings: Value) -> (World, Repo, Stub) {
    let (world, app) = World::with_app(settings);
    let stub = Stub::start(&world);
    (world, app, stub)
}

fn describe(stub: &Stub, app: &Value) {
    stub.set("world.json", &json!({ "repos": { "owner/app": app, "owner/new": {} } }).to_string());
}

#[test]
fn verdicts_arrive_with_their_words_intact() {
    let (world, app, stub) =
        start(json!({ "check": "test ! -e broken", "context": "@ci/{owner} 🎉" }));
    let good = app.head();
    world.run(&["poll"]).ok();
    let bad = app.land(&[("broken", "")]);
    world.run(&["run", "app"]).code(1);
    assert_eq!(
        [stub.states(&good), stub.states(&bad)],
        [["pending", "success"], ["pending", "failure"]]
    );
    let last = stub.statuses().pop().unwrap();
    assert_eq!(last["context"], "@ci/{owner} ?");
    assert!(last["description"].as_str().unwrap().ends_with(&format!("log app/{bad}.log")));
}

#[test]
fn a_poll_works_in_crons_bare_environment() {
    let (world, app, stub) = start(json!({ "check": "true" }));
    world.set("path", json!([world.root.join("bin")]));
    let cron = || {
        let mut shell = std::process::Command::new("/bin/sh");
        shell.env_clear().envs([
            ("PATH", "/usr/bin:/bin"),
            ("SHELL", "/bin/sh"),
            ("LOGNAME", "ci"),
        ]);
        Ran::of(shell.env("HOME", world.home()).current_dir(world.home()).args([
            "-c",
            r#""$0" poll"#,
            BINARY,
        ]))
    };
    cron().ok();
    cron().ok().silent();
    assert_eq!(stub.states(&app.head()), ["pending", "success"]);
}

#[test]
fn settings_that_colour_ghs_output_change_nothing_and_every_page_of_pulls_is_seen() {
    let (world, app, stub) =
        start(json!({ "check": "true", "branches": [], "pr_authors": ["renovate[bot]"] }));
    let (oldest, bots) = (app.branch("pr-1", &[("a", "")]), app.branch("pr-2", &[("b", "")]));
    let mut pulls = vec![
        json!({ "number": 1, "headRefOid": oldest }),
        json!({ "number": 2, "headRefOid": bots, "author": "renovate[bot]" }),
        json!({ "number": 3, "author": "dependabot[bot]" }),
        json!({ "number": 4, "author": null }),
    ];
    pulls.extend((5..=250).map(|number| json!({ "number": number, "isCrossRepository": true })));
    describe(&stub, &json!({ "prs": pulls }));
    let noise = ["CLICOLOR_FORCE", "GH_FORCE_TTY", "GH_DEBUG", "DEBUG"].map(|name| (name, "1"));
    Ran::of(world.command(&["poll", "--prs"]).envs(noise)).ok();
    assert_eq!(world.verdicts("app"), ["success"; 2]);
    assert_eq!(stub.states(&oldest), ["pending", "success"]);
    assert_eq!(stub.states(&bots), ["pending", "pending", "success"]);
    let said = stub.statuses().pop().unwrap()["description"].to_string();
    assert!(said.contains(&format!("; base {}", &app.head()[..7])), "{said}");
}

#[test]
fn each_way_that_github_fails_is_explained_and_loses_no_verdict() {
    for (mode, words, next) in [
        ("502", "HTTP 502", "poll"),
        ("drop", "no answer from GitHub", "poll"),
        ("hang", "timed out", "poll"),
        ("401", "keyring", "post"),
        ("403", "no write access", "post"),
        ("404", "no write access", "post"),
        ("422", "description is too long", "post"),
    ] {
        let (world, app, stub) = start(json!({ "check": "true" }));
        world.set("network_timeout", json!(if mode == "hang" { 5 } else { 60 }));
        stub.set("fail", &format!("{mode} success"));
        world.run(&["poll"]).ok().stderr("could not post").stderr(words);
        stub.set("fail", "");
        world.run(&[next]).ok();
        assert_eq!(stub.states(&app.head()), ["pending", "success"], "{mode}");
    }
}

#[test]
fn rate_limits_stop_all_calls() {
    for mode in ["429", "primary", "secondary"] {
        let (world, _app, stub) = start(json!({ "check": "true" }));
        stub.set("fail", mode);
        world.run(&["poll"]).ok().stderr("rate limit holds until");
        world.run(&["post"]).code(1);
        assert_eq!(
            crate::support::read(&stub.dir.join("requests.jsonl")).lines().count(),
            1,
            "{mode}"
        );
    }
}

#[test]
fn a_renamed_repo_and_an_enterprise_host_are_reached() {
    let (world, app, stub) =
        start(json!({ "check": "true", "slug": "git.corp.example/owner/app" }));
    describe(&stub, &json!({ "renamed_to": "owner/new" }));
    world.run(&["poll"]).ok().omits("could not");
    assert_eq!(stub.statuses().pop().unwrap()["repo"], "owner/new");
    assert_eq!(stub.states(&app.head()), ["pending", "success"]);
}

#[test]
fn a_verdict_by_hand_leaves_a_polled_one_in_place() {
    let (world, app, stub) = start(json!({ "check": "false" }));
    let sha =
        app.land(&[(".local-ci.json", &crate::support::manifest(&json!([{ "run": "true" }])))]);
    app.pose_as("https://github.com/owner/app.git");
    world.run(&["poll"]).ok();
    std::fs::remove_file(world.config_file()).unwrap();
    world.run_in(&app.clone, &["run"]).ok().stderr("a machine that polls");
    assert_eq!(stub.states(&sha), ["pending", "failure"]);
}

#[test]
fn a_commit_that_is_not_pushed_is_posted_once_it_is() {
    let (world, app) = World::with_checks(&json!([{ "run": "true" }]));
    let stub = Stub::start(&world);
    app.pose_as("https://github.com/owner/app.git");
    describe(&stub, &json!({ "git_dir": app.origin }));
    let sha = app.commit(&[("a", "")]);
    world.run_in(&app.clone, &["run"]).ok().stderr("not pushed");
    app.git(&["push", "-q", "origin", "HEAD"]);
    world.run(&["post"]).ok();
    assert_eq!(stub.states(&sha), ["success"]);
}
