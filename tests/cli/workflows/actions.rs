//! Composite and JavaScript actions, and workflows from other repositories.

use serde_json::json;

use super::{CI, one_job, remote, said, verdict, with_jobs, workflow};
use crate::support::World;

const GREET: &str = r#"
inputs:
  who: { required: true }
  how: { default: 'hello ${{ github.ref_name }}' }
outputs:
  words: { value: '${{ steps.make.outputs.words }}' }
runs:
  using: composite
  steps:
  - { id: make, shell: bash, run: 'echo "words=${{ inputs.how }} ${{ inputs.who }} $OUTER" >> $GITHUB_OUTPUT' }
  - { shell: sh, run: 'sh "$GITHUB_ACTION_PATH/script"; say "[${{ steps.before.outcome }}${INPUT_WHO-}]"; echo SET=inside >> $GITHUB_ENV' }"#;

/// A `node` that runs each program as a shell script, so that these tests need no real one.
fn fake_node(world: &World) {
    world.tool("node", r#"[ "$1" != --version ] || exec echo v99.0.0; exec bash "$@""#);
    // Only bash hands on a variable with a hyphen in its name.
    let node = world.root.join("bin/node");
    world.program("sed").args(["-i", "1s,/bin/sh,/usr/bin/env bash,"]).arg(node).status().unwrap();
}

#[test]
fn a_composite_action_has_inputs_defaults_outputs_and_steps_of_its_own_wherever_it_is() {
    for (uses, checkout) in
        [("./tools/greet", true), ("$/tools/greet", false), ("acme/tools/tools/greet@main", false)]
    {
        let steps = format!(
            "- {{ if: {checkout}, uses: actions/checkout@v5 }}\n- {{ id: before, run: 'true' }}\n\
             - {{ id: it, uses: {uses}, with: {{ who: you }}, env: {{ OUTER: there }} }}\n\
             - run: say ${{{{ steps.it.outputs.words }}}} $SET ${{{{ steps.make.outcome }}}}"
        );
        let (world, app) = with_jobs(json!({}), &one_job(&steps));
        let files = [("tools/greet/action.yml", GREET), ("tools/greet/script", "say script")];
        app.land(&files);
        remote(&world, "tools", &files);
        world.run(&["run", "app"]).ok();
        assert_eq!(said(&world), ["script", "[]", "hello main you there inside"], "{uses}");
    }
}

#[test]
fn a_step_that_fails_inside_a_composite_action_fails_it_and_only_its_own_later_steps_know() {
    let action = r"
runs:
  using: composite
  steps:
  - { shell: sh, run: say first }
  - { shell: sh, run: exit 2, continue-on-error: true }
  - { shell: sh, run: exit 3 }
  - { shell: sh, run: say blocked }
  - { shell: sh, if: failure(), run: say tidy }";
    let steps =
        "- { uses: $/a, continue-on-error: true }\n- run: exit 4\n- { uses: $/a, if: always() }";
    let (world, app) = with_jobs(json!({}), &one_job(steps));
    app.land(&[("a/action.yaml", action)]);
    world
        .run(&["run", "app"])
        .code(1)
        .stdout("(exit 3), with continue-on-error")
        .stdout("(exit 4)");
    assert_eq!(said(&world), ["first", "tidy", "first", "tidy"]);
}

#[test]
fn a_javascript_action_has_its_pre_and_post_with_state_and_posts_run_last_first() {
    let action = "inputs: { my-name: { default: x } }\nruns: { using: node99, pre: pre, main: main, post: post }";
    let files = [
        ("action.yml", action),
        (
            "pre",
            "say pre $(printenv INPUT_MY-NAME); echo a=$(printenv INPUT_MY-NAME) >> $GITHUB_STATE",
        ),
        (
            "main",
            "say main $STATE_a ${PWD##*/}; echo ::save-state name=b::2; echo out=3 >> $GITHUB_OUTPUT; touch $(dirname $0)/litter",
        ),
        ("post", "say post $STATE_a $STATE_b"),
        (
            "kind/action.yml",
            "runs: { using: node99, main: ../main, post: ../post, post-if: success() }",
        ),
    ];
    let steps = r"
- { id: it, uses: acme/js@main }
- { uses: acme/js@main, with: { my-name: y } }
- uses: acme/js/kind@main
- run: say ${{ steps.it.outputs.out }}; exit 1";
    let (world, _app) = with_jobs(json!({}), &one_job(steps));
    fake_node(&world);
    remote(&world, "js", &files);
    world.run(&["run", "app"]).code(1).stdout("PASS    Post Run acme/js@main");
    assert_eq!(
        said(&world),
        ["pre x", "pre y", "main x app", "main y app", "main app", "3", "post y 2", "post x 2"]
    );
    let litter =
        world.program("find").arg(world.state()).args(["-name", "litter"]).output().unwrap();
    assert!(litter.stdout.is_empty(), "an action changes only the job's copy of itself");
}

#[test]
fn a_remote_action_is_fetched_once_looked_up_daily_and_works_offline() {
    let action = |words: &str| {
        format!("runs: {{ using: composite, steps: [{{ shell: sh, run: say {words} }}] }}")
    };
    let (world, _app) = with_jobs(json!({}), &one_job("- uses: acme/tool@v1"));
    let tool = remote(&world, "tool", &[("action.yml", &action("one"))]);
    let release = || tool.git(&["push", "-qf", "origin", "HEAD:refs/tags/v1"]);
    let next_day = || {
        world
            .program("find")
            .arg(world.state())
            .args(["-name", "*.ref", "-exec", "touch", "-d", "25 hours ago", "{}", "+"])
            .status()
            .unwrap()
    };
    let run = || (world.run(&["run", "app"]).ok(), said(&world).concat()).1;
    release();
    assert_eq!(run(), "one");
    tool.land(&[("action.yml", &action("two"))]);
    release();
    assert_eq!(run(), "one");
    next_day();
    assert_eq!(run(), "two");
    std::fs::remove_dir_all(&tool.origin).unwrap();
    next_day();
    assert_eq!(run(), "two");
}

#[test]
fn a_failed_fetch_is_an_error_that_is_tried_again() {
    let (world, app) =
        with_jobs(json!({}), &one_job("- { uses: acme/tool@main, continue-on-error: true }"));
    world.run(&["poll"]).ok();
    assert_eq!(verdict(&world, &app.head()), "error: could not fetch acme/tool@main");
    remote(
        &world,
        "tool",
        &[("action.yml", "runs: { using: composite, steps: [{ shell: sh, run: 'true' }] }")],
    );
    world.run(&["poll"]).ok();
    assert_eq!(verdict(&world, &app.head()), "success: 1 job passed");
}

#[test]
fn an_action_that_cannot_work_says_why() {
    let nested = "runs: { using: composite, steps: [uses: $/] }";
    let token = "echo '::error::Input required and not supplied: github-token'; exit 1";
    for (action, state, words) in [
        ("runs: { using: docker, image: Dockerfile }", "error", "the Docker action acme/tool"),
        (
            "runs: { using: composite, steps: [uses: 'docker://alpine'] }",
            "error",
            "the Docker action docker://alpine",
        ),
        ("runs: { using: node99, main: token }", "error", "it needs GitHub's token"),
        (
            "runs: { using: composite, steps: [run: 'true'] }",
            "failure",
            "acme/tool/action.yml:1: `shell` is missing",
        ),
        (
            "runs: { using: composite, steps: [{ shell: sh, run: '${{ secrets.A }}' }] }",
            "failure",
            "`secrets` cannot be used here",
        ),
        ("name: nothing", "failure", "`runs` is missing"),
        (nested, "failure", "nested over 9 deep"),
    ] {
        let (world, app) = with_jobs(json!({}), &one_job("- uses: acme/tool@main"));
        fake_node(&world);
        remote(&world, "tool", &[("action.yml", action), ("token", token)]);
        world.run(&["run", "app"]).code(1).stdout(words);
        assert_eq!(world.gh.latest(&app.head()).state, state, "{action}");
    }
}

#[test]
fn a_remote_workflow_calls_the_workflows_and_actions_of_its_own_repository() {
    let (world, _app) =
        with_jobs(json!({}), "  a: { uses: acme/shared/.github/workflows/ci.yml@main }");
    let outer = workflow("workflow_call", "  b: { uses: ./.github/workflows/inner.yml }");
    let inner = workflow("workflow_call", "  c: { ON, steps: [uses: $/greet] }");
    let files = [
        (CI, &*outer),
        (".github/workflows/inner.yml", &inner),
        ("greet/action.yml", GREET),
        ("greet/script", "say $GITHUB_REPOSITORY"),
    ];
    remote(&world, "shared", &files);
    world.run(&["run", "app"]).ok().stdout("PASS  ci/a / b / c");
    assert_eq!(said(&world)[0], "owner/app");
}

#[test]
fn a_report_to_a_hosted_service_is_skipped_and_a_job_that_is_only_for_one_is_counted() {
    let jobs = r"
  test:
    ON
    env: { CODECOV_TOKEN: '${{ secrets.CODECOV_TOKEN }}' }
    steps: [uses: step-security/harden-runner@v2, run: say test, { uses: codecov/codecov-action@v5, with: { token: '${{ secrets.OTHER }}' } }]
  scan: { ON, steps: [uses: actions/checkout@v5, uses: github/codeql-action/init@v4, uses: github/codeql-action/analyze@v4] }
  guarded: { ON, steps: [uses: step-security/harden-runner@v2, uses: actions/checkout@v5] }
  gate: { ON, outputs: { go: yes }, steps: [uses: actions/labeler@v5] }
  after: { needs: [scan, guarded, gate], if: needs.gate.outputs.go, ON, steps: [run: say after] }";
    let (world, app) = with_jobs(json!({}), jobs);
    world
        .run(&["run", "app"])
        .ok()
        .stdout("SKIP    Run codecov/codecov-action@v5 (it only serves Codecov)");
    assert_eq!(verdict(&world, &app.head()), "success: 4 jobs passed, 1 not run here");
    assert_eq!(said(&world), ["test", "after"]);
    super::run_jobs(&one_job("- uses: actions/labeler@v5")).2.code(1).stdout("error");
}

#[test]
fn a_stand_in_refuses_an_input_that_it_does_not_understand_even_if_that_is_known_late() {
    for (step, words) in [
        (
            "{ uses: actions/checkout@v5, with: { sparse-checkout: src } }",
            "actions/checkout with `sparse-checkout`",
        ),
        (
            "{ uses: actions/setup-node@v5, with: { architecture: x86 } }",
            "actions/setup-node with `architecture: x86`",
        ),
        (
            "{ uses: actions/download-artifact@v5, with: { run-id: '${{ steps.a.outcome }}' } }",
            "with `run-id`",
        ),
    ] {
        let (world, app) =
            with_jobs(json!({}), &one_job(&format!("- {{ id: a, run: 'true' }}\n- {step}")));
        world.run(&["run", "app"]).code(1).stdout(words);
        assert!(verdict(&world, &app.head()).starts_with("error: ci/a cannot run here"));
    }
}
