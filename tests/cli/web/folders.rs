//! Where `web` writes, and what it leaves alone.

use std::os::unix::fs::{MetadataExt, PermissionsExt};

use serde_json::json;

use super::Report;
use crate::support::{Ran, World, read, write};

#[test]
fn files_of_others_are_never_written_over() {
    let (world, _app) = World::with_app(json!({ "check": "true" }));
    world.run(&["poll"]).ok();
    for (out, theirs) in [("a", "a/index.html"), ("b", "b/app/index.html")] {
        write(&world.root.join(theirs), "mine");
        world.run(&["web", "--out", out]).code(2).stderr("local-ci did not make it");
        assert_eq!(read(&world.root.join(theirs)), "mine");
    }

    write(&world.root.join("c/robots.txt"), "mine");
    world.run(&["web", "--out", "c"]).ok();
    assert_eq!(read(&world.root.join("c/robots.txt")), "mine");
    for ours in ["c/index.html", "c/app"] {
        assert_eq!(world.root.join(ours).metadata().unwrap().mode() & 0o077, 0, "{ours}");
    }
}

#[test]
fn the_private_report_is_private_and_never_lands_on_the_site() {
    let (world, _app) = World::with_app(json!({ "check": "true" }));
    world.run(&["web", "--publish"]).code(2).stderr("has no `site`");
    let site = Report::published(&world);
    let inside = site.0.join("mine");
    world.run(&["web", "--out", inside.to_str().unwrap()]).code(2).stderr("is private");

    let own = Report::written(&world);
    assert_eq!(own.0.metadata().unwrap().permissions().mode() & 0o777, 0o700);
    world.set("site", json!({ "dir": own.0, "url": "https://ci.example.invalid" }));
    world.run(&["web", "--publish"]).code(2).stderr("holds a private report");
}

#[test]
fn a_second_web_leaves_finished_runs_alone() {
    let (world, app) = World::with_app(json!({ "check": "echo hello" }));
    let site = Report::published(&world);
    world.run(&["poll"]).ok();
    let log = site.0.join("app/runs/1/steps/1/log.txt");
    // While it is open, no new file can get its inode.
    let before = std::fs::File::open(&log).unwrap();
    app.land(&[("more", "")]);
    world.run(&["poll"]).ok();

    world.run(&["web", "--publish"]).ok();

    assert_eq!(log.metadata().unwrap().ino(), before.metadata().unwrap().ino());
}

#[test]
#[cfg(target_os = "linux")]
fn a_desktop_gets_the_first_page() {
    let world = World::new();
    world.tool("xdg-open", r#"echo "$1" > "$SIGNALS/part"; mv "$SIGNALS/part" "$SIGNALS/opened""#);

    let ran = Ran::of(world.command(&["web"]).env("DISPLAY", ":nothing")).ok();

    world.await_signal("opened");
    assert_eq!(read(&world.signal("opened")), ran.stdout);
}
