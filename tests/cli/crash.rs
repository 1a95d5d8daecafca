//! Kills at every point in the order of writes, and at random ones amid outages.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use nix::sys::signal::{SIGINT, SIGKILL, SIGTERM, kill};
use nix::unistd::Pid;
use serde_json::{Value, json};

use crate::pulls::pull;
use crate::support::{BINARY, Ran, Repo, Running, World, manifest, wait_until, write};

/// The points in `sys::test_hooks`, in the order in which a run meets them.
const POINTS: [&str; 8] =
    ["journal", "pending", "swept", "checkout", "ran", "record", "row", "posted"];

const OUTAGES: [&str; 7] =
    ["", "", "", "offline", "502 state=success", "lost-reply", "500 state=error"];

const DEPLOY: &str = r#"echo "$LOCAL_CI_SHA" >> "$SIGNALS/deployed"; moment"#;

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
    let mut random = fastrand::Rng::with_seed(2027);
    let world = World::new();
    let app = world.repo("app");
    let mut entry = app.entry(settings(&app));
    (entry["step_statuses"], entry["allow_edits"]) = (json!(true), json!(["verdict"]));
    entry["deploy"] = json!(DEPLOY);
    world.configure(&[entry]);
    let steps = manifest(&json!([
        { "label": "mess", "run": "sleep 600 & moment; test ! -e gen; touch gen" },
        { "label": "judge", "run": "grep -q good verdict; code=$?; echo good > verdict; moment; exit $code" },
    ]));
    add_moments(&world);

    let (mut is_good, mut blows) = (HashMap::new(), 0);
    while blows < rounds() {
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
        world.gh.fail(random.choice(OUTAGES).unwrap());
        let mut command =
            world.command(if random.u8(..4) > 0 { &["poll"] } else { &["run", "app"] });
        if random.u8(..4) == 0 {
            command.env("LOCAL_CI_CRASH_AT", random.choice(POINTS).unwrap());
        }
        write(&world.signal("armed"), &random.u8(1..50).to_string());
        let (mut process, signal) = (
            Running::start(&mut command),
            random.choice([SIGKILL, SIGKILL, SIGTERM, SIGINT]).unwrap(),
        );
        wait_until("the moment", || world.signal("ready").exists() || process.has_ended());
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

    assert_all_is_settled(&world, &is_good);
}

fn assert_all_is_settled(world: &World, is_good: &HashMap<String, bool>) {
    world.gh.recover();
    world.run(&["poll"]).ok();
    assert_never_falsely_green(world, is_good);
    world.gh.assert_nothing_pending();
    let shown: HashMap<_, _> =
        world.gh.statuses().into_iter().map(|s| ((s.sha, s.context), s.state)).collect();
    let recorded: HashMap<_, _> =
        world.rows("app").into_iter().map(|row| (row[1].clone(), row)).collect();
    for (sha, row) in recorded {
        assert_eq!((row.len(), &row[2]), (6, &shown[&(sha, "local-ci".to_owned())]));
    }
    assert_eq!(survivors(world), [""; 0]);
    assert!(world.journal().is_empty());

    // Each deploy is of a green commit of main, and of a later one than the last.
    let main = world
        .program("git")
        .args(["-C", "origins/app.git", "rev-list", "--reverse", "main"])
        .output();
    let (main, deployed) =
        (String::from_utf8(main.unwrap().stdout).unwrap(), world.trace("deployed"));
    let mut later = main.lines().filter(|sha| is_good.get(*sha) == Some(&true));
    assert!(
        !deployed.is_empty() && deployed.iter().all(|sha| later.any(|it| it == sha)),
        "{deployed:?}"
    );
}

#[test]
fn nor_with_three_slots_overlapping_polls_and_superseding_pushes() {
    let mut random = fastrand::Rng::with_seed(2027);
    // Two runs of one commit at once, or two in one slot, would meet in a folder.
    let check = r#"sleep 600 & moment; test ! -e gen || exit 9
        for own in "$LOCAL_CI_SHA" "slot-$LOCAL_CI_SLOT"; do
            ps -o stat= -p "$(cat "$SIGNALS/$own" || echo 0)" | grep -q '^[^Z]' && echo "$own" >> "$SIGNALS/met"
            echo $$ > "$SIGNALS/$own"
        done
        touch gen; moment; ! ls | grep -q bad"#;
    let settings = json!({ "check": check, "deploy": DEPLOY, "branches": ["**"], "prs": true, "pr_check": "follow" });
    let (world, app) = World::with_app(settings);
    world.set("slots", json!(3));
    add_moments(&world);

    let (mut is_good, mut blows) = (HashMap::from([(app.head(), true)]), 0);
    let (mut open, mut polls) = (HashMap::new(), Vec::<Running>::new());
    while blows < rounds() {
        // Our own git must not meet the moment.
        let _ = std::fs::remove_file(world.signal("armed"));
        for _ in 0..random.u8(1..4) {
            let (number, good) = (random.u64(..5), random.bool());
            let file = format!("{}-{}", if good { "good" } else { "bad" }, is_good.len());
            if number == 0 {
                is_good.insert(app.land(&[]), true);
                continue;
            }
            let sha = app.branch(&format!("topic-{number}"), &[(&file, "")]);
            open.extend((number > 2).then(|| (number, pull(number, &sha))));
            is_good.insert(sha, good);
        }
        world.gh.open_pulls(&open.values().cloned().collect::<Vec<_>>());
        world.gh.fail(random.choice(OUTAGES).unwrap());
        for file in ["ready", "moments"] {
            let _ = std::fs::remove_file(world.signal(file));
        }
        write(&world.signal("armed"), &random.u8(1..60).to_string());
        polls.extend([world.spawn(&["poll"]), world.spawn(&["poll"])]);
        wait_until("the moment", || {
            polls.retain_mut(|poll| !poll.has_ended());
            world.signal("ready").exists() || polls.is_empty()
        });
        // The polls that are left, and their workers, run on into the next round.
        let victims = processes_of_local_ci(&world);
        if let Some(victim) = random.choice(victims) {
            let signal = random.choice([SIGKILL, SIGKILL, SIGTERM]).unwrap();
            blows += usize::from(kill(victim, signal).is_ok());
        }
        assert_never_falsely_green(&world, &is_good);
    }

    std::fs::remove_file(world.signal("armed")).unwrap();
    wait_until("all to end", || processes_of_local_ci(&world).is_empty());
    assert_all_is_settled(&world, &is_good);
    assert_eq!(world.trace("met"), [""; 0]);
    let said = world.gh.statuses().into_iter().map(|status| status.description);
    assert!(said.filter(|said| said.starts_with("superseded")).count() > 0);
}

fn rounds() -> usize {
    std::env::var("RANDOM_ROUNDS").map_or(30, |rounds| rounds.parse().unwrap())
}

/// Each call of git or gh and each step is a moment; at the chosen one, its caller waits.
fn add_moments(world: &World) {
    let moment = r#"[ -e "$SIGNALS/armed" ] || exit 0; echo >> "$SIGNALS/moments"
        [ "$(wc -l < "$SIGNALS/moments")" -eq "$(cat "$SIGNALS/armed")" ] || exit 0
        echo > "$SIGNALS/ready"; while [ -e "$SIGNALS/armed" ]; do sleep 0.01; done"#;
    world.tool("moment", moment);
    world.before_git("moment");
    world.gh.set("hook", "moment");
}

/// The commands of all that this world has started and that is still alive. A long test outlasts a pid,
/// so it goes by their environment.
fn survivors(world: &World) -> Vec<String> {
    let mark = format!("SIGNALS={}\0", world.root.join("signals").display());
    let text = |file: PathBuf| {
        String::from_utf8_lossy(&std::fs::read(file).unwrap_or_default()).into_owned()
    };
    let all = std::fs::read_dir("/proc").unwrap().flatten().map(|it| it.path());
    all.filter(|it| text(it.join("environ")).contains(&mark))
        .map(|it| text(it.join("cmdline")))
        .collect()
}

/// Polls and their workers. Only what this world has started runs in its folder.
fn processes_of_local_ci(world: &World) -> Vec<Pid> {
    let leads_to = |link: PathBuf, to: &Path| link.read_link().is_ok_and(|it| it == to);
    let binary = Path::new(BINARY).canonicalize().unwrap();
    let all = std::fs::read_dir("/proc").unwrap().flatten();
    all.filter(|it| {
        leads_to(it.path().join("cwd"), &world.root) && leads_to(it.path().join("exe"), &binary)
    })
    .filter_map(|it| it.file_name().to_str()?.parse().ok().map(Pid::from_raw))
    .collect()
}

fn assert_never_falsely_green(world: &World, is_good: &HashMap<String, bool>) {
    let posted = world.gh.statuses().into_iter().filter(|status| status.context == "local-ci");
    let recorded = world.rows("app").into_iter().map(|row| (row[1].clone(), row[2].clone()));
    for (sha, state) in posted.map(|status| (status.sha, status.state)).chain(recorded) {
        assert_ne!(state, if is_good[&sha] { "failure" } else { "success" }, "{sha}");
    }
}
