//! The config's `site`, as runs keep it.

use std::os::unix::fs::PermissionsExt;

use nix::sys::signal::Signal;
use serde_json::json;

use super::{Report, with_checks};
use crate::support::{BINARY, HOLD, Ran, World, write};

#[test]
fn the_page_that_a_status_links_to_is_there_from_start_to_end() {
    let (world, _app) = World::with_app(json!({ "check": format!("{HOLD}; echo boom; false") }));
    let site = Report::published(&world);
    let poll = world.spawn(&["poll"]);
    world.await_signal("ready");

    assert!(world.gh.calls()[0].contains("=https://ci.example.invalid/x/app/runs/1/index.html"));
    site.run(1).has("Running").has("data-live");
    site.page("index.html").has("<b>1</b> running");
    site.is_whole();
    world.give_signal("go");
    poll.finish().ok();

    site.run(1).has("<samp>boom<").lacks("data-live");
    for page in ["index.html", "app/index.html", "app/history/1.html"] {
        site.page(page).has("failed (exit 1)").lacks("running");
    }
    site.is_whole();
}

#[test]
fn a_run_that_was_killed_gets_its_last_page_at_recovery() {
    let (world, _app) = World::with_app(json!({ "check": HOLD }));
    let site = Report::published(&world);
    let poll = world.spawn(&["poll"]);
    world.await_signal("ready");
    poll.signal(Signal::SIGKILL);
    poll.finish().killed();

    world.run(&["post"]).ok();

    site.run(1).has("interrupted").lacks("data-live");
}

#[test]
fn working_directory_runs_stay_private() {
    let (world, app) = with_checks(&json!([{ "run": "cat draft || true" }]));
    let site = Report::published(&world);
    app.write(&[("draft", "unpushed words")]);
    world.run_in(&app.clone, &["check"]).ok();
    let hobby = world.repo("hobby");
    hobby.write(&[(".local-ci.json", r#"{"checks": [{"run": "true"}]}"#)]);
    world.run_in(&hobby.clone, &["check"]).ok();
    world.run(&["poll"]).ok();
    world.run(&["web", "--out", site.0.to_str().unwrap()]).ok();

    for private in ["unpushed words", "hobby", &format!("{}*", &app.head()[..7])] {
        site.nowhere_says(private);
    }
    site.is_whole();
    let own = Report::written(&world);
    own.page("index.html").has("hobby").has(&format!("{}*", &app.head()[..7]));
    own.is_whole();
}

#[test]
fn our_own_text_names_no_local_path() {
    let world = World::new();
    let (app, lost) = (world.repo("app"), world.repo("lost"));
    let (root, tool) = (world.root.to_str().unwrap(), world.root.join("tools/sandbox"));
    world.configure(&[
        lost.entry(json!({ "remote": world.root.join("gone.git") })),
        app.entry(json!({ "check": format!("ls {root}"), "wrapper": [tool] })),
    ]);
    let site = Report::published(&world);
    world.gh.fail("offline");

    world.run(&["poll"]).code(1);
    world.run(&["web", "--publish"]).ok();

    site.nowhere_says(root);
    site.page("index.html").has("local-ci status");
    site.run(1).has("sandbox is missing");
    Report::written(&world).page("index.html").has(root);
}

#[test]
fn a_web_server_can_read_it_whatever_the_umask() {
    let check = r#"mkdir "$LOCALCI_TASK_OUTPUT_DIR/a"; touch "$LOCALCI_TASK_OUTPUT_DIR/a/b""#;
    let (world, _app) = World::with_app(json!({ "check": check }));
    let site = Report::published(&world);

    Ran::of(world.program("sh").args(["-c", r#"umask 077; exec "$0" poll"#, BINARY])).ok();

    for entry in walkdir::WalkDir::new(world.root.join("www")).into_iter().map(Result::unwrap) {
        let wanted = if entry.file_type().is_dir() { 0o755 } else { 0o644 };
        assert_eq!(entry.metadata().unwrap().permissions().mode() & 0o777, wanted, "{entry:?}");
    }
    assert!(site.0.join("app/runs/1/steps/1/files/a/b").exists());
}

#[test]
fn a_failure_to_publish_changes_no_verdict() {
    let (world, app) = World::with_app(json!({ "check": "true" }));
    write(&Report::published(&world).0, "a file, not a folder");

    world.run(&["poll"]).ok().stderr("could not publish the site");

    assert_eq!(world.gh.states(&app.head()), ["pending", "success"]);
}

#[test]
fn prune_prunes_both_reports() {
    let check = r#"cat news; cp news "$LOCALCI_TASK_OUTPUT_DIR""#;
    let (world, app) = World::with_app(json!({ "check": check }));
    let site = Report::published(&world);
    for news in ["yesterday's", "today's"] {
        app.land(&[("news", news)]);
        world.run(&["poll"]).ok();
    }
    let own = Report::written(&world);
    world.set("keep", json!({ "size": 1 }));

    world.run(&["prune"]).ok().stdout("1 run");

    for report in [site, own] {
        report.nowhere_says("yesterday");
        report.run(1).has("have been pruned").has("Success");
        report.run(2).has("today");
        report.is_whole();
    }
}
