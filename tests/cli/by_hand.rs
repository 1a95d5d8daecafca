//! Verdicts from a laptop that has no config, beside a machine that polls.

use serde_json::json;

use crate::support::{Ran, Repo, World};

fn start() -> (World, Repo) {
    let (world, app) = World::with_checks(&json!([{ "run": "test ! -e \"$SIGNALS/red\"" }]));
    app.pose_as("https://github.com/owner/app.git");
    world.configure(&[app.entry(json!({ "check": "false", "context": "Local-CI" }))]);
    (world, app)
}

fn on_laptop(world: &World, app: &Repo, command: &str) -> Ran {
    let mut laptop = world.command(&[command]);
    for folder in ["XDG_CONFIG_HOME", "XDG_STATE_HOME"] {
        laptop.env(folder, world.root.join("laptop"));
    }
    Ran::of(laptop.current_dir(&app.clone))
}

#[test]
fn it_says_by_hand_and_replaces_only_its_like() {
    let (world, app) = start();
    world.give_signal("red");
    on_laptop(&world, &app, "run").code(1);
    std::fs::remove_file(world.signal("red")).unwrap();
    on_laptop(&world, &app, "run").ok();
    assert_eq!(world.gh.story(&app.head()), "by hand: running, failure, by hand: running, success");
    assert!(world.gh.latest(&app.head()).description.starts_with("by hand: 1 passed"));

    world.run(&["poll"]).ok();
    on_laptop(&world, &app, "run").ok().stderr("a machine that polls");
    assert!(world.gh.story(&app.head()).ends_with("success, running, failure"));
}

#[test]
fn nor_does_one_that_had_to_wait_or_cannot_see_what_is_there() {
    let (world, app) = start();
    world.gh.fail("502 /status?");
    on_laptop(&world, &app, "run").ok().stderr("waits to be posted");
    world.gh.recover();
    world.run(&["poll"]).ok();
    on_laptop(&world, &app, "post")
        .ok()
        .stderr("a machine that polls")
        .omits("posted 1")
        .omits("posted the");
    assert_eq!(world.gh.story(&app.head()), "running, failure");
}
