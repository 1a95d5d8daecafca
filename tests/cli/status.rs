//! `local-ci status`.

use serde_json::json;

use crate::support::{Ran, World};

#[test]
fn plain_status_is_a_line_for_each_of_the_last_five_verdicts() {
    let world = World::new();
    let (app, lib) = (world.repo("app"), world.repo("lib"));
    world.configure(&[
        app.entry(json!({ "check": "test ! -e broken" })),
        lib.entry(json!({ "check": "true" })),
    ]);
    for file in ["a", "b", "c", "d", "e", "broken"] {
        app.land(&[(file, "")]);
        world.run(&["run", "app"]);
    }
    insta::assert_snapshot!(world.run(&["status"]).transcript(), @r"
    exit status: 0
    -- stdout
    app  [TIME]  [SHA]  success  [N]s  main
    app  [TIME]  [SHA]  success  [N]s  main
    app  [TIME]  [SHA]  success  [N]s  main
    app  [TIME]  [SHA]  success  [N]s  main
    app  [TIME]  [SHA]  failure  [N]s  main
    lib  no verdicts yet
    -- stderr
    ");
    world.run(&["poll"]).ok();
    world.run(&["status", "lib"]).omits("app").stdout("last poll: ");

    let status = world.run(&["status", "app", "--json"]).json();
    let latest = &status["repos"][0]["recent"][4];
    assert_eq!(
        [&latest["sha"], &latest["verdict"], &latest["title"]],
        [&json!(app.head()), &json!("failure"), &json!("Change broken")]
    );
    assert!(status["last_poll"].is_string());
}

#[test]
fn on_a_terminal_it_is_a_coloured_table_in_which_a_subject_stays_text() {
    let (world, app) = World::with_app(json!({ "check": "true" }));
    app.git(&["commit", "-q", "--allow-empty", "-m", "Clear \x1b[2J the \u{9b}screen"]);
    app.git(&["push", "-q", "origin", "HEAD"]);
    world.run(&["poll"]).ok();

    let shown = Ran::on_terminal(world.command(&["status"]))
        .ok()
        .stdout("\x1b[32m✓ success")
        .stdout(" ago");
    shown.stdout("Clear \u{fffd}[2J the \u{fffd}screen");
    let mut plain = world.command(&["status"]);
    plain.env("NO_COLOR", "1");
    Ran::on_terminal(plain).stdout("app  ✓ success").omits("\x1b");
    Ran::of(world.command(&["status", "--json"]).env("CLICOLOR_FORCE", "1"))
        .omits("\x1b")
        .stdout("\\u009b");
}

#[test]
fn with_nothing_set_up_it_says_where_to_start_and_makes_nothing() {
    let world = World::new();
    world.run(&["status"]).ok().stdout("local-ci add");
    assert!(!world.state().exists());
}
