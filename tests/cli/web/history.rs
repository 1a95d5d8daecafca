//! The overview, a repo's page and its history.

use serde_json::{Value, json};

use super::Report;
use crate::support::{World, read, write};

/// Copies run 1 and its verdict until there are `last` runs.
fn multiply(world: &World, last: u64) {
    let mut record: Value =
        serde_json::from_str(&read(&world.run_folder("app", 1).join("run.json"))).unwrap();
    let results = world.state().join("app/results.tsv");
    let (row, mut rows) = (world.rows("app")[0].join("\t") + "\n", read(&results));
    for id in world.rows("app").len() as u64 + 1..=last {
        record["id"] = json!(id);
        write(&world.run_folder("app", id).join("run.json"), &record.to_string());
        rows += &row.replace("/runs/1/", &format!("/runs/{id}/"));
    }
    write(&results, &rows);
}

#[test]
fn with_no_runs_the_page_says_how_to_start() {
    let world = World::new();
    let report = Report::written(&world);
    report.page("index.html").has("No repos and no runs yet");
    report.is_whole();
}

#[test]
fn history_is_paged_and_a_new_page_is_linked_from_the_one_before() {
    let (world, _app) = World::with_app(json!({ "check": "true" }));
    world.run(&["poll"]).ok();
    multiply(&world, 50);
    let site = Report::published(&world);
    world.run(&["web", "--publish"]).ok();
    site.page("app/history/2.html").has("history/1.html").lacks("Newer");

    world.run(&["run", "app"]).ok();

    site.page("app/history/2.html").has("history/3.html").has("runs/26/").has("runs/50/");
    site.page("app/history/3.html").has("history/2.html").has("runs/51/");
    site.page("app/index.html").has("history/2.html").has("the last 40 verdicts");
    site.is_whole();
}

#[test]
fn a_site_that_is_turned_on_late_links_only_to_what_it_has() {
    let (world, _app) = World::with_app(json!({ "check": "true" }));
    world.run(&["poll"]).ok();
    multiply(&world, 60);
    let site = Report::published(&world);

    world.run(&["run", "app"]).ok();

    site.page("app/index.html").has("runs/61/").has("run 60").lacks("runs/60/");
    assert!(!site.0.join("app/runs/60").exists());
    site.is_whole();
}

#[test]
fn history_pages_link_across_runs_that_were_never_published() {
    let (world, _app) = World::with_app(json!({ "check": "true" }));
    let site = Report::published(&world);
    world.run(&["poll"]).ok();
    multiply(&world, 80);

    world.run(&["run", "app"]).ok();

    site.page("app/history/4.html").has("history/1.html");
    site.page("app/history/1.html").has("history/4.html");
    site.is_whole();
}

#[test]
fn a_quiet_branch_keeps_its_verdict_on_the_overview() {
    let (world, app) = World::with_app(json!({ "check": "true", "branches": ["*"] }));
    let site = Report::published(&world);
    world.run(&["poll"]).ok();
    app.branch("quiet", &[("old", "")]);
    world.run(&["poll"]).ok();
    multiply(&world, 60);

    world.run(&["run", "app"]).ok();

    site.page("index.html").has(r#"runs/2/index.html">Change old"#);
    Report::written(&world).page("index.html").has(r#"runs/2/index.html">Change old"#);
}

#[test]
fn a_branch_shows_the_verdict_that_its_head_got_on_another() {
    let (world, app) = World::with_app(json!({ "check": "test ! -e bug", "branches": ["*"] }));
    world.run(&["poll"]).ok();
    let sha = app.branch("topic", &[("bug", "")]);
    world.run(&["poll"]).ok();
    app.git(&["push", "-q", "origin", &format!("{sha}:main")]);
    world.run(&["poll"]).ok();

    let page = Report::written(&world).page("index.html");
    page.has("<b>2</b> failing").lacks("passing").has(">main<").has(">topic<");
}

#[test]
fn a_step_is_flaky_only_if_one_commit_both_passed_and_failed_it() {
    let (world, app) = World::with_app(json!({ "check": "test -e $SIGNALS/fixed" }));
    world.run(&["poll"]).ok();
    world.give_signal("fixed");
    let first = app.head();
    app.land(&[("fix", "")]);
    world.run(&["poll"]).ok();
    Report::written(&world).page("app/index.html").has("None among these verdicts");

    world.run(&["run", "app", &first]).ok();

    let page = Report::written(&world).page("app/index.html");
    page.has(r#"runs/1/index.html">failed</a>"#).has(r#"runs/3/index.html">passed</a>"#);
}

#[test]
fn a_folderless_verdicts_are_listed() {
    let (world, app) = World::with_app(json!({ "check": "true" }));
    let sha = app.head();
    let row = format!("2026-01-02T10:25:17Z\t{sha}\tfailure\t41\tmain\t/old/{sha}.log\n");
    write(&world.state().join("app/results.tsv"), &row.repeat(30));

    let report = Report::written(&world);

    report.page("index.html").has(&sha[..7]).has("2026-01-02 10:25 UTC");
    report.page("app/index.html").has("history/0.html");
    assert_eq!(report.page("app/history/0.html").0.matches("41.0s").count(), 30);
    report.is_whole();
}
