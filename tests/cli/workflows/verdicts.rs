//! Nothing is left out in silence.

use serde_json::json;

use super::{CI, said, verdict, with_jobs};

const GOOD: &str = "  good: { ON, steps: [run: say good] }";

#[test]
fn each_kind_of_job_that_does_not_run_has_its_verdict_and_the_others_still_run() {
    let cannot = |lacking: &str| {
        format!("error: ci/a cannot run here ({lacking}); set \"skip\": [\"ci/a\"]")
    };
    let left_out = "success: 1 job passed, 1 not run here".to_owned();
    for (keys, expected) in [
        ("runs-on: windows-latest", left_out.clone()),
        ("runs-on: [self-hosted, arm]", left_out.clone()),
        ("ON, environment: live", left_out),
        ("ON, env: { A: \"${{ secrets[format('{0}_KEY', 'A')] }}\" }", cannot("the secret A_KEY")),
        ("ON, if: false", "success: 1 job passed, 1 skipped".to_owned()),
        ("runs-on: gpu", cannot("a runner labelled `gpu`")),
        ("runs-on: { group: big }", cannot("the runner group `big`")),
        ("ON, container: debian", cannot("`container`")),
        ("ON, snapshot: image", cannot("`snapshot`")),
        ("ON, env: { A: '${{ secrets.KEY }}' }", cannot("the secret KEY")),
        (
            "ON, strategy: { matrix: { v: [] } }",
            "failure: 1 of 2 failed (invalid at .github/workflows/ci.yml:3): ci/a".to_owned(),
        ),
    ] {
        let (world, app) =
            with_jobs(json!({}), &format!("  a: {{ {keys}, steps: [run: say a] }}\n{GOOD}"));
        world.run(&["poll"]).ok();
        assert_eq!(
            (verdict(&world, &app.head()), said(&world)),
            (expected, vec!["good".to_owned()])
        );
    }
}

#[test]
fn a_failure_wins_over_a_job_that_cannot_run_and_the_skip_line_accepts_just_that_job() {
    let jobs = r"
  a: { runs-on: '${{ matrix.on }}', strategy: { matrix: { on: [linux, gpu, windows] } }, steps: [run: 'test ! -e $SIGNALS/red'] }
  sum: { needs: a, if: always(), ON, steps: [run: 'say ${{ needs.a.result }}'] }";
    let (world, app) = with_jobs(json!({}), jobs);
    world
        .run(&["run", "app"])
        .code(1)
        .stdout(r#"set "workflows": {"skip": ["ci/a (gpu)"]} in the config"#);
    assert!(said(&world).is_empty(), "what needs it has no answer either");
    world.give_signal("red");
    world.run(&["run", "app"]).code(1);
    assert_eq!(
        verdict(&world, &app.head()),
        "failure: 1 of 2 failed: ci/a (linux); 1 not run here, 1 cannot run here"
    );

    std::fs::remove_file(world.signal("red")).unwrap();
    let sha = app.land(&[(".local-ci.json", r#"{ "workflows": { "skip": ["ci/a (gpu)"] } }"#)]);
    world.run(&["run", "app"]).ok();
    assert_eq!(verdict(&world, &sha), "success: 2 jobs passed, 2 not run here");
    assert_eq!(said(&world), ["failure", "success"], "it goes by the legs that ran");
}

#[test]
fn only_and_skip_match_ids_and_names_and_take_along_what_needs_the_job() {
    let jobs = r"
  build: { name: 'Build [all]', ON, steps: [run: say build] }
  test: { needs: build, if: always(), ON, steps: [run: say test] }
  lint: { ON, steps: [run: say lint] }";
    for (choice, expected, description) in [
        (json!({ "skip": ["ci/build"] }), "lint", "success: 1 job passed, 2 not run here"),
        (json!({ "skip": ["ci/Build [all]"] }), "lint", "success: 1 job passed, 2 not run here"),
        (
            json!({ "only": ["*/b*", "ci/test"] }),
            "build test",
            "success: 2 jobs passed, 1 not run here",
        ),
        (json!({ "skip": ["ci/*"] }), "", "error: nothing to run, 3 not run here"),
    ] {
        let (world, app) = with_jobs(json!({ "workflows": choice }), jobs);
        world.run(&["poll"]).ok();
        assert_eq!(
            (&*said(&world).join(" "), &*verdict(&world, &app.head())),
            (expected, description)
        );
    }
}

#[test]
fn an_invalid_file_is_a_failure_with_its_line_unless_all_of_it_is_left_out() {
    let red = "failure: 1 of 2 failed (invalid at .github/workflows/bad.yml:3): bad";
    let green = "success: 1 job passed, 1 not run here";
    for (choice, expected) in [
        (json!(true), red),
        (json!({ "skip": ["bad/a"] }), red),
        (json!({ "only": ["ci/good", "b*/a"] }), red),
        (json!({ "skip": ["bad/*"] }), green),
        (json!({ "only": ["ci/*"] }), green),
    ] {
        let (world, app) = with_jobs(json!({ "workflows": choice }), GOOD);
        let sha = app.land(&[(
            ".github/workflows/bad.yml",
            "on: push\njobs:\n  a: { runs-on: linux, step: [] }",
        )]);
        world.run(&["poll"]).ok();
        assert_eq!(verdict(&world, &sha), expected, "{choice}");
    }
    let (world, app) = with_jobs(json!({}), GOOD);
    let sha = app.land(&[(CI, "on: [push"), ("Makefile", "test:\n\ttrue")]);
    world.run(&["poll"]).ok().stderr("ci.yml:2: not valid YAML");
    assert_eq!(world.gh.latest(&sha).state, "failure", "detection does not take over");
}

#[test]
fn a_step_that_cannot_run_here_counts_only_if_its_turn_comes() {
    for (condition, expected) in [
        ("startsWith(github.ref, 'refs/tags/')", "success"),
        ("failure()", "success"),
        ("steps.a.outcome == 'success'", "error"),
        ("always()", "error"),
    ] {
        let job = format!(
            "  a: {{ ON, steps: [{{ id: a, run: 'true' }}, {{ if: \"{condition}\", uses: 'docker://alpine', continue-on-error: true }}] }}"
        );
        let (world, app) = with_jobs(json!({}), &job);
        world.run(&["poll"]).ok();
        assert_eq!(world.gh.latest(&app.head()).state, expected, "{condition}");
    }
}

#[test]
fn a_bad_setting_names_its_key() {
    for (setting, words) in [
        (json!("yes"), "write true, false, or an object with `only`, `skip` or `vars`"),
        (json!({ "skips": [] }), "did you mean `skip`?"),
        (json!({ "skip": "ci/a" }), "workflows.skip: invalid type"),
    ] {
        let (world, _app) = with_jobs(json!({ "workflows": setting }), GOOD);
        world.run(&["poll"]).code(2).stderr(words);
    }
}

#[test]
fn an_environment_or_a_container_that_comes_to_nothing_keeps_no_job_from_running() {
    let keys =
        r#"environment: "${{ false && 'live' || '' }}", container: { image: '${{ vars.IMAGE }}' }"#;
    let (world, _app) =
        with_jobs(json!({}), &format!("  a: {{ ON, {keys}, steps: [run: exit 1] }}\n{GOOD}"));
    world.run(&["run", "app"]).code(1).stdout("1 of 2 failed: ci/a");
}

#[test]
fn only_cannot_hide_an_invalid_job_by_naming_one_of_its_legs() {
    let bad = "  a: { ON, strategy: { matrix: { v: [1], exclude: [w: 1] } }, steps: [run: say a] }";
    let (world, _app) = with_jobs(
        json!({ "workflows": { "only": ["ci/good", "ci/a (1)"] } }),
        &format!("{bad}\n{GOOD}"),
    );
    world.run(&["run", "app"]).code(1).stdout("`exclude` names `w`");
}

#[test]
fn a_commit_with_a_job_that_cannot_run_is_checked_again_once_the_config_accepts_that() {
    let (world, app) =
        with_jobs(json!({}), &format!("  a: {{ runs-on: gpu, steps: [run: say a] }}\n{GOOD}"));
    for _ in 0..2 {
        world.run(&["poll"]).ok();
    }
    world.configure(&[app.entry(json!({ "workflows": { "skip": ["ci/a"] } }))]);
    world.run(&["poll"]).ok();
    assert_eq!(world.verdicts("app"), ["error", "success"]);
}

#[test]
fn workflows_that_are_asked_for_must_start_and_a_guess_in_their_place_says_so() {
    let checks = json!([{ "run": "true" }]);
    for (manifest, expected) in [
        (
            json!({ "workflows": true, "checks": checks }),
            "error: no workflow starts on a push of main",
        ),
        (json!({ "cache": [] }), "success: 1 passed in"),
    ] {
        let (world, app) = with_jobs(json!({}), GOOD);
        let source = super::workflow("pull_request", GOOD);
        let sha = app.land(&[
            (CI, &source),
            (".local-ci.json", &manifest.to_string()),
            ("Makefile", "test:\n\ttrue"),
        ]);
        world.run(&["poll"]).ok();
        let said = verdict(&world, &sha);
        assert!(said.starts_with(expected) && said.contains("no workflow start"), "{said}");
    }
}
