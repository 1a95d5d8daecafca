//! Runs of commits that are no longer heads.

use serde_json::json;

use super::{poll_into, release, team, topics};
use crate::pulls::pull;
use crate::support::{is_alive, wait_until};

#[test]
fn a_new_head_cancels_the_old_ones_check_which_runs_again_if_it_comes_back() {
    for (slots, is_pull) in [(1, true), (1, false), (2, true)] {
        let (world, app) = team(slots, &json!({}));
        let point_at = |sha: &String| {
            app.git(&["push", "-qf", "origin", &format!("{sha}:refs/heads/topic-1")]);
            world.gh.open_pulls(&Vec::from_iter(is_pull.then(|| pull(1, sha))));
        };
        let (old, new) = (app.branch("a", &[("a", "")]), app.branch("b", &[("b", "")]));
        release(&world);
        world.give_signal(&format!("hold-{old}"));
        // More often than an error is tried again.
        for _ in 0..4 {
            point_at(&old);
            let poll = poll_into(&world, &[&old]);
            let check = world.await_pid(&format!("in-{old}"));
            point_at(&new);
            world.run(&["poll"]).ok();
            poll.finish().ok().stdout("error: superseded by");
            let status = world.gh.latest(&old);
            assert!(status.description.starts_with(&format!("superseded by {};", &new[..7])));
            assert!(status.state == "error" && !is_alive(check));
            assert_eq!(world.gh.latest(&new).state, "success");
        }
        point_at(&old);
        world.run(&["wait", "app", "topic-1", "--timeout", "1ms"]).code(75);
        world.run(&["wait", "app", &old]).code(1).stdout("superseded");
        std::fs::remove_file(world.signal(&format!("hold-{old}"))).unwrap();
        world.run(&["poll"]).ok();
        world.run(&["wait", "app", "topic-1"]).ok();
    }
}

#[test]
fn closing_a_pull_request_cancels_its_check_and_not_knowing_does_not() {
    let (world, app) = team(1, &json!({ "branches": ["main"] }));
    let [sha] = topics(&app);
    world.gh.open_pulls(&[pull(1, &sha)]);
    let poll = poll_into(&world, &[&sha]);
    world.gh.fail("502 pr list");
    world.run(&["poll"]).ok().silent();
    world.run(&["status"]).stdout("running");
    world.gh.recover();
    world.gh.open_pulls(&[]);
    world.run(&["poll"]).ok().silent();
    poll.finish().ok();
    assert_eq!(world.gh.story(&sha), "running, error");
    assert!(world.gh.latest(&sha).description.starts_with("superseded"));
}

#[test]
fn a_named_branchs_check_runs_to_its_end_and_before_the_next_heads() {
    for slots in [1, 2] {
        let (world, app) = team(slots, &json!({}));
        let old = app.land(&[("a", "")]);
        let poll = poll_into(&world, &[&old]);
        let new = app.land(&[("b", "")]);
        world.run(&["poll"]).ok().silent();
        release(&world);
        poll.finish().ok();
        assert_eq!(world.gh.story(&old), "running, success");
        assert_eq!(world.gh.story(&new), "queued, running, success");
    }
}

#[test]
fn a_commit_that_a_person_asked_for_or_that_is_another_topics_head_is_not_superseded() {
    let (world, app) = team(2, &json!({}));
    let [one, two] = topics(&app);
    let by_sha = world.spawn(&["run", "app", "topic-2"]);
    world.await_pid(&format!("in-{two}"));
    let poll = poll_into(&world, &[&one]);
    app.git(&[
        "push",
        "-q",
        "origin",
        &format!("{one}:refs/heads/topic-3"),
        ":topic-1",
        ":topic-2",
    ]);
    world.run(&["poll"]).ok().silent();
    release(&world);
    by_sha.finish().ok();
    poll.finish().ok();
    assert_eq!(world.verdicts("app"), ["success"; 3]);
}

#[test]
fn a_head_that_was_forced_away_since_the_listing_is_superseded_and_no_failed_checkout() {
    for moment in ["state=pending", " fetch "] {
        let (world, app) = team(1, &json!({}));
        let [old] = topics(&app);
        release(&world);
        let pause = format!(
            r#"case $* in *"{moment}"*) echo > "$SIGNALS/ready"; until [ -e "$SIGNALS/go" ]; do sleep 0.02; done;; esac"#
        );
        world.before_git(&pause);
        world.gh.set("hook", &pause);
        let poll = world.spawn(&["poll"]);
        wait_until("the run", || world.signal("ready").exists());
        let new = app.branch("topic-1", &[("new", "")]);
        app.git_in(&app.origin, &["prune", "--expire=now"]);
        world.give_signal("go");
        poll.finish().ok();
        let said = world.gh.latest(&old).description;
        assert!(said.starts_with(&format!("superseded by {}", &new[..7])), "{said}");
        assert_eq!(world.gh.latest(&new).state, "success");
    }
}
