//! How a step is started, watched and stopped.

use nix::sys::signal::{SIGKILL, kill};
use nix::unistd::Pid;
use serde_json::json;

use crate::support::{Ran, World, is_alive};

/// `setsid`, which macOS lacks as a command.
pub const SETSID: &str = "perl -MPOSIX -e 'setsid; exec @ARGV'";

#[test]
fn a_timeout_is_a_final_error_and_leaves_nothing_alive() {
    let stay = |name: &str| {
        format!(
            r#"sh -c 'trap "" TERM; echo $$ > "$0"; while :; do sleep 1; done' "$SIGNALS/{name}""#
        )
    };
    let check = format!(
        "{} & ({SETSID} {} &); (env -i {} &); {SETSID} env -i {} & wait",
        stay("deaf"),
        stay("detached"),
        stay("unmarked"),
        stay("both"),
    );
    let (world, app) = World::with_app(json!({ "check": check, "timeout": "2s" }));
    world.run(&["poll"]).ok();
    for name in ["deaf", "detached", "unmarked", "both"] {
        assert!(!is_alive(world.await_pid(name)), "{name} lives");
    }
    let sha = app.head();
    assert_eq!(world.gh.latest(&sha).description, format!("timed out after 2s; log app/{sha}.log"));
    assert!(world.log("app", &sha).contains("TERM was not enough, so it was killed"));
    world.run(&["poll"]).ok().silent();
    assert_eq!(world.verdicts("app"), ["error"]);
}

#[test]
fn a_check_that_exits_zero_on_term_has_still_timed_out() {
    let check = "trap 'echo last words; exit 0' TERM; sleep 600 & wait";
    let (world, app) = World::with_app(json!({ "check": check, "timeout": "1s" }));
    world.run(&["run", "app"]).code(1).stdout("error: timed out after 1s");
    assert!(world.log("app", &app.head()).starts_with("last words\n"));
}

#[test]
fn an_exit_of_124_or_a_signal_is_a_failure() {
    for (check, words) in
        [("exit 124", "failure: failed (exit 124)"), ("kill -9 $$", "failure: failed (signal 9)")]
    {
        let (world, _app) = World::with_app(json!({ "check": check }));
        world.run(&["run", "app"]).code(1).stdout(words);
    }
}

#[test]
fn a_step_gets_its_variables_and_no_token_unless_passed() {
    let (world, app) = World::with_app(
        json!({ "check": "env", "env": { "MODE": "a b" }, "pass_env": ["GITHUB_TOKEN"] }),
    );
    let mut run = world.command(&["run", "app"]);
    for name in [
        "GH_TOKEN",
        "GITHUB_TOKEN",
        "GH_ENTERPRISE_TOKEN",
        "GITHUB_ENTERPRISE_TOKEN",
        "LOCAL_CI_PR",
    ] {
        run.env(name, "secret");
    }
    Ran::of(run.env("GIT_DIR", app.clone.join(".git")).env("GIT_INDEX_FILE", "/secret")).ok();

    let log = world.log("app", &app.head());
    let sha = format!("LOCAL_CI_SHA={}", app.head());
    for line in ["CI=true", "LOCAL_CI_REPO=app", "LOCAL_CI_REF=main", "MODE=a b", &sha] {
        assert!(log.lines().any(|found| found == line), "{line} is not in {log}");
    }
    assert_eq!(
        log.lines()
            .filter(|line| line.contains("secret") || line.contains("TOKEN="))
            .collect::<Vec<_>>(),
        ["GITHUB_TOKEN=***"]
    );
    assert!(!log.contains("GIT_DIR") && !log.contains("GIT_ASKPASS"));
    assert_eq!(app.git(&["branch", "--show-current"]), "main");
}

#[test]
fn the_log_is_whole_whatever_the_check_does_to_its_streams() {
    let check =
        r#"echo one; echo two >/dev/stderr; rm -r "$LOCALCI_TASK_OUTPUT_DIR"; printf '\377three'"#;
    let (world, app) = World::with_app(json!({ "check": check }));
    world.run(&["run", "app"]).ok();
    assert_eq!(
        std::fs::read(world.state().join(format!("app/{}.log", app.head()))).unwrap(),
        b"one\ntwo\n\xffthree"
    );
}

#[test]
fn what_is_left_in_the_group_is_stopped_and_named() {
    let (world, app) =
        World::with_app(json!({ "check": r#"sleep 600 & echo $! > "$SIGNALS/left""# }));
    world.run(&["run", "app"]).ok();
    let pid = world.await_pid("left");
    assert!(!is_alive(pid));
    assert!(world.log("app", &app.head()).contains(&format!("stopped sleep (pid {pid})")));
}

#[test]
fn a_detached_service_lives_on_can_still_print_and_holds_no_lock() {
    let service = r#"echo $$ > "$SIGNALS/service"; until [ -e "$SIGNALS/go" ]; do sleep 0.02; done
        echo serving; echo > "$SIGNALS/printed"; exec sleep 600"#;
    let check =
        format!(r#"{SETSID} service & until [ -e "$SIGNALS/service" ]; do sleep 0.02; done"#);
    let (world, app) = World::with_app(json!({ "check": check }));
    world.tool("service", service);
    world.run(&["run", "app"]).ok();
    let pid = world.await_pid("service");
    world.give_signal("go");
    world.await_signal("printed");

    world.configure(&[app.entry(json!({ "check": "sleep 600", "timeout": 1 }))]);
    world.run(&["run", "app"]).code(1).stdout("timed out");
    assert!(is_alive(pid));
    kill(Pid::from_raw(pid), SIGKILL).unwrap();
}

#[test]
fn a_log_is_cut_at_one_gibibyte_and_its_step_is_stopped() {
    let (world, app) = World::with_app(json!({ "check": "cat /dev/zero" }));
    world.run(&["poll"]).ok().stdout("error: stopped: its log reached 1 GiB");
    let bytes = world.state().join(format!("app/{}.log", app.head())).metadata().unwrap().len();
    assert!((1 << 30..(1 << 30) + 200).contains(&bytes), "{bytes}");
    world.run(&["poll"]).ok().silent();
}

#[test]
fn a_wrapper_goes_before_the_step_and_a_missing_one_is_an_error() {
    let (world, app) =
        World::with_app(json!({ "check": "echo $WRAPPED", "wrapper": ["box", "yes"] }));
    world.run(&["poll"]).ok().stdout("error: box is missing");
    world.tool("box", r#"export WRAPPED="$1"; shift; exec "$@""#);
    world.run(&["poll"]).ok().stdout("success");
    assert_eq!(world.log("app", &app.head()), "yes\n");
}

#[test]
fn a_leftover_in_a_process_group_of_its_own_is_stopped_too() {
    let check = r#"bash -c 'set -m; sleep 600 >/dev/null 2>&1 & echo $! > "$SIGNALS/left"'"#;
    let (world, _app) = World::with_app(json!({ "check": check }));
    world.run(&["run", "app"]).ok();
    assert!(!is_alive(world.await_pid("left")));
}

#[test]
fn a_stalled_terminal_holds_up_neither_the_timeout_nor_the_verdict_nor_the_machine() {
    let (world, app) = World::with_app(json!({ "check": "seq 3000000; sleep 600", "timeout": 1 }));
    let unread = nix::pty::openpty(None, None).unwrap();
    let terminal = || unread.slave.try_clone().unwrap();
    let mut run =
        world.command(&["run", "app"]).stdout(terminal()).stderr(terminal()).spawn().unwrap();
    crate::support::wait_until("the verdict", || {
        world.gh.states(&app.head()) == ["pending", "error"]
    });
    world.configure(&[app.entry(json!({ "check": "true" }))]);
    world.run(&["run", "app", "--wait"]).ok();
    run.kill().and_then(|()| run.wait()).unwrap();
}
