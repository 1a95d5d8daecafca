//! The scripts in `examples/wrappers`, with the real bubblewrap and a real Slurm cluster.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::{BINARY, Ran, Repo, Running, World, project_file, read, wait_until, write};
use crate::tools;

/// A world whose `app` runs under the example of that name.
fn wrapped(example: &str, mut settings: Value) -> (World, Repo) {
    settings["wrapper"] = json!([project_file(&format!("examples/wrappers/{example}")), "--"]);
    World::with_app(settings)
}

fn sandboxed(settings: Value) -> (World, Repo) {
    let (world, app) = wrapped("bubblewrap", settings);
    tools::provide(&world, &["bwrap"]);
    (world, app)
}

/// Whether any process has this word in its command line.
fn is_running(word: &str) -> bool {
    Ran::of(Command::new("ps").args(["-eww", "-o", "args="])).ok().stdout.contains(word)
}

#[test]
fn a_sandboxed_check_has_its_own_folders_and_cannot_read_the_home_folder() {
    let check = r#"set -ex
        test "$(cat README)" = app; test "$(git rev-parse HEAD)" = "$LOCAL_CI_SHA"; touch built
        echo kept >"$LOCALCI_TASK_OUTPUT_DIR/report"
        echo run >>"$LOCALCI_TASK_CACHE_DIR/runs"; echo run >>"$LOCALCI_CACHE_DIR/runs"
        echo "cached: $(cat "$LOCALCI_TASK_CACHE_DIR/runs" "$LOCALCI_CACHE_DIR/runs" | wc -l)"
        touch ~/litter
        if touch .git/litter || test -e ~/.config || test -e ../results.tsv; then exit 4; fi
        cat ~/diary"#;
    let (world, app) = sandboxed(json!({ "check": check }));
    write(&world.home().join("diary"), "private words");

    for cached in ["cached: 2", "cached: 4"] {
        world.run(&["run", "app"]).code(1).stdout("failed (exit 1)");
        let log = world.log("app", &app.head());
        assert!(log.contains(cached) && log.contains("diary: No such file"), "{log}");
    }
    assert_eq!(read(&world.run_folder("app", 1).join("steps/1/report")), "kept\n");
    assert!(!world.home().join("litter").exists());

    world.configure(&[app.entry(json!({ "check": "cat ~/diary" }))]);
    world.run(&["run", "app"]).ok();
    assert_eq!(world.log("app", &app.head()), "private words", "only the sandbox hides it");
}

#[test]
fn the_sandbox_takes_more_options_and_a_worktree() {
    let world = World::new();
    let app = world.repo("app");
    tools::provide(&world, &["bwrap"]);
    let history = app.clone.join(".git");
    let script = project_file("examples/wrappers/bubblewrap");
    let wrapper = json!([script, "--ro-bind", history, history, "--"]);
    let check = "git log -1 --format=%s";
    world.configure(&[
        app.entry(json!({ "workdir": app.worktree(), "wrapper": wrapper, "check": check }))
    ]);

    world.run(&["run", "app"]).ok();
    assert_eq!(world.log("app", &app.head()), "Change README\n");
}

#[test]
fn the_sandbox_hides_the_files_of_secrets_even_in_a_folder_that_it_shows() {
    let (world, app) = sandboxed(json!({}));
    let shown = world.root.join("my keys");
    write(&shown.join("token"), "hunter2-hunter2");
    write(&shown.join("other"), "in sight");
    let wrapper =
        json!([project_file("examples/wrappers/bubblewrap"), "--ro-bind", shown, shown, "--"]);
    let check = format!(
        r#"cd '{}'; cat other; test -z "$(cat token)" && test ${{#TOKEN}} = 15"#,
        shown.display()
    );
    let secrets = json!({ "TOKEN": shown.join("token") });
    world
        .configure(&[app.entry(json!({ "wrapper": wrapper, "check": check, "secrets": secrets }))]);

    world.run(&["run", "app"]).ok();
    assert!(world.log("app", &app.head()).starts_with("in sight"));
}

#[test]
fn the_sandbox_refuses_a_folder_that_is_reached_through_a_link() {
    let (world, app) = sandboxed(json!({}));
    let link = app.clone.join("frontend");
    std::os::unix::fs::symlink(world.home(), &link).unwrap();

    let mut step = world.program(project_file("examples/wrappers/bubblewrap").to_str().unwrap());
    step.args(["--", "ls"]).current_dir(&link).env("PWD", &link);
    Ran::of(&mut step).code(2).stderr("is reached through a link");
}

#[test]
fn a_timeout_ends_everything_in_the_sandbox() {
    let check = r#"trap '' TERM; touch "$LOCALCI_CACHE_DIR/seen"
        setsid env -i tail -f "$LOCALCI_CACHE_DIR/seen" & echo started; wait"#;
    let (world, app) = sandboxed(json!({ "check": check, "timeout": 3 }));

    world.run(&["run", "app"]).code(1).stdout("timed out after 3s");

    assert!(world.log("app", &app.head()).contains("started"));
    assert!(!is_running(world.state().join(".cache/seen").to_str().unwrap()));
}

/// `tests/real/slurm-cluster`, which ends with the one process that the test starts.
struct Cluster<'a> {
    world: &'a World,
    /// The process whose namespaces hold it.
    pid: String,
    _namespaces: Running,
}

impl<'a> Cluster<'a> {
    fn start(world: &'a World) -> Self {
        let slurm = ["slurmctld", "slurmd", "srun", "sinfo", "squeue", "munged", "mungekey"];
        tools::provide(world, &[&slurm[..], &["ip", "unshare", "nsenter"]].concat());
        let folder = world.root.join("slurm");
        fs::create_dir(&folder).unwrap();
        // As `nobody`, since Slurm's daemons expect more of root than a namespace gives.
        let start = r#"echo $$ >"$SIGNALS/cluster"; exec unshare --map-user=65534 \
            --map-group=65534 --keep-caps --net --pid --mount-proc --kill-child "$0""#;
        let mut shell = world.program("sh");
        shell.args(["-c", start]).arg(project_file("tests/real/slurm-cluster"));
        let namespaces = Running::start(shell.current_dir(folder));
        namespaces.await_output("Running as primary controller");
        let pid = world.await_pid("cluster").to_string();
        let cluster = Self { world, pid, _namespaces: namespaces };
        wait_until("both nodes", || cluster.run(&["sinfo", "-ho", "%D %t"]).stdout == "2 idle\n");
        cluster
    }

    /// Runs a program where it can reach the cluster.
    fn run(&self, argv: &[&str]) -> Ran {
        let mut enter = self.world.program("nsenter");
        enter.args(["--target", &self.pid, "--user", "--net", "--preserve-credentials"]);
        Ran::of(enter.args(argv).env("SLURM_CONF", self.world.root.join("slurm/slurm.conf")))
    }
}

fn land_checks(app: &Repo, runs: &[&str]) {
    let check = |(n, run): (usize, &&str)| json!({ "label": format!("step {n}"), "run": run });
    let checks: Vec<Value> = runs.iter().enumerate().map(check).collect();
    app.land(&[(".local-ci.json", &json!({ "checks": checks }).to_string())]);
}

#[test]
fn slurm_spreads_a_runs_steps_over_nodes_and_reports_their_exit_codes() {
    let (world, app) = wrapped("slurm", json!({ "jobs": 2, "timeout": "2m" }));
    let cluster = Cluster::start(&world);
    // Neither ends until each node has a step.
    let meet = r#"test -f README && touch "$SIGNALS/$SLURMD_NODENAME" || exit 9
        until [ -e "$SIGNALS/node1" ] && [ -e "$SIGNALS/node2" ]; do sleep 0.02; done
        echo "$LOCAL_CI_REF" >"$LOCALCI_TASK_OUTPUT_DIR/ref"; echo met"#;
    land_checks(&app, &[meet, &format!("{meet}; exit 3")]);

    cluster.run(&[BINARY, "run", "app"]).code(1).stdout("1 of 2 failed").stdout("(exit 3)");

    let first = world.run_folder("app", 1).join("steps/1");
    assert_eq!(read(&first.join("ref")), "main\n");
    assert_eq!(read(&first.with_extension("log")), "met\n");
}

#[test]
fn slots_spread_commits_over_slurms_nodes() {
    let settings = json!({ "jobs": 2, "timeout": "2m", "branches": ["topic-*"] });
    let (world, app) = wrapped("slurm", settings);
    world.set("slots", json!(2));
    let cluster = Cluster::start(&world);
    // Neither commit's check ends until each node has one.
    let meet = r#"echo "$(cat name) $LOCAL_CI_REF $LOCAL_CI_SLOT" >"$SIGNALS/$SLURMD_NODENAME"
        until [ -e "$SIGNALS/node1" ] && [ -e "$SIGNALS/node2" ]; do sleep 0.02; done"#;
    land_checks(&app, &[meet]);
    for name in ["topic-a", "topic-b"] {
        app.branch(name, &[("name", name)]);
    }

    cluster.run(&[BINARY, "poll"]).ok();

    let mut seen = [world.trace("node1"), world.trace("node2")].concat();
    seen.sort();
    assert_eq!(seen, ["topic-a topic-a 1", "topic-b topic-b 2"]);
    assert_eq!(world.verdicts("app"), ["success"; 2]);
}

#[test]
fn a_step_fails_on_a_slurm_node_that_lacks_its_folder() {
    let (world, _app) = wrapped("slurm", json!({}));
    let cluster = Cluster::start(&world);
    // The folder goes between the wrapper's start and the job's.
    let folder = world.root.join("not shared");
    fs::create_dir(&folder).unwrap();
    let srun = tools::find("srun");
    world.tool("srun", &format!(r#"cd /; rmdir "$OLDPWD"; exec '{}' "$@""#, srun.display()));

    let step = r#"cd "$1" && LOCAL_CI_REPO=app LOCAL_CI_SHA=abc exec "$0" -- echo ran"#;
    let script = project_file("examples/wrappers/slurm");
    let argv = ["sh", "-c", step, script.to_str().unwrap(), folder.to_str().unwrap()];
    let ran = cluster.run(&argv).stderr("not shared").omits("ran\n");
    assert!(!ran.output.status.success());
}

#[test]
fn a_timeout_cancels_running_and_queued_slurm_jobs() {
    let (world, app) = wrapped("slurm", json!({ "jobs": 3, "timeout": 10 }));
    let cluster = Cluster::start(&world);
    // Without the run's token, only Slurm can find what runs on a node.
    let held = world.signal("held").display().to_string();
    let hang = format!("echo >>'{held}'; exec env -i tail -f '{held}'");
    land_checks(&app, &[&hang, &hang, &hang]);

    cluster.run(&[BINARY, "run", "app"]).code(1).stdout("timed out after 10s");

    assert!(read(held.as_ref()).len() >= 2);
    wait_until("the queue to empty", || cluster.run(&["squeue", "-h"]).ok().stdout.is_empty());
    // Slurm calls a job that srun had to end `FAILED`, and one that was still queued `CANCELLED`.
    let jobs = cluster.run(&["squeue", "--states=failed,cancelled", "-h"]).ok().stdout;
    assert_eq!(jobs.lines().count(), 3, "{jobs}");
    assert!(!is_running(&held));
}

#[test]
fn a_sandboxed_workflow_job_has_its_files_and_its_home_from_step_to_step() {
    let (world, app) = sandboxed(json!({}));
    let workflow = r#"
on: push
jobs:
  a:
    runs-on: linux
    steps:
    - run: echo A=b >> "$GITHUB_ENV"; touch ~/kept "$RUNNER_TEMP/kept" ~/.cache/pip/wheel
    - uses: actions/checkout@v5
    - run: test "$A $(cat README)" = "b app"; ls ~/kept "$RUNNER_TEMP/kept"; test ! -e "$SIGNALS""#;
    app.land(&[(".github/workflows/ci.yml", workflow)]);
    world.run(&["run", "app"]).ok().stdout("1 job passed");
}
