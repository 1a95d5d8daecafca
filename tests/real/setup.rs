//! From an empty home to a green tick, with the real gh and the line that cron would run.

use serde_json::json;

use crate::support::{Ran, World, read};
use crate::tools::Stub;

#[test]
fn two_commands_and_a_push_give_a_green_tick() {
    let (world, app) = World::with_checks(&json!([{ "run": "test -f README" }]));
    let stub = Stub::start(&world);
    app.pose_as("https://github.com/owner/app.git");
    world.tool(
        "crontab",
        r#"if [ "$1" = -l ]; then touch ~/table; cat ~/table; else cat "$1" > ~/table; fi"#,
    );

    world.run(&["add", "owner/app"]).ok().stdout("next: `local-ci install cron`");
    world.run(&["install", "cron"]).ok();
    world.run(&["doctor"]).ok().stdout("write access to owner/app");
    let sha = app.land(&[("feature", "")]);

    let line = read(&world.home().join("table"));
    let mut cron = std::process::Command::new("/bin/sh");
    cron.env_clear()
        .env("PATH", "/usr/bin:/bin")
        .env("HOME", world.home())
        .current_dir(world.home());
    Ran::of(cron.args(["-c", line.strip_prefix("* * * * * ").unwrap()])).ok();
    assert_eq!(stub.states(&sha), ["pending", "success"]);

    stub.set("world.json", r#"{"repos": {"owner/app": {"push": false}}}"#);
    world.run(&["doctor"]).code(1).stdout("no write access");
}
