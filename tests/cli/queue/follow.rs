//! `"pr_check": "follow"`.

use serde_json::json;

use super::{CHECK, entry, poll_into, queued, release, team, topics};
use crate::pulls::pull;
use crate::support::{Repo, World};

/// Pull request 1 is green, and main has moved since. It fails where `f0` meets `clash`.
fn after_a_merge(file: &str) -> (World, Repo, String) {
    let check = format!("{CHECK}; test ! -e f0 || test ! -e clash");
    let (world, app) = team(1, &json!({ "check": check }));
    let [sha] = topics(&app);
    world.gh.open_pulls(&[pull(1, &sha)]);
    release(&world);
    world.run(&["poll"]).ok();
    app.land(&[(file, "")]);
    world.run(&["poll"]).ok();
    assert_eq!(world.trace("ran"), ["topic-1", "main"], "`merge` does not follow");
    world.configure(&[entry(&app, &json!({ "check": check, "pr_check": "follow" }))]);
    (world, app, sha)
}

#[test]
fn a_green_pull_request_is_checked_again_last_and_with_no_pending() {
    let (world, app, sha) = after_a_merge("harmless");
    let mut draft = pull(2, &app.branch("topic-2", &[]));
    draft["isDraft"] = json!(true);
    world.gh.open_pulls(&[pull(1, &sha), draft]);
    world.run(&["poll"]).ok();
    world.run(&["poll"]).ok().silent();
    assert_eq!(world.trace("ran")[2..], ["topic-2", "topic-1"]);
    assert!(world.gh.latest(&sha).description.ends_with(&app.head()[..7]));

    app.land(&[("clash", "")]);
    world.run(&["poll"]).ok();
    app.land(&[("more", "")]);
    world.run(&["poll"]).ok();
    assert_eq!(world.gh.story(&sha), "running, success, success, failure");
}

#[test]
fn it_gives_way_to_a_new_head_and_to_a_run_by_hand_and_leaves_no_trace_on_github() {
    let (world, app, sha) = after_a_merge("clash");
    world.give_signal(&format!("hold-{sha}"));
    let poll = poll_into(&world, &[&sha]);
    let new = app.branch("topic-2", &[]);
    world.run(&["poll"]).ok().silent();
    poll.finish().ok();
    assert_eq!(world.gh.latest(&new).state, "success");

    let poll = poll_into(&world, &[&sha]);
    world.run(&["run", "app", "main"]).ok();
    poll.finish().ok();
    assert_eq!(world.gh.story(&sha), "running, success");
    world.run(&["wait", "app", "#1"]).ok();

    world.run(&["poll", "--limit", "0"]).ok();
    assert_eq!(queued(&world), ["topic-1"]);
    std::fs::remove_file(world.signal(&format!("hold-{sha}"))).unwrap();
    world.run(&["poll"]).ok();
    assert_eq!(world.gh.story(&sha), "running, success, failure");
}
