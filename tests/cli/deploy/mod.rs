//! `deploy`: when it runs, and when it does not.

mod trouble;
mod views;

use serde_json::{Value, json};

use crate::pulls::pull;
use crate::support::{HOLD, Repo, World, is_alive, manifest, write};

/// Notes its branch and commit, waits if there is a signal `hold`, and fails if there is one `fail`.
fn script() -> String {
    format!(
        r#"echo "$LOCAL_CI_REF $LOCAL_CI_SHA" | tee -a "$SIGNALS/deployed"
        [ ! -e "$SIGNALS/hold" ] || {{ {HOLD}; }}; test ! -e "$SIGNALS/fail""#
    )
}

fn entry(app: &Repo, more: &Value) -> Value {
    let mut entry = json!({ "check": "test ! -e broken", "deploy": script() });
    entry.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    app.entry(entry)
}

/// main's first commit is live.
fn live(more: &Value) -> (World, Repo) {
    let world = World::new();
    let app = world.repo("app");
    world.configure(&[entry(&app, more)]);
    assert_eq!(poll(&world), [format!("main {}", app.head())]);
    (world, app)
}

/// What was deployed since the last call. A second poll finds nothing to do.
#[track_caller]
fn poll(world: &World) -> Vec<String> {
    world.run(&["poll"]).ok();
    world.run(&["poll"]).ok().silent();
    let deployed = world.trace("deployed");
    write(&world.signal("deployed"), "");
    deployed
}

const NOTHING: [&str; 0] = [];

#[test]
fn a_green_head_is_deployed_once_under_a_status_of_its_own() {
    let (world, app) = live(&json!({}));
    let (sha, statuses) = (app.head(), world.gh.of_deploys(&app.head()));
    assert_eq!(statuses.iter().map(|it| &it.state).collect::<Vec<_>>(), ["pending", "success"]);
    assert!(statuses[1].description.starts_with("deployed main in "));
    assert_eq!((world.verdicts("app").len(), world.log("app", &sha)), (1, String::new()));

    std::fs::remove_file(world.state().join("app/deploys.json")).unwrap();
    assert_eq!(poll(&world), NOTHING, "the runs' folders know too");
    world.run(&["wait", "app"]).ok().stdout("deployed main");
}

#[test]
fn a_squash_a_fast_forward_and_a_rollback_each_deploy_once_and_a_red_head_never() {
    for slots in [1, 3] {
        let (world, app) = live(&json!({ "reuse": true, "prs": true, "branches": ["**"] }));
        world.set("slots", json!(slots));
        let (first, topic) = (app.head(), app.branch("topic-1", &[("a", "")]));
        world.gh.open_pulls(&[pull(1, &topic)]);
        assert_eq!(poll(&world), NOTHING);
        world.gh.open_pulls(&[]);
        app.write(&[("a", "")]);
        let squashed = app.land(&[]);
        let broken = app.branch("gh-readonly-queue/main/x", &[("broken", "")]);
        for (sha, deploys) in [
            (&squashed, true),
            (&broken, false),
            (&squashed, false),
            (&topic, true),
            (&first, true),
        ] {
            app.git(&["push", "-qf", "origin", &format!("{sha}:refs/heads/main")]);
            assert_eq!(poll(&world), Vec::from_iter(deploys.then(|| format!("main {sha}"))));
        }
    }
}

#[test]
fn nothing_but_a_poll_or_the_flag_deploys() {
    let (world, app) = live(&json!({}));
    app.land(&[(".local-ci.json", &manifest(&json!([{ "run": "true" }])))]);
    for args in [
        &["run", "app"][..],
        &["run"],
        &["run", "--no-clone"],
        &["check"],
        &["bisect", "app"],
        &["run", "app", "--again=2"],
        &["post"],
    ] {
        world.run_in(&app.clone, args).ok();
    }
    assert_eq!(world.trace("deployed"), NOTHING);
    for _ in 0..2 {
        world.run(&["run", "app", "--deploy"]).ok().stdout("deploy of main  success");
    }
    assert_eq!(poll(&world).len(), 2);
}

#[test]
fn by_hand_it_takes_only_the_green_head_of_a_deploy_branch() {
    let (world, app) = live(&json!({ "branches": ["**"] }));
    let old = app.head();
    app.branch("topic", &[]);
    let new = app.land(&[]);
    world.run(&["run", "app", &new]).ok();
    world.run(&["run", "app", "main", "--deploy"]).code(2).stderr("is not green");
    app.land(&[("broken", "")]);
    poll(&world);
    world.run(&["run", "app", "--deploy"]).code(2).stderr("is not green");
    for name in ["topic", &old, "#1"] {
        world
            .run(&["run", "app", name, "--deploy"])
            .code(2)
            .stderr("app deploys no branch of origin named");
    }
    world.configure(&[app.entry(json!({}))]);
    world.run(&["run", "app", "--deploy"]).code(2).stderr("has no `deploy`");
    assert_eq!(world.trace("deployed"), NOTHING);
}

#[test]
fn a_push_neither_cancels_a_deploy_nor_overtakes_it_and_only_the_last_head_follows() {
    let (world, app) = live(&json!({}));
    world.set("slots", json!(3));
    world.give_signal("hold");
    let first = app.land(&[]);
    let running = world.spawn(&["poll"]);
    world.await_signal("ready");
    let [_, last] = [(); 2].map(|()| {
        let sha = app.land(&[]);
        world.run(&["poll"]).ok().stdout("main  success");
        sha
    });
    world.run(&["status"]).stdout("(deploy of main) for").stdout("queued 1: app ");
    world.give_signal("go");
    running.finish().ok();
    assert_eq!(poll(&world), [first, last].map(|sha| format!("main {sha}")));
    assert!(world.gh.statuses().iter().all(|status| status.state != "error"));
}

#[test]
fn it_has_a_clean_workspace_even_beside_a_workdir_and_may_edit_it() {
    let (world, app) = live(&json!({}));
    let deploy =
        r#"test ! -e left && test "$(cat README)" = app && touch left && echo v2 > README"#;
    let settings = json!({ "workdir": app.worktree(), "check": "touch left", "deploy": deploy });
    world.configure(&[entry(&app, &settings)]);
    for _ in 0..2 {
        app.land(&[(".gitignore", "left")]);
        world.run(&["poll"]).ok().stdout("deploy of main  success");
    }
}

#[test]
fn what_it_detaches_lives_on_and_holds_no_lock() {
    for slots in [1, 2] {
        let service = r#"cd /; setsid sh -c 'echo $$ > "$SIGNALS/$LOCAL_CI_SHA"; while [ -d "$SIGNALS" ]; do echo up; sleep 0.05; done' &"#;
        let (world, app) = World::with_app(json!({ "check": "true", "deploy": service }));
        world.set("slots", json!(slots));
        let services = [(); 3].map(|()| {
            let sha = app.land(&[]);
            world.run(&["poll"]).ok().stdout("deployed main");
            world.await_pid(&sha)
        });
        assert!(services.into_iter().all(is_alive));
    }
}

#[test]
fn each_deploy_branch_needs_its_own_check_and_ones_failure_is_not_covered_by_anothers_success() {
    let deploy = json!({ "run": format!(r#"{}; test "$LOCAL_CI_REF" != env/a"#, script()), "branches": ["main", "env/*"] });
    let (world, app) = live(&json!({ "branches": ["**"], "deploy": deploy }));
    let sha = app.head();
    app.git(&["push", "-q", "origin", "HEAD:refs/heads/env/a", "HEAD:refs/heads/env/b"]);
    assert_eq!(poll(&world), [format!("env/a {sha}"), format!("env/b {sha}")]);
    assert_eq!(world.verdicts("app"), ["success"; 3]);
    assert_eq!(world.gh.of_deploys(&sha).pop().unwrap().state, "failure");

    world.configure(&[entry(&app, &json!({ "deploy": deploy }))]);
    world.run(&["poll"]).code(1).stderr("`env/a` is to be deployed, but is no watched branch");
}
