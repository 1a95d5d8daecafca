//! Signals and kills in the middle of a check.

use nix::sys::signal::{SIGHUP, SIGINT, SIGKILL, SIGTERM};
use serde_json::json;

use crate::supervise::SETSID;
use crate::support::{HOLD, Running, World, is_alive, read, write};

#[test]
fn a_signal_stops_the_check_posts_an_error_and_the_next_poll_tries_again() {
    for (signal, code) in [(SIGTERM, 143), (SIGINT, 130), (SIGHUP, 129)] {
        let (world, app) = World::with_app(json!({ "check": HOLD, "branches": ["main", "dev"] }));
        app.branch("dev", &[("a", "")]);
        let poll = world.spawn(&["poll"]);
        let check = world.await_pid("ready");
        poll.signal(signal);
        poll.finish().code(code);
        assert!(!is_alive(check));
        assert_eq!(world.verdicts("app"), ["error"]);
        assert!(world.gh.latest(&app.head()).description.starts_with("interrupted"));

        world.give_signal("go");
        world.run(&["poll"]).ok();
        assert_eq!(world.gh.story(&app.head()), "running, error, queued, running, success");
    }
}

#[test]
fn under_nohup_a_hang_up_changes_nothing() {
    let (world, _app) = World::with_app(json!({ "check": HOLD }));
    let poll = Running::start(world.program("nohup").args([crate::support::BINARY, "poll"]));
    world.await_signal("ready");
    poll.signal(SIGHUP);
    world.give_signal("go");
    poll.finish().ok().stdout("success");
}

#[test]
fn a_second_signal_kills_a_check_that_ignores_the_first() {
    let check = format!(r#"trap 'echo > "$SIGNALS/termed"' TERM; {HOLD}"#);
    let (world, app) = World::with_app(json!({ "check": check }));
    let run = world.spawn(&["run", "app"]);
    let check = world.await_pid("ready");
    run.signal(SIGINT);
    world.await_signal("termed");
    run.signal(SIGINT);
    run.finish().code(130);
    assert!(!is_alive(check));
    assert_eq!(world.gh.states(&app.head()), ["pending", "error"]);
}

#[test]
fn a_rerun_that_is_cut_short_puts_the_earlier_verdict_back() {
    let (world, app) = World::with_app(json!({ "check": "echo first" }));
    let sha = app.head();
    world.run(&["run", "app"]).ok();
    let earlier = world.gh.latest(&sha).description;
    world.configure(&[app.entry(json!({ "check": HOLD }))]);
    for way in ["signal", "kill", "cancel"] {
        let rerun = world.spawn(&["run", "app"]);
        world.await_signal("ready");
        match way {
            "signal" => rerun.signal(SIGINT),
            "kill" => rerun.signal(SIGKILL),
            _ => drop(world.run(&["cancel"]).ok()),
        }
        assert!(!rerun.finish().output.status.success());
        world.run(&["poll"]).ok();
        let status = world.gh.latest(&sha);
        assert_eq!((status.state.as_str(), &status.description), ("success", &earlier), "{way}");
        assert_eq!(
            (world.verdicts("app"), world.log("app", &sha)),
            (vec!["success".into()], "first\n".into())
        );
        std::fs::remove_file(world.signal("ready")).unwrap();
    }
}

#[test]
fn a_verdict_that_was_never_to_be_posted_is_not_posted_by_being_put_back() {
    let (world, app) = World::with_app(json!({ "check": "true" }));
    world.run(&["run", "app", "--no-status"]).ok();
    world.configure(&[app.entry(json!({ "check": HOLD }))]);
    let rerun = world.spawn(&["run", "app"]);
    world.await_signal("ready");
    rerun.signal(SIGTERM);
    rerun.finish().code(143);
    assert_eq!(world.gh.states(&app.head()), ["pending", "error"]);
}

#[test]
fn after_a_kill_the_next_poll_ends_the_orphan_repairs_the_workdir_and_goes_on() {
    let world = World::new();
    let app = world.repo("app");
    let workdir = app.worktree();
    world.configure(&[app.entry(json!({ "workdir": workdir, "check": "sh check.sh" }))]);
    let mess = format!(
        r#"echo x >> README; touch gen "$(git rev-parse --git-path index.lock)"
        {SETSID} sh -c 'echo $$ > "$SIGNALS/detached"; exec sleep 600' &
        {HOLD}"#
    );
    let killed = app.land(&[("check.sh", &mess)]);
    let bystander = Running::start(world.program("sleep").arg("600"));
    let poll = world.spawn(&["poll"]);
    let orphans = [world.await_pid("ready"), world.await_pid("detached")];
    poll.signal(SIGKILL);
    poll.finish().killed();
    assert!(orphans.into_iter().all(is_alive));
    world.run(&["status"]).stdout("was cut off").omits("running");

    let next = app.land(&[("check.sh", "test ! -e gen && test \"$(cat README)\" = app")]);
    world.run(&["poll"]).ok();
    assert!(!orphans.into_iter().any(is_alive));
    assert!(!{ bystander }.has_ended());
    assert_eq!(world.gh.states(&killed), ["pending", "error"]);
    assert_eq!(world.gh.states(&next), ["pending", "success"]);
}

#[test]
fn half_a_checkout_is_repaired() {
    let world = World::new();
    let app = world.repo("app");
    let workdir = app.worktree();
    world.configure(&[app.entry(json!({ "workdir": workdir, "check": "test -f a && test -f z" }))]);
    let sha = app.land(&[
        ("README", "new"),
        ("a", ""),
        ("slow", "x"),
        ("z", ""),
        (".gitattributes", "slow filter=slow\n"),
    ]);
    world.tool("slow-filter", &format!("{HOLD}; cat"));
    app.git(&["config", "filter.slow.smudge", "slow-filter"]);
    let poll = world.spawn(&["poll"]);
    let filter = world.await_pid("ready");
    poll.signal(SIGKILL);
    poll.finish().killed();
    assert!(workdir.join("a").exists() && !workdir.join("z").exists());

    app.git(&["config", "--unset", "filter.slow.smudge"]);
    world.run(&["poll"]).ok();
    assert!(!is_alive(filter));
    assert_eq!(world.gh.states(&sha), ["pending", "error", "pending", "success"]);
    assert_eq!(read(&workdir.join("README")), "new");
}

#[test]
fn a_check_that_always_kills_us_is_given_up_after_three_attempts() {
    let (world, app) = World::with_app(json!({ "check": "kill -9 $PPID" }));
    for _ in 0..3 {
        world.run(&["poll"]).killed();
    }
    world.run(&["poll"]).ok();
    assert_eq!(world.verdicts("app"), ["error"; 3]);
    assert_eq!(world.gh.latest(&app.head()).state, "error");
}

#[test]
fn a_damaged_journal_entry_is_set_aside_and_a_newer_one_is_refused_by_name() {
    let (world, app) = World::with_app(json!({ "check": "true" }));
    let entry = world.state().join(".journal/app.7.json");
    write(&entry, "{\"version\": 1, \"ru");
    world.run(&["poll"]).code(1).stderr("app.7.json is damaged");
    world.run(&["poll"]).ok().silent();
    assert_eq!(world.gh.latest(&app.head()).state, "success");

    write(&entry, "{\"version\": 2}");
    world.run(&["poll"]).code(1).stderr("app.7.json is in format version 2").stderr("upgrade");
    assert!(entry.exists());
}

#[test]
fn a_check_that_exits_zero_on_the_signal_that_stops_us_too_is_not_green() {
    let (world, _app) =
        World::with_app(json!({ "check": format!("trap 'exit 0' TERM; {HOLD}; false") }));
    let poll = world.spawn(&["poll"]);
    let check = world.await_pid("ready");
    // While it is held, it can see neither event before the other.
    poll.signal(nix::sys::signal::SIGSTOP);
    nix::sys::signal::kill(nix::unistd::Pid::from_raw(check), SIGTERM).unwrap();
    crate::support::wait_until("the check to end", || !is_alive(check));
    poll.signal(SIGTERM);
    poll.signal(nix::sys::signal::SIGCONT);
    poll.finish().code(143);
    assert_eq!(world.verdicts("app"), ["error"]);
}

#[test]
fn a_verdict_whose_journal_entry_is_damaged_is_still_posted() {
    let (world, app) = World::with_app(json!({ "check": "true" }));
    world.gh.fail("500 state=success");
    world.run(&["poll"]).ok();
    write(&world.journal()[0], "");
    world.gh.recover();
    world.run(&["poll"]).stderr("is damaged");
    assert_eq!(world.gh.states(&app.head()), ["pending", "success"]);
    assert_eq!(world.verdicts("app"), ["success"]);
}

#[test]
fn what_is_moved_out_of_a_workdir_after_a_crash_is_kept_for_good() {
    let world = World::new();
    let app = world.repo("app");
    let workdir = app.worktree();
    world.configure(&[app.entry(json!({ "workdir": workdir, "check": "kill -9 $PPID" }))]);
    world.run(&["poll"]).killed();
    write(&workdir.join("notes"), "written since");
    world.run(&["post"]).ok();
    assert_eq!(read(&world.run_folder("app", 1).join("displaced/files/notes")), "written since");
}

#[test]
fn an_orphan_is_found_even_if_its_journal_entry_is_damaged() {
    let (world, app) = World::with_app(json!({ "check": HOLD }));
    let poll = world.spawn(&["poll"]);
    let orphan = world.await_pid("ready");
    drop(poll);
    write(&world.journal()[0], "");
    world.run(&["post"]).stderr("is damaged");
    assert!(!is_alive(orphan));
    assert_eq!(world.gh.states(&app.head()), ["pending", "error"]);
}

#[test]
fn a_term_that_reaches_the_check_just_before_local_ci_is_an_error_that_is_tried_again() {
    for handler in ["", "trap 'exit 143' TERM;"] {
        let check = format!(
            r#"[ ! -e "$SIGNALS/pid" ] || exit 0; {handler} sleep 600 & echo $$ > "$SIGNALS/pid"; wait"#
        );
        let (world, app) = World::with_app(json!({ "check": check }));
        let poll = world.spawn(&["poll"]);
        let step = world.await_pid("pid");
        nix::sys::signal::kill(nix::unistd::Pid::from_raw(step), SIGTERM).unwrap();
        crate::support::wait_until("the check has ended", || !crate::support::is_alive(step));
        poll.signal(SIGTERM);
        poll.finish().code(143);
        world.run(&["poll"]).ok();
        assert_eq!(world.gh.states(&app.head()), ["pending", "error", "pending", "success"]);
    }
}
