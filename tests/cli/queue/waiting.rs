//! Heads that have to wait: how they show, and how their `queued` always ends.

use serde_json::json;

use super::{CHECK, entry, poll_into, queued, release, team, topics};
use crate::pulls::pull;
use crate::support::{Ran, Repo, World, write, write_script};

/// A poll has checked `topic-1`, and has left this head of `topic-2` waiting.
fn with_topic_2_queued() -> (World, Repo, String) {
    let (world, app) = team(1, &json!({}));
    let [_, second] = topics(&app);
    release(&world);
    world.run(&["poll", "--limit", "1"]).ok();
    (world, app, second)
}

#[test]
fn a_busy_poll_is_silent_and_shows_each_waiting_head_once() {
    let (world, app) = team(1, &json!({}));
    world.configure(&[entry(&app, &json!({ "branches": ["main", "topic*", "missing"] }))]);
    let [first, topic] = topics(&app);
    let poll = poll_into(&world, &[&first]);
    let (pr, main) = (app.branch("topic-7", &[("p", "")]), app.land(&[("m", "")]));
    world.gh.open_pulls(&[pull(7, &pr)]);
    for _ in 0..2 {
        world.run(&["poll"]).ok().silent();
        assert_eq!(queued(&world), ["main", "topic-7", "topic-2"]);
        world.run(&["status"]).stdout(&format!("queued 2: app {} (#7 topic-7)\n", &pr[..7]));
        std::fs::remove_file(world.state().join(".queue.json")).unwrap();
    }
    assert_eq!(world.gh.story(&first), "running", "a live run is not recovered");

    release(&world);
    poll.finish();
    assert_eq!(world.trace("ran"), ["topic-1", "main", "topic-7", "topic-2"]);
    for sha in [topic, pr, main] {
        assert_eq!(world.gh.story(&sha), "queued, running, success");
    }
    assert!(queued(&world).is_empty());
}

#[test]
fn a_poll_posts_queued_on_at_most_twenty_heads() {
    let (world, app) = team(1, &json!({}));
    let shas = topics::<26>(&app);
    let _poll = poll_into(&world, &[&shas[0]]);
    let count = || world.gh.statuses().iter().filter(|it| it.description == "queued").count();
    assert_eq!(count(), 20);
    world.run(&["status"]).stdout("queued 20: ").stdout("queued: 5 more");
    world.run(&["poll"]).ok().silent();
    assert_eq!(count(), 25);
}

#[test]
fn a_busy_poll_sends_what_waits() {
    let (world, app) = team(1, &json!({}));
    let [first, second] = topics(&app);
    world.gh.fail("offline state=success");
    world.give_signal(&format!("hold-{second}"));
    release(&world);
    let _poll = poll_into(&world, &[&second]);
    world.gh.recover();
    world.run(&["poll"]).ok().silent();
    assert_eq!(world.gh.latest(&first).state, "success");
}

#[test]
fn a_config_change_takes_effect_before_the_next_run() {
    for slots in [1, 2] {
        let (world, app) = team(slots, &json!({}));
        let shas = topics::<4>(&app);
        let poll = poll_into(&world, &shas.iter().take(slots).collect::<Vec<_>>());
        write_script(
            &world.root.join("tools/new"),
            r#"echo "new $LOCAL_CI_REF" >> "$SIGNALS/ran""#,
        );
        let repo = entry(&app, &json!({ "check": "new", "branches": ["topic-[123]"] }));
        world.write_config(&json!({ "path": [world.root.join("tools")], "repos": [repo] }));
        release(&world);
        poll.finish().ok();
        world.run(&["poll"]).ok();
        assert_eq!(world.trace("ran").last().unwrap(), "new topic-3");
        assert_eq!(world.gh.story(&shas[3]), "queued, error");
    }
}

#[test]
fn however_a_head_leaves_the_queue_its_status_is_finished() {
    type Leave = fn(&World, &Repo);
    let ways: [(&str, Leave); 6] = [
        ("superseded by ", |_, app| drop(app.branch("topic-2", &[("new", "")]))),
        ("superseded: closed, deleted", |_, app| {
            app.git(&["push", "-q", "origin", ":topic-2"]);
        }),
        ("taken off the queue", |world, _| world.configure(&[])),
        ("taken off the queue", |world, _| world.set("context", json!("renamed"))),
        ("taken off the queue", |world, _| {
            world.run(&["run", "app", "topic-2", "--no-status"]).ok();
        }),
        ("no check can start", |world, app| {
            let workdir = app.worktree();
            write(&workdir.join("README"), "edited");
            world.configure(&[entry(app, &json!({ "workdir": workdir }))]);
        }),
    ];
    for (words, leave) in ways {
        let (world, app, second) = with_topic_2_queued();
        std::fs::remove_file(world.state().join(".queue.json")).unwrap();
        leave(&world, &app);
        world.gh.fail("offline");
        world.run(&["poll"]);
        world.gh.recover();
        world.run(&["poll"]);
        world.run(&["poll"]);
        let own = world.gh.statuses().into_iter().filter(|it| it.sha == second);
        let own: Vec<_> = own.filter(|it| it.context == "local-ci").collect();
        assert!(own.len() == 2 && own[1].description.starts_with(words), "{words}: {own:?}");
        world.gh.assert_nothing_pending();
        assert!(world.journal().is_empty());
    }
}

#[test]
fn a_kill_or_an_outage_drops_nothing_from_the_queue() {
    let (world, app) = team(1, &json!({}));
    let [_, second] = topics(&app);
    release(&world);
    Ran::of(world.command(&["poll"]).env("LOCAL_CI_CRASH_AT", "queued")).killed();
    let away = app.origin.with_extension("away");
    std::fs::rename(&app.origin, &away).unwrap();
    world.run(&["poll"]).code(1);
    std::fs::rename(&away, &app.origin).unwrap();
    world.run(&["poll"]).ok();
    assert_eq!(world.gh.story(&second), "queued, running, success");
}

#[test]
fn a_plain_poll_sees_through_the_pull_requests_that_one_with_prs_has_queued() {
    let (world, app) = team(1, &json!({ "prs": false, "branches": ["main"] }));
    let [one, two, three] = topics(&app);
    release(&world);
    world.gh.open_pulls(&[pull(1, &one), pull(2, &two)]);
    world.run(&["poll", "--prs", "--limit", "1"]).ok();
    world.gh.open_pulls(&[pull(1, &one), pull(2, &two), pull(3, &three)]);
    world.run(&["poll"]).ok();
    assert_eq!(world.trace("ran"), ["topic-1", "topic-2"]);
    world.gh.assert_nothing_pending();
}

#[test]
fn a_config_that_shares_the_state_folder_leaves_anothers_queue_alone() {
    let (world, _app, second) = with_topic_2_queued();
    let (other, lib) = (world.root.join("other.json"), world.repo("lib"));
    write(&other, &json!({ "repos": [lib.entry(json!({ "check": CHECK }))] }).to_string());
    Ran::of(world.command(&["poll"]).env("LOCAL_CI_CONFIG", &other)).ok();
    world.run(&["poll"]).ok();
    assert_eq!(world.gh.story(&second), "queued, running, success");
}

#[test]
fn an_origin_that_stays_away_leaves_nothing_queued_for_good() {
    let (world, app, second) = with_topic_2_queued();
    std::fs::remove_dir_all(&app.origin).unwrap();
    let note = world.state().join(format!(".journal/announced/app.{second}.json"));
    let mut aged: serde_json::Value = serde_json::from_str(&crate::support::read(&note)).unwrap();
    aged["since"] = json!("2020-01-01T00:00:00Z");
    write(&note, &aged.to_string());
    world.run(&["poll"]).code(1);
    assert_eq!(world.gh.story(&second), "queued, error");
}

#[test]
fn a_green_commit_that_main_leaves_behind_in_the_queue_gets_its_verdict_back() {
    let (world, app) = team(1, &json!({}));
    let [first, second] = topics(&app);
    release(&world);
    world.give_signal(&format!("hold-{second}"));
    let _poll = poll_into(&world, &[&second]);
    app.git(&["merge", "-q", &first]);
    app.git(&["push", "-q", "origin", "HEAD:main", ":topic-1"]);
    world.run(&["poll"]).ok();
    app.land(&[]);
    world.run(&["poll"]).ok();
    assert_eq!(world.gh.story(&first), "running, success, queued, success");
}

#[test]
fn queued_pull_requests_are_checked_although_github_cannot_list_them() {
    let (world, app) = team(1, &json!({ "branches": ["main"] }));
    let [one, two] = topics(&app);
    release(&world);
    world.gh.open_pulls(&[pull(1, &one), pull(2, &two)]);
    world.run(&["poll", "--limit", "1"]).ok();
    world.run(&["cancel", "app", "#2"]).ok().stdout("it is queued");
    world.run(&["log", "app", "#2"]).code(1).stderr("it is queued");
    world.gh.fail("graphql-limit pr list");
    world.run(&["poll"]).code(1);
    assert_eq!(world.gh.story(&two), "queued, running, success");
}
