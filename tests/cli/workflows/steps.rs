//! What a step sees, and what it leaves for the next.

use serde_json::json;

use super::{CI, one_job, run_jobs, said, verdict, with_jobs, workflow};
use crate::support::{read, write};

#[test]
fn each_shell_has_its_own_flags() {
    for (shell, script, code) in [
        ("", "false | true", 0),
        ("", "false; true", 1),
        ("bash", "false | true", 1),
        ("sh", "false; true", 1),
        ("bash {0}", "false; true", 0),
        ("perl {0}", "exit(1)", 1),
        ("perl", "exit(0)", 1),
    ] {
        let (_world, _app, ran) =
            run_jobs(&one_job(&format!("- {{ shell: '{shell}', run: '{script}' }}")));
        ran.code(code);
    }
}

#[test]
fn variables_and_defaults_come_from_the_nearest_place_and_later_steps_get_what_was_written() {
    let jobs = r#"
  a:
    ON
    env: { B: job, C: job, D: job }
    defaults: { run: { working-directory: sub } }
    steps:
    - working-directory: .
      run: |
        mkdir sub bin; printf '#!/bin/sh\necho own' > bin/ls; chmod +x bin/ls
        echo "$PWD/bin" >> "$GITHUB_PATH"
        printf 'C=file\nD=file\nLONG<<END\na=b\n\nc\nEND\nNODE_OPTIONS=x\nGITHUB_JOB=other\n' >> "$GITHUB_ENV"
    - env: { D: 'step ${{ env.D }}' }
      if: env.D == 'step file'
      run: say "$A $B $C $D ${{ env.C }} ${PWD##*/} $(ls) $GITHUB_JOB $CI $GITHUB_ACTIONS $RUNNER_OS ${NODE_OPTIONS-}" $LONG
env: { A: top, B: top }
defaults: { run: { working-directory: nowhere, shell: sh } }"#;
    let (world, _app, ran) = run_jobs(jobs);
    ran.ok();
    assert_eq!(said(&world), ["top job file step file file sub own a true true Linux  a=b c"]);
}

#[test]
fn outcome_comes_before_continue_on_error_and_conclusion_after() {
    let (world, app, ran) = run_jobs(&one_job(
        r"
- { id: soft, run: 'echo n=1 >> $GITHUB_OUTPUT; exit 2', continue-on-error: true }
- { id: slow, run: sleep 600, timeout-minutes: 0.002, continue-on-error: true }
- { id: off, if: failure(), run: say too early }
- { id: hard, run: exit 3 }
- run: say blocked
- if: failure() && steps.soft.outputs.n == 1
  run: say ${{ join(steps.*.outcome) }} ${{ join(steps.*.conclusion) }} ${{ job.status }}",
    ));
    ran.code(1)
        .stdout("FAIL  ci/a")
        .stdout("(exit 3)")
        .stdout("failed (exit 2), with continue-on-error");
    let expected = "failure,failure,skipped,failure success,success,skipped,failure failure";
    assert_eq!(said(&world), [expected]);
    assert_eq!(verdict(&world, &app.head()), "failure: 1 of 1 failed: ci/a");
}

#[test]
fn a_step_that_exits_zero_still_fails_where_it_would_on_github() {
    for (step, words) in [
        ("run: echo nonsense >> $GITHUB_ENV", "GITHUB_ENV: `nonsense` is neither"),
        ("run: echo 'a<<END' >> $GITHUB_OUTPUT", "no line `END` ends `a`"),
        ("run: echo ::set-env name=A::b", "GitHub has switched `::set-env` off"),
        ("run: ln -sf /etc/hostname $GITHUB_ENV", "GITHUB_ENV is no plain file"),
        ("run: echo ${{ fromJSON('{') }}", "ci.yml:6: `fromJSON` got no JSON"),
        ("{ run: 'true', working-directory: gone }", "there is no folder"),
        ("{ run: 'true', timeout-minutes: soon }", "`timeout-minutes` must be a number"),
    ] {
        let (world, app, ran) = run_jobs(&one_job(&format!("- {step}")));
        ran.code(1).stdout(words);
        assert_eq!(world.gh.latest(&app.head()).state, "failure", "{step}");
    }
}

#[test]
fn a_masked_value_is_in_no_log_record_summary_or_output() {
    let jobs = r#"
  a:
    ON
    outputs: { leak: '${{ env.V }}', plain: plain }
    steps:
    - run: |
        V=$(echo drowssap-eht | rev); P=$(echo 321 | rev)
        echo "::add-mask::$V"; printf 'busy' >&2; echo "::add-mask::z$P"
        echo "V=$V" >> $GITHUB_ENV; echo "is $V z$P $(printf %s $V | base64)"
    - name: About ${{ env.V }}
      run: |
        echo "::group::Details"; echo ${{ env.V }}; echo "::endgroup::"
        echo "::warning file=a.py,line=3::odd"; echo "Found $V" >> $GITHUB_STEP_SUMMARY
  b: { needs: a, ON, steps: [run: 'say "${{ needs.a.outputs.leak }}|${{ needs.a.outputs.plain }}"'] }"#;
    let (world, app, ran) = run_jobs(jobs);
    ran.ok().stdout("About ***");
    let log = world.log("app", &app.head());
    assert!(log.contains("busyis *** *** ***\n"), "{log}");
    assert!(log.contains("▸ Details\n***\na.py:3: warning: odd\n"), "{log}");
    assert_eq!(said(&world), ["|plain"]);
    world.run(&["artifacts", "app"]).ok().stdout("Summary");
    assert_eq!(read(&world.run_folder("app", 1).join("steps/3/summary.md")), "Found ***\n");
    let search =
        world.program("grep").args(["-rl", "the-password"]).arg(world.state()).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&search.stdout), "");
}

#[test]
fn a_secret_is_asked_for_by_name_and_is_empty_where_it_is_withheld() {
    let jobs = one_job(
        r#"- run: say "${{ secrets.key }}|${KEY-}|${{ vars.MODE }}"; echo ${{ secrets.KEY }}"#,
    );
    let settings =
        json!({ "secrets": { "KEY": "~/key" }, "workflows": { "vars": { "MODE": "fast" } } });
    let (world, app) = with_jobs(settings, &jobs);
    write(&world.home().join("key"), "hunter22\n");
    world.run(&["run", "app"]).ok();
    assert!(world.log("app", &app.head()).ends_with("\n***\n"));
    app.branch("topic", &[("a", "")]);
    world.run(&["run", "app", "topic"]).ok();
    assert_eq!(said(&world), ["hunter22||fast", "||fast"]);
}

#[test]
fn hash_files_is_the_hash_of_the_files_hashes() {
    let steps = r#"
- uses: actions/checkout@v5
- run: |
    expected=$(for file in a/x.lock b.lock; do sha256sum $file | cut -c-64; done | perl -ne 'chomp; print pack "H*", $_' | sha256sum)
    test "${{ hashFiles('**/*.lock', '!skip') }}${{ hashFiles('none/*') }}  -" = "$expected""#;
    let (world, app) = with_jobs(json!({}), &one_job(steps));
    app.land(&[("a/x.lock", "1"), ("b.lock", "2"), ("skip/c.lock", "3")]);
    world.run(&["run", "app"]).ok();
}

#[test]
fn a_file_with_a_byte_order_mark_and_crlf_runs_as_a_clean_one() {
    let source = workflow("push", &one_job("- run: |\n    say é\n    say b"));
    let (world, app) = with_jobs(json!({}), "");
    app.land(&[(CI, &format!("\u{feff}{}", source.replace('\n', "\r\n")))]);
    world.run(&["run", "app"]).ok();
    assert_eq!(crate::support::read(&world.signal("said")), "é\nb\n");
}
