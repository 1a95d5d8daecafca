//! Jobs in statuses, logs and pages, and `check --workflows`.

use serde_json::json;

use super::{CI, said, with_jobs, workflow};
use crate::support::{HOLD, read};

const TWO_LEGS: &str = r"
  test:
    ON
    strategy: { fail-fast: false, matrix: { python: ['3.11', '3.12'] } }
    steps:
    - { name: Build, run: 'echo built ${{ matrix.python }}' }
    - run: test ${{ matrix.python }} = 3.11";

#[test]
fn a_jobs_steps_stand_under_it_in_every_view() {
    let (world, app) = with_jobs(json!({}), TWO_LEGS);
    let ran = world.run(&["run", "app"]).code(1);
    let times = regex::Regex::new(r"  \d+\.\ds.*").unwrap();
    let rows: Vec<_> = ran.stdout.lines().take(6).map(|row| times.replace(row, "")).collect();
    let step = "  Run test ${{ matrix.python }} = 3.11";
    let expected = [
        "PASS  ci/test (3.11)",
        "PASS    Build",
        &format!("PASS  {step}"),
        "FAIL  ci/test (3.12)",
        "PASS    Build",
        &format!("FAIL  {step}"),
    ];
    assert_eq!(rows, expected);
    assert!(world.log("app", &app.head()).contains("==> ci/test (3.12): Build: passed"));
    world
        .run(&["log", "app", "--step", "ci/test (3.12)"])
        .ok()
        .stdout("built 3.12")
        .omits("built 3.11");
    world.run(&["log", "app", "--step", "Build"]).ok().stdout("built 3.12").stdout("built 3.11");

    let site = world.root.join("site");
    world.run(&["web", "--no-open", "--out", site.to_str().unwrap()]).ok();
    let page = read(&site.join("app/runs/1/index.html"));
    assert_eq!(page.matches(" open>").count(), 1, "only the step that failed is open");
    assert!(page.contains("ci/test (3.12): Run test") && page.contains("<dd>workflows</dd>"));
}

#[test]
fn each_job_has_one_status_which_ends_when_it_does() {
    let jobs = format!(
        "  quick: {{ ON, steps: [run: exit 1] }}\n  slow: {{ ON, steps: [run: '{HOLD}', run: 'true'] }}\n  \
         late: {{ needs: slow, ON, steps: [run: 'true'] }}\n  far: {{ runs-on: windows, steps: [run: 'true'] }}"
    );
    let (world, _app) = with_jobs(json!({ "step_statuses": true }), &jobs);
    let posted = || {
        world
            .gh
            .statuses()
            .iter()
            .map(|it| format!("{} {}", it.context, it.state))
            .collect::<Vec<_>>()
    };
    let running = world.spawn(&["run", "app"]);
    world.await_signal("ready");
    let first = [
        "local-ci pending",
        "local-ci/ci/quick pending",
        "local-ci/ci/slow pending",
        "local-ci/ci/quick failure",
    ];
    assert_eq!(posted(), first);
    world.give_signal("go");
    running.finish().code(1);
    let rest = [
        "local-ci/ci/slow success",
        "local-ci/ci/late pending",
        "local-ci/ci/late success",
        "local-ci failure",
    ];
    assert_eq!(posted()[4..], rest);
}

#[test]
fn a_jobs_status_that_github_did_not_take_goes_with_the_verdict() {
    let jobs = r#"  a: { ON, steps: [run: 'echo offline > "$FAKE_GH/fail"'] }"#;
    let (world, _app) = with_jobs(json!({ "step_statuses": true }), jobs);
    world.run(&["poll"]);
    world.gh.recover();
    world.run(&["post"]).ok();
    world.gh.assert_nothing_pending();
}

#[test]
fn follow_prints_the_jobs_and_steps_that_come_later() {
    let jobs = format!(
        "  a: {{ ON, steps: [run: 'echo one; {HOLD}', run: echo two] }}\n  b: {{ ON, steps: [run: echo three] }}"
    );
    let (world, _app) = with_jobs(json!({}), &jobs);
    let running = world.spawn(&["run", "app"]);
    world.await_signal("ready");
    let following = world.spawn(&["log", "app", "--follow"]);
    following.await_output("one\n");
    world.give_signal("go");
    running.finish().ok();
    let output = following.finish().ok().stdout;
    assert_eq!(
        output.lines().filter(|line| !line.starts_with("==>")).collect::<Vec<_>>(),
        ["one", "two", "three"]
    );
}

#[test]
fn check_runs_the_workflows_on_a_snapshot_and_leaves_the_checkout_as_it_is() {
    let (world, app) = with_jobs(json!({}), "");
    let job = "  a: { ON, steps: [uses: actions/checkout@v5, run: 'say $(ls) $(cat README); rm README; test ! -e bad'] }";
    app.write(&[
        (CI, &workflow("pull_request", job)),
        ("README", "edited"),
        ("new", ""),
        (".gitignore", "ignored"),
        ("ignored", ""),
    ]);
    let state = || {
        [
            app.git(&["status", "--porcelain"]),
            app.git(&["count-objects"]),
            app.git(&["for-each-ref"]),
        ]
    };
    let before = state();
    world.run_in(&app.clone, &["check", "--workflows"]).ok().stdout("PASS  ci/a");
    assert_eq!((said(&world), state()), (vec!["README new edited".to_owned()], before));
    world.run(&["log", "app"]).ok().stderr(&format!("{}*", &app.head()[..7]));

    app.write(&[("bad", "")]);
    world
        .run_in(&app.clone.join(".github"), &["check", "--workflows"])
        .code(1)
        .stdout("FAIL  ci/a");
    assert!(app.marker().contains("FAIL") && world.gh.statuses().is_empty());
    world.run_in(&app.clone, &["run", "--no-clone"]).code(1).stdout("FAIL  ci/a");
    world.run(&["check", "--workflows"]).code(2).stderr("this folder is in no git checkout");
}

#[test]
fn only_picks_jobs_with_what_they_need() {
    let jobs = r"
  build: { ON, steps: [run: say build] }
  test: { needs: build, ON, strategy: { matrix: { v: [1, 2] } }, steps: [run: 'say test ${{ matrix.v }}'] }
  lint: { ON, steps: [run: say lint] }";
    let (world, app) = with_jobs(json!({}), jobs);
    let check = |only: &str| world.run_in(&app.clone, &["check", "--workflows", "--only", only]);
    for (only, expected) in [
        ("lint", "lint"),
        ("ci/test (2)", "build, test 2"),
        ("test", "build, test 1, test 2"),
        ("ci/b*", "build"),
    ] {
        check(only).ok().stdout("the chosen checks passed").omits("SKIP");
        assert_eq!(said(&world).join(", "), expected);
    }
    check("tset").code(2).stderr("no job is named `tset`").stderr("ci/build");
}

#[test]
fn add_shows_the_jobs_that_a_poll_would_run() {
    let (world, app) = with_jobs(json!({}), TWO_LEGS);
    world.configure(&[]);
    world
        .run_in(&app.clone, &["add", "--slug", "owner/app"])
        .ok()
        .stdout("runs  ci/test (3.12)")
        .omits("no check can be seen");
}

#[test]
fn a_jobs_status_keeps_its_name_and_holds_no_local_path() {
    let jobs = r#"
  postgres:
    ON
    outputs: { all: '${{ steps.it.outputs.all }}' }
    steps: [{ id: it, run: 'echo ::add-mask::postgres; echo "all=[\"$PWD/pkg\"]" >> $GITHUB_OUTPUT' }]
  each: { needs: postgres, ON, strategy: { matrix: { dir: '${{ fromJSON(needs.postgres.outputs.all) }}' } }, steps: [run: exit 1] }
  odd: { ON, steps: [{ uses: actions/setup-node@v5, with: { node-version: '${{ github.workspace }}' } }] }"#;
    let (world, _app) = with_jobs(json!({ "step_statuses": true }), jobs);
    world.run(&["poll"]).ok();
    world.gh.assert_nothing_pending();
    let posted = format!("{:?}", world.gh.statuses());
    assert!(
        posted.contains("ci/each (~/local-ci-work/")
            && !posted.contains(world.root.to_str().unwrap()),
        "{posted}"
    );
}

#[test]
fn check_does_not_pass_workflows_of_which_nothing_ran() {
    let (world, app) = with_jobs(json!({}), "  a: { runs-on: windows, steps: [run: make] }");
    world.run_in(&app.clone, &["check", "--workflows"]).code(1).stdout("nothing to run");
    world.run_in(&app.clone, &["check"]).ok().stderr("`local-ci check --workflows` runs");
}
