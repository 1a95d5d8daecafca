//! Needs, matrices, and workflows that call workflows.

use serde_json::json;

use super::{run_jobs, said, verdict, with_jobs};
use crate::support::HOLD;

#[test]
fn outputs_reach_the_jobs_that_need_them_and_can_make_a_matrix() {
    let (world, app, ran) = run_jobs(
        r#"
  test:
    needs: plan
    ON
    strategy:
      matrix:
        v: ${{ fromJSON(needs.plan.outputs.list) }}
        exclude: [v: 2]
        include: [{ v: 3, extra: x }, v: 9]
    steps: [run: 'say ${{ matrix.v }}${{ matrix.extra }} ${{ strategy.job-index }}/${{ strategy.job-total }}']
  plan:
    ON
    outputs: { list: '${{ steps.s.outputs.list }}' }
    steps: [{ id: s, run: 'echo "list=[1,2,3]" >> $GITHUB_OUTPUT' }]
  last: { needs: test, ON, steps: [run: 'say ${{ needs.test.result }} "${{ needs.plan.result }}"'] }"#,
    );
    ran.ok().stdout("PASS  ci/test (9)");
    assert_eq!(said(&world), ["1 0/3", "3x 1/3", "9 2/3", "success "]);
    assert_eq!(verdict(&world, &app.head()), "success: 5 jobs passed");
}

#[test]
fn a_failure_or_a_skip_carries_down_the_chain_unless_a_job_asks_how_things_went() {
    let (world, app, ran) = run_jobs(
        r"
  red: { ON, steps: [run: exit 3] }
  off: { if: false, ON, steps: [run: say off] }
  blocked: { needs: red, ON, steps: [run: say blocked] }
  on-failure: { needs: blocked, if: failure(), ON, steps: [run: 'say after ${{ needs.blocked.result }}'] }
  anyway: { needs: off, if: always(), ON, steps: [run: say anyway] }
  further: { needs: anyway, ON, steps: [run: say further] }
  by-result: { needs: red, if: needs.red.result == 'failure', ON, steps: [run: say by-result] }
  text: { if: '${{ false }} && ${{ false }}', ON, steps: [run: say text] }",
    );
    ran.code(1).stdout("ci/blocked (red did not succeed)");
    assert_eq!(said(&world), ["anyway", "text", "after skipped"]);
    assert_eq!(verdict(&world, &app.head()), "failure: 1 of 6 failed: ci/red");
}

#[test]
fn a_failed_leg_ends_the_others_unless_fail_fast_is_off_or_it_may_fail() {
    for (more, expected, description) in [
        ("strategy: { matrix: M }", "1", "failure: 1 of 3 failed: ci/a (1)"),
        ("strategy: { matrix: M, fail-fast: false }", "1 2", "failure: 1 of 3 failed: ci/a (1)"),
        (
            "strategy: { matrix: M }, continue-on-error: '${{ matrix.v == 1 }}'",
            "1 2 b",
            "success: 2 jobs passed, 1 allowed to fail",
        ),
    ] {
        let a = format!(
            "  a: {{ ON, {}, steps: [run: 'say $V; test $V = 2'], env: {{ V: '${{{{ matrix.v }}}}' }} }}",
            more.replace('M', "{ v: [1, 2] }")
        );
        let (world, app, _) =
            run_jobs(&format!("{a}\n  b: {{ needs: a, ON, steps: [run: say b] }}"));
        assert_eq!(
            (&*said(&world).join(" "), &*verdict(&world, &app.head())),
            (expected, description)
        );
    }
}

#[test]
fn jobs_run_side_by_side_in_workspaces_of_their_own_and_fail_fast_stops_one_that_runs() {
    let jobs = format!(
        r#"
  a:
    ON
    strategy: {{ matrix: {{ v: [holds, fails] }} }}
    steps:
    - uses: actions/checkout@v5
    - run: echo ${{{{ matrix.v }}}} > README
    - if: matrix.v == 'holds'
      run: {HOLD}
    - if: matrix.v == 'fails'
      run: until [ -e "$SIGNALS/ready" ]; do sleep 0.02; done; exit 1
    - if: cancelled()
      run: say "${{{{ job.status }}}} $(cat README)""#
    );
    let (world, app) = with_jobs(json!({ "jobs": 2 }), &jobs);
    world.run(&["run", "app"]).code(1).stdout("(fail-fast, after ci/a (fails))");
    assert_eq!(said(&world), ["cancelled holds"]);
    assert_eq!(verdict(&world, &app.head()), "failure: 1 of 2 failed: ci/a (fails)");
}

#[test]
fn max_parallel_holds_legs_back() {
    let script = r#"mkdir "$SIGNALS/alone"; sleep 0.05; rmdir "$SIGNALS/alone""#;
    let job = format!(
        "  a: {{ ON, strategy: {{ max-parallel: 1, matrix: {{ v: [1, 2, 3] }} }}, steps: [run: '{script}'] }}"
    );
    let (world, _app) = with_jobs(json!({ "jobs": 3 }), &job);
    world.run(&["run", "app"]).ok().stdout("3 jobs passed");
}

#[test]
fn a_job_that_is_overdue_is_stopped_and_still_tidies_up() {
    let (world, app, ran) = run_jobs(
        r"
  a:
    ON
    timeout-minutes: 0.02
    steps:
    - { run: sleep 600, continue-on-error: true }
    - run: say next
    - { if: always(), run: 'say ${{ job.status }}' }
  b: { ON, steps: [run: say b] }",
    );
    ran.code(1);
    assert_eq!(said(&world), ["cancelled", "b"]);
    assert_eq!(verdict(&world, &app.head()), "error: timed out after 1s: ci/a");
}

#[test]
fn the_repos_timeout_ends_all_jobs() {
    let jobs = "  a: { ON, steps: [run: sleep 600, { if: always(), run: say a }] }\n  b: { ON, steps: [run: say b] }";
    let (world, app) = with_jobs(json!({ "timeout": "1s" }), jobs);
    world.run(&["run", "app"]).code(1).stdout("SKIP  ci/b (timed out after 1s)");
    assert!(said(&world).is_empty());
    assert_eq!(verdict(&world, &app.head()), "error: timed out after 1s: ci/a");
}

#[test]
fn a_called_workflow_gets_inputs_and_named_secrets_and_gives_outputs() {
    let shared = r#"
on:
  workflow_call:
    inputs: { word: { type: string, required: true }, twice: { type: boolean, default: true } }
    secrets: { key: }
    outputs: { echo: { value: '${{ jobs.inner.outputs.echo }}' } }
jobs:
  inner:
    runs-on: linux
    outputs: { echo: '${{ inputs.word }}${{ inputs.twice && inputs.word }}' }
    steps: [run: 'say "${{ secrets.key }}|${{ secrets.KEY_FILE }}|$OUTER"']"#;
    let jobs = r"
  named: { uses: ./.github/workflows/shared.yml, with: { word: a }, secrets: { key: '${{ secrets.KEY_FILE }}' } }
  last: { needs: named, ON, steps: [run: 'say ${{ needs.named.outputs.echo }}'] }
env: { OUTER: set }";
    let (world, app) = with_jobs(json!({ "secrets": { "KEY_FILE": "~/key" } }), jobs);
    crate::support::write(&world.home().join("key"), "hunter22");
    app.land(&[(".github/workflows/shared.yml", shared)]);
    world.run(&["run", "app"]).ok().stdout("PASS  ci/named / inner");
    assert_eq!(said(&world), ["hunter22||", "aa"]);
}
