//! What `status`, `log`, `web` and `wait` say of deploys.

use serde_json::json;

use super::{live, poll};
use crate::support::read;

#[test]
fn they_show_what_is_live_and_what_failed_since() {
    let (world, app) = live(&json!({}));
    let site = world.root.join("site");
    world.set("site", json!({ "dir": site, "url": "https://ci.example" }));
    let first = app.head();
    world.give_signal("fail");
    let second = app.land(&[]);
    poll(&world);

    world
        .run(&["status"])
        .stdout(&format!("app  live on main: {}, deployed ", &first[..7]))
        .stdout(&format!("app  not deployed to main: {}: failed (exit 1)", &second[..7]));
    let deployed = &world.run(&["status", "--json"]).json()["repos"][0]["deploys"][0];
    assert_eq!([&deployed["live"]["sha"], &deployed["failed"]["sha"]], [&first, &second]);
    let overview = read(&site.join("index.html"));
    assert!(overview.contains("live on main") && overview.contains("deploy of main"), "{overview}");
    assert!(world.gh.of_deploys(&second)[1].target_url.ends_with("/app/runs/4/index.html"));

    assert_eq!(world.run(&["log", "app", "main"]).stdout, "");
    assert_eq!(world.run(&["log", "app", "main", "--deploy"]).stdout, format!("main {second}\n"));
}

#[test]
fn wait_waits_for_the_deploy_too_and_exits_by_both() {
    let (world, app) = live(&json!({ "branches": ["**"] }));
    for (signal, code) in [("other", 0), ("fail", 1)] {
        app.land(&[]);
        world.run(&["run", "app"]).ok();
        world.run_in(&app.clone, &["wait", "--timeout", "1ms"]).code(75);
        let wait = world.spawn(&["wait", "app", "main"]);
        wait.await_output("waiting for a deploy");
        world.give_signal(signal);
        poll(&world);
        wait.finish().code(code).stdout("  main  success").stdout("deploy of main");
    }
    world.run(&["wait", "app", &app.head()]).ok();
    app.land(&[("broken", "")]);
    poll(&world);
    world.run(&["wait", "app", "main"]).code(1).omits("deploy of");

    // The checkout's own main is left behind.
    app.git(&["reset", "-q", "--hard", "HEAD~2"]);
    world.run_in(&app.clone, &["wait"]).ok().stdout("deployed main");
}

#[test]
fn wait_takes_no_old_deploy_for_that_of_a_rollback() {
    let (world, app) = live(&json!({}));
    world.give_signal("hold");
    app.land(&[]);
    let running = world.spawn(&["poll"]);
    world.await_signal("ready");
    app.git(&["reset", "-q", "--hard", "HEAD~"]);
    app.git(&["push", "-qf", "origin", "HEAD:main"]);
    for args in [&["wait", "app", "--timeout", "1ms"][..], &["wait", "--timeout", "1ms"]] {
        world.run_in(&app.clone, args).code(75).stderr("has no deploy");
    }
    world.give_signal("go");
    running.finish().ok();
    assert_eq!(world.trace("deployed").last(), Some(&format!("main {}", app.head())));

    app.commit(&[("other", "")]);
    world.run_in(&app.clone, &["run"]).ok();
    world.run_in(&app.clone, &["wait"]).ok().stderr("is not deployed");
    app.git(&["push", "-q", "origin", "HEAD:main"]);
    world.run_in(&app.clone, &["wait", "--timeout", "1ms"]).code(75);
}

#[test]
fn wait_sits_out_an_origin_that_is_away_just_as_the_answer_comes() {
    let (world, app) = live(&json!({}));
    world.give_signal("hold");
    app.land(&[]);
    let running = world.spawn(&["poll", "--limit", "2"]);
    world.await_signal("ready");
    let wait = world.spawn(&["wait", "app"]);
    wait.await_output("waiting for a deploy");
    let away = app.origin.with_extension("away");
    std::fs::rename(&app.origin, &away).unwrap();
    world.give_signal("go");
    running.finish().ok();
    wait.await_output("could not list origin");
    std::fs::rename(&away, &app.origin).unwrap();
    wait.finish().ok().stdout("deployed main");
}
