//! What a run's page shows.

use serde_json::json;

use super::{Report, with_checks};
use crate::support::World;

#[test]
fn failures_come_first_and_open_with_their_colours() {
    let (world, _app) = with_checks(&json!([
        { "label": "lint", "run": "echo tidy" },
        { "label": "test", "run": r"printf 'ok\n\033[31m\nboom\033[0m\033[2J\n10%%\r100%%\n'; exit 3" },
        { "label": "pack", "run": "true", "needs": ["test"] },
    ]));
    world.run(&["poll"]).ok();

    let report = Report::written(&world);
    let page = report.run(1);
    page.has(r#"id="s2" open"#).has(r#"id="s1">"#).has("failed (exit 3)").has("not run");
    page.has(r##"<a href="#s2L3" tabindex="-1">3</a><samp><span style="color:var(--c1)">boom<"##);
    page.has("<samp>100%</samp>").lacks("\x1b").has("Timeline");
    assert!(page.0.find("boom") < page.0.find("tidy"));
    report.is_whole();
}

#[test]
fn markup_in_logs_labels_refs_and_subjects_stays_text() {
    let (world, app) = with_checks(&json!([
        { "label": "<u>label", "run": r#"echo '<u>log'; echo '<u>' > "$LOCALCI_TASK_OUTPUT_DIR/<u>#?%.txt"; false"# },
    ]));
    app.git(&["commit", "--allow-empty", "-qm", "\"><u>subject"]);
    app.git(&["push", "-q", "origin", "HEAD:refs/heads/<u>ref"]);
    world.run(&["run", "app", "<u>ref"]).code(1);

    let report = Report::written(&world);
    for page in ["index.html", "app/index.html", "app/history/1.html", "app/runs/1/index.html"] {
        report.page(page).lacks("<u>").has("&#60;u&#62;subject").has("&#60;u&#62;ref");
    }
    report.run(1).has("&#60;u&#62;label").has("&#60;u&#62;log");
    report.page("app/runs/1/steps/1/view-1.html").lacks("<u>");
    report.is_whole();
}

#[test]
fn a_huge_log_shows_its_head_and_tail_under_their_true_numbers() {
    let (world, _app) = World::with_app(json!({ "check": "seq 300000; false" }));
    world.run(&["poll"]).ok();

    let report = Report::written(&world);
    let page = report.run(1);
    page.has(">1</a><samp>1<").has(">300000</a><samp>300000<").has("The middle is left out");
    page.lacks("<samp>150000<").has("steps/1/log.txt");
    report.page("app/runs/1/steps/1/log.txt").has("\n150000\n");
}

#[test]
fn a_reused_step_links_to_the_run_that_it_came_from() {
    let (world, app) = with_checks(&json!([{ "run": "echo read", "inputs": ["README"] }]));
    let first = app.head();
    world.run(&["poll"]).ok();
    app.land(&[("other", "")]);
    world.run(&["poll"]).ok();

    let link = format!(r#"app/runs/1/index.html">reused from {}</a>"#, &first[..7]);
    Report::written(&world).run(2).has(&link).has("<samp>read<");
}
