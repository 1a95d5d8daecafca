//! `local-ci run REPO [REF]`.

use serde_json::json;

use crate::support::{HOLD, Ran, World};

#[test]
fn it_takes_a_branch_a_tag_or_a_sha_and_refuses_anything_else() {
    for has_workdir in [true, false] {
        let world = World::new();
        let app = world.repo("app");
        let check = r#"echo "$LOCAL_CI_REF $(cat name)" >> "$SIGNALS/seen""#;
        world.configure(&[app.entry(if has_workdir {
            json!({ "check": check, "workdir": app.worktree() })
        } else {
            json!({ "check": check })
        })]);
        let old = app.land(&[("name", "old")]);
        app.git(&["tag", "-am", "One", "v1"]);
        app.git(&["push", "-q", "--tags"]);
        app.land(&[("name", "new")]);
        app.branch("dev", &[("name", "dev")]);

        for reference in [&old[..8], "dev", "v1", &old] {
            world.run(&["run", "app", reference]).ok();
        }
        world.run(&["run", "app"]).ok();
        let by_sha = format!("{old} old");
        assert_eq!(world.trace("seen"), [&by_sha, "dev dev", "v1 old", &by_sha, "main new"]);
        assert_eq!(world.gh.states(&old).len(), 6);

        for unknown in ["nope", &"f".repeat(40)] {
            world
                .run(&["run", "app", unknown])
                .code(2)
                .stderr("origin has no branch, tag or commit named");
        }
        assert_eq!(world.rows("app").len(), 5);
    }
}

#[test]
fn a_failure_shows_the_end_of_the_log() {
    let (world, _app) =
        World::with_app(json!({ "check": r"seq 1000; printf '\033[2Jboom\n'; exit 3" }));
    let ran = world
        .run(&["run", "app"])
        .code(1)
        .stderr("999\n1000\nboom\n")
        .omits("\n900\n")
        .omits("\x1b");
    ran.stderr("earlier lines are in").stdout("failure: failed (exit 3)");
}

#[test]
fn on_a_terminal_the_output_is_shown_with_its_colours_and_no_other_codes() {
    let (world, _app) =
        World::with_app(json!({ "check": r"printf '\033[31mred\033[0m\033]0;title\007\n'" }));
    Ran::on_terminal(world.command(&["run", "app"])).ok().stdout("\x1b[31mred").omits("title");
    world.run(&["run", "app"]).ok().omits("red");
}

#[test]
fn the_log_that_a_status_names_grows_while_the_check_runs() {
    let (world, app) = World::with_app(json!({ "check": format!("echo so far; {HOLD}") }));
    let _run = world.spawn(&["run", "app"]);
    world.await_signal("ready");
    crate::support::wait_until("the output", || world.log("app", &app.head()) == "so far\n");
    assert_eq!(world.gh.states(&app.head()), ["pending"]);
}

#[test]
fn a_closed_stdout_costs_no_verdict() {
    let (world, app) = World::with_app(json!({ "check": "true" }));
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let status = world
        .command(&["run", "app"])
        .stdout(writer.try_clone().unwrap())
        .stderr(writer)
        .status()
        .unwrap();
    assert!(status.success());
    assert_eq!(world.gh.states(&app.head()), ["pending", "success"]);
}

#[test]
fn again_repeats_a_run_under_its_branchs_name_only_while_it_is_the_head() {
    let (world, app) =
        World::with_app(json!({ "check": r#"echo "$LOCAL_CI_REF" >> "$SIGNALS/refs""# }));
    let first = app.head();
    world.run(&["run", "app"]).ok();
    world.run(&["run", "app", "--again", "1"]).ok();
    app.land(&[]);
    world.run(&["run", "app", "--again", "1"]).ok();
    assert_eq!(world.trace("refs"), ["main", "main", &first]);
    assert_eq!(world.gh.states(&first).len(), 6);
    world.run(&["run", "app", "--again", "9"]).code(2).stderr("no run 9");
}

#[test]
fn the_end_of_a_failure_is_shown_even_if_the_terminal_fell_behind() {
    let (world, _app) = World::with_app(json!({ "check": "seq 2500000; echo the reason; exit 1" }));
    let shown = Ran::on_terminal(world.command(&["run", "app"]));
    assert!(shown.stdout.contains("\n2500000\r\nthe reason"));
}
