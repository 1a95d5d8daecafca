//! Artifacts on a run's page.

use serde_json::json;

use super::Report;
use crate::support::{World, write};

fn leave_artifacts() -> String {
    let manifest = json!({ "version": 1, "artifacts": [
        { "name": "docs", "path": "html", "action": "open" },
        { "name": "bundle", "path": "app.tar", "action": "download" },
        { "name": "notes", "path": "notes.md", "action": "view" },
        { "name": "plot", "path": "plot.svg", "action": "view" },
        { "name": "styles", "path": "html/a b.css", "action": "reveal" },
        { "name": "output", "path": "combined.log", "action": "open" },
    ]});
    format!(
        r#"cd "$LOCALCI_TASK_OUTPUT_DIR"; mkdir html; touch html/index.html 'html/a b.css' app.tar plot.svg
        echo worth a look > notes.md; echo plain > a-plain.txt; echo Options > .htaccess
        ln -s "$SIGNALS/secret" file-link; ln -s "$SIGNALS" folder-link; mkfifo pipe
        echo '{manifest}' > localci.artifacts.json"#
    )
}

#[test]
fn each_action_leads_where_it_says_and_marked_ones_come_first() {
    let (world, _app) = World::with_app(json!({ "check": leave_artifacts() }));
    world.run(&["poll"]).ok().stdout("success");

    let report = Report::written(&world);
    let page = report.run(1);
    page.has(r#"files/html/index.html" aria-label="open docs">"#)
        .has(r#"files/app.tar" aria-label="download bundle" download>"#)
        .has("<samp>worth a look<")
        .has(r#"files/plot.svg" alt="plot""#)
        .has(r#"log.txt" aria-label="open output""#)
        .has("files.html#f");
    assert!(page.0.find("reveal styles").unwrap() < page.0.find("view a-plain.txt").unwrap());
    report.page("app/runs/1/steps/1/files.html").has("files/html/a%20b.css");
    report.page("app/runs/1/steps/1/view-1.html").has("<samp>plain<");
    report.is_whole();
}

#[test]
fn links_are_not_followed_and_server_settings_are_not_published() {
    let (world, _app) = World::with_app(json!({ "check": leave_artifacts() }));
    write(&world.signal("secret"), "hunter2");
    let site = Report::published(&world);
    world.run(&["poll"]).ok().omits("warning");

    site.nowhere_says("hunter2");
    site.nowhere_says("Options");
    assert!(site.files().iter().all(|file| !file.is_symlink()));
    site.run(1).has("Not on this site: 1 file");
    site.is_whole();
}
