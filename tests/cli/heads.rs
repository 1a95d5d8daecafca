//! A commit that is the head of several things, in turn or at once.

use serde_json::{Value, json};

use crate::pulls::pull;
use crate::support::{HOLD, Repo, World};

/// Notes what it runs as, and fails as any ref that has a signal `red-REF`.
const CHECK: &str = r#"echo "$LOCAL_CI_REF${LOCAL_CI_PR:+#$LOCAL_CI_PR}" | tee -a "$SIGNALS/ran"; test ! -e "$SIGNALS/red-$LOCAL_CI_REF""#;

fn entry(app: &Repo, mut more: Value) -> Value {
    (more["branches"], more["prs"]) = (json!(["main", "topic*"]), json!(true));
    more["check"] = more.get("check").cloned().unwrap_or(json!(CHECK));
    app.entry(more)
}

/// main and `topic-1` are green, and the second's head is given.
fn with_topic(more: Value) -> (World, Repo, String) {
    let world = World::new();
    let app = world.repo("app");
    world.configure(&[entry(&app, more)]);
    let sha = app.branch("topic-1", &[("new", "")]);
    assert_eq!(poll(&world), "main topic-1");
    (world, app, sha)
}

/// What ran. A second poll finds nothing to do.
#[track_caller]
fn poll(world: &World) -> String {
    let _ = std::fs::remove_file(world.signal("ran"));
    world.run(&["poll"]).ok();
    world.run(&["poll"]).ok().silent();
    world.trace("ran").join(" ")
}

fn point(app: &Repo, branch: &str, sha: &str) {
    app.git(&["push", "-q", "origin", &format!("{sha}:refs/heads/{branch}")]);
}

#[test]
fn a_topic_is_checked_again_as_a_pull_request_and_again_as_main() {
    let (world, app, sha) = with_topic(json!({}));
    world.gh.open_pulls(&[pull(1, &sha)]);
    assert_eq!(poll(&world), "topic-1#1");
    world.give_signal("red-main");
    point(&app, "main", &sha);
    assert_eq!(poll(&world), "main");
    assert_eq!(world.gh.latest(&sha).state, "failure");
    point(&app, "topic-2", &sha);
    assert_eq!(poll(&world), "");
}

#[test]
fn heads_that_come_at_once_share_a_run_unless_they_are_named_branches() {
    let (world, app) = World::with_app(json!({}));
    world.configure(&[
        app.entry(json!({ "check": CHECK, "prs": true, "branches": ["**", "stable"] }))
    ]);
    point(&app, "stable", &app.head());
    point(&app, "a", &app.head());
    let mut draft = pull(1, &app.branch("topic-1", &[]));
    draft["isDraft"] = json!(true);
    world.gh.open_pulls(&[draft, pull(2, &app.head())]);
    assert_eq!(poll(&world), "main stable topic-1#1");
}

#[test]
fn reuse_covers_a_fast_forward() {
    let (world, app, sha) = with_topic(json!({ "reuse": true }));
    point(&app, "main", &sha);
    assert_eq!(poll(&world), "");
    world.run(&["wait", "app", "main"]).ok().stdout("reused");
}

#[test]
fn wait_waits_for_the_named_branchs_own_run() {
    let (world, app, sha) = with_topic(json!({}));
    app.git(&["merge", "-q", "--ff-only", &sha]);
    point(&app, "main", &sha);
    world.run(&["wait", "app", "topic-1"]).ok();
    world.run_in(&app.clone, &["wait", "--timeout", "1ms"]).code(75);
    let wait = world.spawn(&["wait", "app", "main"]);
    wait.await_output("waiting for a verdict");
    world.give_signal("red-main");
    poll(&world);
    wait.finish().code(1).stdout("main  failure");
}

#[test]
fn a_cancelled_run_of_main_does_not_bring_back_the_topics_green() {
    let check = format!(r#"{CHECK}; [ ! -e "$SIGNALS/hold" ] || {{ {HOLD}; }}"#);
    let (world, app, sha) = with_topic(json!({ "check": check }));
    point(&app, "main", &sha);
    world.give_signal("hold");
    let running = world.spawn(&["poll"]);
    world.await_signal("ready");
    world.run(&["cancel"]).ok();
    running.finish().ok();
    assert_eq!(world.gh.latest(&sha).state, "error");
    assert_eq!(poll(&world), "");
}

#[test]
fn a_topic_never_replaces_the_verdict_of_a_pull_request_or_a_named_branch() {
    let (world, app, sha) = with_topic(json!({}));
    point(&app, "topic-2", &sha);
    world.give_signal("red-topic-1");
    world.gh.open_pulls(&[pull(1, &sha)]);
    poll(&world);
    world.run(&["run", "app", "topic-2"]).stderr("keeps its earlier verdict, failure");
    assert_eq!(world.gh.latest(&sha).state, "failure");

    // Its own branch stands for the pull request.
    std::fs::remove_file(world.signal("red-topic-1")).unwrap();
    world.run(&["run", "app", "topic-1"]).ok().stdout("#1 topic-1");
    assert_eq!(world.gh.latest(&sha).state, "success");

    world.give_signal("red-main");
    point(&app, "main", &sha);
    poll(&world);
    world.run(&["run", "app", "topic-1"]).stderr("keeps its earlier verdict, failure");
    assert_eq!(world.gh.latest(&sha).state, "failure");
}

#[test]
fn no_other_green_covers_a_named_branchs_red() {
    let (world, app, sha) = with_topic(json!({}));
    world.configure(&[app.entry(json!({ "check": CHECK, "branches": ["main", "stable"] }))]);
    world.gh.open_pulls(&[pull(1, &sha)]);
    world.give_signal("red-main");
    point(&app, "main", &sha);
    point(&app, "stable", &sha);
    assert_eq!(poll(&world), "main stable");
    app.git(&["checkout", "-q", "-B", "mine", &sha]);
    for args in [&["poll"][..], &["run"], &["run", "app", "#1"], &["run", "app", "stable"]] {
        world.run_in(&app.clone, args).ok();
        assert_eq!(world.gh.latest(&sha).state, "failure", "{args:?}");
        world.run(&["wait", "app", "stable"]).code(1).stdout("main  failure");
        assert_eq!(world.run(&["log", "app", "main"]).stdout, "main\n");
    }
    world.run(&["run", "app", &sha]).ok();
    assert_eq!(world.gh.latest(&sha).state, "success");
    world.run(&["wait", "app", "main"]).ok();
    assert_eq!(poll(&world), "");
}

#[test]
fn a_run_by_sha_is_not_mains_own_even_before_the_first_poll() {
    let (world, app) = World::with_app(json!({ "check": CHECK }));
    world.run(&["run", "app", &app.head()]).ok();
    world.run(&["wait", "app", "main", "--timeout", "1ms"]).code(75);
    assert_eq!(poll(&world), "main");
}

#[test]
fn a_run_that_the_first_release_recorded_answers_for_every_head() {
    let (world, app, sha) = with_topic(json!({}));
    let record = world.run_folder("app", 2).join("run.json");
    let mut run: Value = serde_json::from_str(&crate::support::read(&record)).unwrap();
    run.as_object_mut().unwrap().retain(|key, _| key != "context" && key != "branch");
    crate::support::write(&record, &run.to_string());
    point(&app, "main", &sha);
    assert_eq!(poll(&world), "");
    world.run(&["wait", "app", "main"]).ok();

    // Nor does that release note the context anywhere else.
    std::fs::remove_file(world.state().join("app/poll.json")).unwrap();
    world.configure(&[entry(&app, json!({ "context": "renamed" }))]);
    assert_eq!(poll(&world), "");
    let last = world.gh.statuses().pop().unwrap();
    assert_eq!([last.sha, last.context], [&sha, "renamed"]);
}

#[test]
fn watched_heads_get_their_verdicts_under_a_new_context_with_no_new_run() {
    let (world, app, sha) = with_topic(json!({}));
    world.give_signal("red-main");
    world.gh.fail("offline state=failure");
    let red = app.land(&[]);
    world.run(&["poll"]).ok();
    world.gh.recover();

    let before = world.gh.statuses().len();
    world.configure(&[entry(&app, json!({ "context": "renamed" }))]);
    assert_eq!(poll(&world), "");
    let posted: Vec<String> = (world.gh.statuses()[before..].iter())
        .map(|status| format!("{} {} {}", status.sha, status.context, status.state))
        .collect();
    let expected =
        [(&sha, "renamed success"), (&red, "renamed failure"), (&red, "local-ci failure")];
    assert_eq!(posted, expected.map(|(sha, rest)| format!("{sha} {rest}")));

    app.land(&[]);
    assert_eq!(poll(&world), "main");
    assert_eq!(world.gh.statuses().len(), before + 5);
}

#[test]
fn a_verdict_that_is_posted_again_is_never_older_than_the_latest() {
    let (world, app) = World::with_app(json!({ "check": CHECK }));
    poll(&world);
    let lib = world.repo("lib");
    let renamed = app.entry(json!({ "check": CHECK, "context": "renamed" }));
    world.configure(&[renamed, lib.entry(json!({ "branches": [] }))]);
    world.before_git(&format!("case $* in *lib.git*) {HOLD};; esac"));
    let slow = world.spawn(&["poll"]);
    world.await_signal("ready");
    world.give_signal("red-main");
    world.run(&["run", "app"]).code(1);
    world.give_signal("go");
    slow.finish().ok();
    assert_eq!(world.gh.statuses().pop().unwrap().state, "failure");
}
