//! `check --workflows --dry-run`.

use serde_json::json;

use crate::support::{Ran, Repo, World};

const JOB: &str = "{ runs-on: ubuntu-latest, steps: [run: make] }";

/// The checkout is on the branch `topic`, and origin's default is `main`.
fn with_workflows(files: &[(&str, &str)]) -> (World, Repo) {
    let (world, app) = World::with_app(json!({ "secrets": { "KNOWN": "file" } }));
    app.git(&["remote", "set-head", "origin", "main"]);
    app.git(&["checkout", "-qb", "topic"]);
    for (name, source) in files {
        app.write(&[(&format!(".github/workflows/{name}"), &source.replace("JOB", JOB))]);
    }
    (world, app)
}

fn listed(files: &[(&str, &str)]) -> Ran {
    let (world, app) = with_workflows(files);
    world.run_in(&app.clone, &["check", "--workflows", "--dry-run"])
}

/// Each row, with one space between its columns.
fn rows(ran: &Ran) -> Vec<String> {
    ran.stdout.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect()
}

#[test]
fn a_workflow_starts_once_by_a_pull_request_or_else_by_a_push_of_the_branch() {
    for (on, event) in [
        ("[push, pull_request]", Some("pull_request")),
        ("push", Some("push")),
        ("{ pull_request: { branches: [stable] }, push: { branches: ['top*'] } }", Some("push")),
        ("{ pull_request: { branches-ignore: ['**', '!main'] } }", Some("pull_request")),
        ("{ push: { branches: [main] } }", None),
        ("{ push: { tags: ['*'] } }", None),
        ("{ pull_request: { types: [labeled] } }", None),
        ("[pull_request_target, workflow_dispatch, release]", None),
    ] {
        let job = "{ name: '${{ github.event_name }}', runs-on: linux, steps: [run: make] }";
        let ran = listed(&[("ci.yml", &format!("on: {on}\njobs:\n  a: {job}"))]).ok();
        match event {
            Some(event) => assert_eq!(rows(&ran), [format!("runs ci/{event}")], "{on}"),
            None => drop(ran.stdout("no workflow starts")),
        }
    }
}

#[test]
fn every_job_is_listed_with_what_it_would_take() {
    let source = r"
on: pull_request
jobs:
  last: { needs: [test], runs-on: ubuntu-latest, steps: [{ uses: actions/checkout@v5 }] }
  test:
    strategy: { matrix: { os: [ubuntu-latest, windows-latest], python: [3.10, '3.10'] } }
    runs-on: ${{ matrix.os }}
    steps: [run: pytest]
  setup:
    runs-on: [self-hosted, gpu]
    container: debian
    env: { A: '${{ secrets.KNOWN }} ${{ secrets.GITHUB_TOKEN }} ${{ secrets.OTHER }}' }
    steps: [{ if: failure(), uses: docker://alpine }]
  stuck: { needs: setup, runs-on: ubuntu-latest, steps: [run: make] }
  later: { needs: test, runs-on: '${{ needs.test.outputs.os }}', steps: [run: make] }
  ship: { environment: prod, runs-on: ubuntu-latest, steps: [run: make] }
  tell: { needs: ship, if: always(), runs-on: ubuntu-latest, steps: [run: make] }
  main: { if: github.ref == 'refs/heads/main', runs-on: ubuntu-latest, steps: [run: make] }
  after: { needs: main, runs-on: ubuntu-latest, steps: [run: make] }
  anyway: { needs: main, if: '!cancelled()', runs-on: ubuntu-latest, steps: [run: make] }
";
    let expected = [
        "runs ci é/test (ubuntu-latest, 3.1)",
        "runs ci é/test (ubuntu-latest, 3.10)",
        "left out ci é/test (windows-latest, 3.1) it is for windows-latest",
        "left out ci é/test (windows-latest, 3.10) it is for windows-latest",
        "cannot run here ci é/setup it needs `container`, a runner labelled `gpu`, the secret OTHER; \
         \"skip\": [\"ci é/setup\"] accepts that",
        "cannot run here ci é/stuck it needs setup, which has no result",
        "left out ci é/ship it has an `environment`; use `deploy` in the config",
        "left out ci é/tell it needs ship",
        "skipped ci é/main its `if` is false",
        "skipped ci é/after a job before it was skipped",
        "runs ci é/anyway",
        "runs ci é/last",
        "may run ci é/later an earlier job decides",
    ];
    let ubuntu = if cfg!(target_arch = "aarch64") { "ubuntu-24.04-arm" } else { "ubuntu-latest" };
    let expected = expected.map(|row| row.replace("ubuntu-latest", ubuntu));
    let source = source.replace("ubuntu-latest", ubuntu);
    for saved in [source.clone(), format!("\u{feff}{}", source.replace('\n', "\r\n"))] {
        assert_eq!(rows(&listed(&[("ci é.yaml", &saved)]).ok()), expected);
    }
}

#[test]
fn a_reusable_workflow_gets_its_inputs_and_defaults() {
    let caller = r"
on: push
jobs:
  own:
    strategy: { matrix: { v: [1, 2] } }
    uses: ./.github/workflows/shared.yml
    with: { slow: '${{ matrix.v == 2 }}' }
";
    let shared = r"
on:
  workflow_call:
    inputs: { slow: { type: boolean, required: true }, os: { type: string, default: linux } }
jobs:
  e2e: { if: inputs.slow, runs-on: '${{ inputs.os }}', steps: [run: make] }
";
    let (world, app) = with_workflows(&[("ci.yml", caller), ("shared.yml", shared)]);
    let jobs =
        world.run_in(&app.clone, &["check", "--workflows", "--dry-run", "--json"]).ok().json();
    let expected = json!([
        { "label": "ci/own (1) / e2e", "prospect": "skipped", "reason": "its `if` is false" },
        { "label": "ci/own (2) / e2e", "prospect": "runs", "reason": null },
    ]);
    assert_eq!(jobs["jobs"], expected);
}

#[test]
fn a_mistake_is_named_with_its_file_and_line_and_the_other_workflows_are_still_listed() {
    let step = |keys: &str| format!("  a:\n    runs-on: x\n    steps:\n      - {keys}");
    let aliases =
        (0..9).map(|n| format!("k{}: &a{} [{}]", n + 1, n + 1, format!("*a{n}, ").repeat(9)));
    let bomb = format!("  a: {{ k0: &a0 x, {} }}", aliases.collect::<Vec<_>>().join(", "));
    let axes = "[1, 2, 3, 4, 5, 6, 7]";
    for (jobs, words) in [
        (step("run: 'open"), ":6: not valid YAML"),
        (step("{ run: a, shel: sh }"), ":6: GitHub knows no `shel` here; did you mean `shell`?"),
        (step("name: nothing"), ":6: it needs `run` or `uses`"),
        (step("run: [a]"), ":6: this must be a single value, and is a list"),
        (step("run: echo ${{ 1 + }}"), ":6: `1 +`: invalid expression"),
        (step("run: echo ${{ githb.ref }}"), ":6: `githb` cannot be used here"),
        (step("{ run: a, if: secrets.X }"), ":6: `secrets` cannot be used here"),
        (step("uses: checkout"), ":6: malformed `uses`"),
        ("  a: JOB\n  A: JOB".to_owned(), ":4: `A` is there twice"),
        (step("run: a\n    needs: b"), ":7: there is no job `b`"),
        (step("run: a\n    needs: a"), ":4: `needs` goes in a circle: a -> a"),
        (
            step("run: a\n    strategy: { matrix: { x: [1], exclude: [y: 1] } }"),
            ":7: `exclude` names `y`",
        ),
        (
            step(&format!(
                "run: a\n    strategy: {{ matrix: {{ x: {axes}, y: {axes}, z: {axes} }} }}"
            )),
            "over 256 jobs",
        ),
        ("  a: { uses: ./.github/workflows/bad.yml }".to_owned(), "call each other over 10 deep"),
        (format!("  a: {}{}", "[".repeat(60), "]".repeat(60)), "nested more than 50 deep"),
        (bomb, ":3: it is over 10 MiB with its aliases"),
        (format!("# {}", "x".repeat(1 << 20)), "over the limit of 1 MiB"),
    ] {
        let bad = format!("on: [push, workflow_call]\njobs:\n{jobs}");
        let good = "on: push\njobs: { a: { runs-on: linux, steps: [run: make] } }";
        let ran = listed(&[("bad.yml", &bad), ("good.yml", good)]).code(1);
        ran.stdout(".github/workflows/bad.yml:").stdout(words).stdout("runs     good/a");
    }
}
