//! Kills at every point in the order of writes, and at random ones amid outages.

use std::collections::HashMap;

use nix::sys::signal::{SIGINT, SIGKILL, SIGTERM};
use serde_json::{Value, json};

use crate::support::{Ran, Repo, Running, World, is_alive, manifest};

/// The points in `sys::test_hooks`, in the order in which a run meets them.
const POINTS: [&str; 8] =
    ["journal", "pending", "swept", "checkout", "ran", "record", "row", "posted"];

#[test]
fn a_kill_at_each_point_in_the_order_of_writes_loses_nothing() {
    for (place, point) in POINTS.into_iter().enumerate() {
        for (check, verdict) in [("echo x >> README", "success"), ("false", "failure")] {
            let (world, app) =
                World::with_app(json!({ "check": check, "allow_edits": ["README"] }));
            Ran::of(world.command(&["poll"]).env("LOCAL_CI_CRASH_AT", point)).killed();
            world.run(&["poll"]).ok();
            world.run(&["poll"]).ok().silent();

            // From `record` on, the result is on disk and the check is not run again.
            let expected = if place < 5 { vec!["error", verdict] } else { vec![verdict] };
            assert_eq!(world.verdicts("app"), expected, "{point}");
            assert_eq!(world.gh.latest(&app.head()).state, verdict, "{point}");
            assert!(world.journal().is_empty());
        }
    }
}

/// `make test-real` sets `RANDOM_ROUNDS` for the long form.
#[test]
fn random_kills_and_outages_leave_nothing_pending_falsely_green_alive_or_broken() {
    kill_at_random(|_| json!({}));
}

#[test]
fn nor_do_they_in_a_workdir() {
    kill_at_random(|app| json!({ "workdir": app.worktree() }));
}

fn kill_at_random(settings: fn(&Repo) -> Value) {
    let rounds: usize = std::env::var("RANDOM_ROUNDS").map_or(30, |rounds| rounds.parse().unwrap());
    let mut random = fastrand::Rng::with_seed(2027);
    let world = World::new();
    let app = world.repo("app");
    let mut entry = app.entry(settings(&app));
    (entry["step_statuses"], entry["allow_edits"]) = (json!(true), json!(["verdict"]));
    world.configure(&[entry]);
    let steps = manifest(&json!([
        { "label": "mess", "run": r#"sleep 600 & printf '%s\n' $$ $! >> "$SIGNALS/pids"; moment; test ! -e gen; touch gen"# },
        { "label": "judge", "run": "grep -q good verdict; code=$?; echo good > verdict; moment; exit $code" },
    ]));
    // Each call of git or gh and each step is a moment; at the chosen one, everything waits.
    let moment = r#"[ -e "$SIGNALS/armed" ] || exit 0; echo >> "$SIGNALS/moments"
        [ "$(wc -l < "$SIGNALS/moments")" -eq "$(cat "$SIGNALS/armed")" ] || exit 0
        echo $$ >> "$SIGNALS/pids"; echo > "$SIGNALS/ready"; while [ -e "$SIGNALS/armed" ]; do sleep 0.01; done"#;
    world.tool("moment", moment);
    world.tool("git", &format!("moment; exec {} \"$@\"", which::which("git").unwrap().display()));
    world.gh.set("hook", "moment");

    let (mut is_good, mut blows) = (HashMap::new(), 0);
    while blows < rounds {
        if is_good.is_empty() || random.u8(..3) > 0 {
            let good = random.bool();
            is_good.insert(
                app.land(&[
                    ("verdict", if good { "good" } else { "bad" }),
                    (".local-ci.json", &steps),
                ]),
                good,
            );
        }
        let outage = random
            .choice(["", "", "", "offline", "502 state=success", "lost-reply", "500 state=error"])
            .unwrap();
        world.gh.fail(outage);
        let mut command =
            world.command(if random.u8(..4) > 0 { &["poll"] } else { &["run", "app"] });
        if random.u8(..4) == 0 {
            command.env("LOCAL_CI_CRASH_AT", random.choice(POINTS).unwrap());
        }
        crate::support::write(&world.signal("armed"), &random.u8(1..36).to_string());
        let (mut process, signal) = (
            Running::start(&mut command),
            random.choice([SIGKILL, SIGKILL, SIGTERM, SIGINT]).unwrap(),
        );
        crate::support::wait_until("the moment", || {
            world.signal("ready").exists() || process.has_ended()
        });
        if !process.has_ended() {
            process.signal(signal);
        }
        for file in ["armed", "ready", "moments"] {
            let _ = std::fs::remove_file(world.signal(file));
        }
        let code = process.finish().output.status.code();
        assert!(matches!(code, None | Some(0 | 1 | 130 | 143)), "exit {code:?}");
        blows += usize::from(code.is_none_or(|code| code > 128));
        assert_never_falsely_green(&world, &is_good);
    }

    world.gh.recover();
    world.run(&["poll"]).ok();
    assert_never_falsely_green(&world, &is_good);
    let shown: HashMap<_, _> =
        world.gh.statuses().into_iter().map(|s| ((s.sha, s.context), s.state)).collect();
    assert!(!shown.values().any(|state| state == "pending"), "{shown:?}");
    let recorded: HashMap<_, _> =
        world.rows("app").into_iter().map(|row| (row[1].clone(), row)).collect();
    for (sha, row) in recorded {
        assert_eq!((row.len(), &row[2]), (6, &shown[&(sha, "local-ci".to_owned())]));
    }
    assert!(!world.trace("pids").iter().any(|pid| is_alive(pid.parse().unwrap())));
    assert!(world.journal().is_empty());
}

fn assert_never_falsely_green(world: &World, is_good: &HashMap<String, bool>) {
    let posted = world.gh.statuses().into_iter().filter(|status| status.context == "local-ci");
    let recorded = world.rows("app").into_iter().map(|row| (row[1].clone(), row[2].clone()));
    for (sha, state) in posted.map(|status| (status.sha, status.state)).chain(recorded) {
        assert_ne!(state, if is_good[&sha] { "failure" } else { "success" }, "{sha}");
    }
}
