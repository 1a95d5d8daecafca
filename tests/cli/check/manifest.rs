//! `.local-ci.json`.

use serde_json::{Value, json};

use super::{check, plan, project};
use crate::support::{Repo, World, read};

fn with_checks(checks: &Value) -> (World, Repo) {
    project(&[(".local-ci.json", &json!({ "checks": checks }).to_string()), ("sub/file", "")])
}

#[test]
fn a_check_that_reads_stdin_does_not_swallow_the_next() {
    let (world, app) = with_checks(&json!([{ "run": "cat" }, { "label": "b", "run": "exit 3" }]));

    check(&world, &app, &["--strict"])
        .code(1)
        .stdout("PASS  custom[.]: cat")
        .stdout("FAIL  custom[.]: b");
}

#[test]
fn a_command_runs_exactly_as_written() {
    let run = "printf '%s\\n' 'a\\tb' \\\n  \"c  d\" > out\n[[ -s out ]]";
    let (world, app) = with_checks(&json!([{ "run": run }]));

    check(&world, &app, &[]).ok().stdout("all checks passed");

    assert_eq!(read(&app.clone.join("out")), "a\\tb\nc  d\n");
}

#[test]
fn labels_that_differ_only_in_case_are_numbered() {
    let checks = ["Lint", "lint", "lint (2)"].map(|label| json!({ "label": label, "run": "true" }));
    let (world, app) = with_checks(&json!(checks));

    assert_eq!(
        plan(&world, &app, &[]),
        ["custom[.]: Lint $ true", "custom[.]: lint (2) $ true", "custom[.]: lint (2) (2) $ true"]
    );
}

#[test]
fn a_check_may_need_a_later_one_and_is_skipped_if_that_fails() {
    let (world, app) = with_checks(&json!([
        { "run": "echo a" },
        { "run": "echo b", "needs": ["build"] },
        { "label": "build", "run": "false" },
    ]));

    assert_eq!(
        plan(&world, &app, &[]),
        ["custom[.]: echo a $ echo a", "custom[.]: build $ false", "custom[.]: echo b $ echo b"]
    );
    check(&world, &app, &[]).ok().stdout("SKIP  custom[.]: echo b (build did not succeed)");
}

#[test]
fn env_and_dir_reach_the_command_and_the_folder_may_come_from_an_earlier_check() {
    let (world, app) = with_checks(&json!([
        { "run": "mkdir 'new é'" },
        { "run": "echo $WORD > out", "dir": "new é", "env": { "WORD": "hello" } },
    ]));

    check(&world, &app, &["--strict"]).ok();

    assert_eq!(read(&app.clone.join("new é/out")), "hello\n");
}

#[test]
fn a_fixer_is_left_out_of_a_verdict_and_passes_on_its_needs() {
    let (world, app) = with_checks(&json!([
        { "label": "setup", "run": "false", "kind": "setup" },
        { "label": "fix", "run": "touch fixed", "kind": "fix", "needs": ["setup"] },
        { "label": "lint", "run": "true", "needs": ["fix"] },
    ]));

    let skipped = "SKIP  custom[.]: lint (setup did not succeed)";
    check(&world, &app, &["--no-fix"]).ok().stdout(skipped).omits(": fix");
    world.run_in(&app.clone, &["run", "--no-clone"]).code(1).omits(": fix");
}

#[test]
fn each_broken_manifest_fails_and_names_its_fault() {
    let (world, app) = project(&[("sub/file", "")]);
    std::os::unix::fs::symlink(&world.root, app.clone.join("link")).unwrap();
    let cases = [
        ("", "not valid JSON"),
        (r#"{"checks": [],}"#, "line 1, column 15"),
        ("[]", "write an object"),
        (r#"{"checks": [{"label": "a"}]}"#, "checks[0]: the key `run` is missing"),
        (r#"{"checks": [{"run": " "}]}"#, "checks[0].run: it is blank"),
        (r#"{"checks": [{"run": "a", "kind": "lnt"}]}"#, "did you mean `lint`?"),
        (r#"{"checks": [{"run": "a", "timeout": "soon"}]}"#, "`soon` is no duration"),
        (r#"{"checks": [{"run": "a", "needs": ["b"]}]}"#, "`a` needs `b`, but no check"),
        (r#"{"checks": [{"run": "a"}, {"run": "a", "needs": ["a"]}]}"#, "several checks"),
        (
            r#"{"checks": [{"run": "a", "needs": ["b"]}, {"run": "b", "needs": ["a"]}]}"#,
            "a -> b -> a",
        ),
        (r#"{"checks": [{"run": "true", "dir": ".."}]}"#, "is outside this folder"),
        (r#"{"checks": [{"run": "true", "dir": "link"}]}"#, "is outside this folder"),
        (r#"{"checks": [{"run": "true", "dir": "nope"}]}"#, "there is no folder"),
        (r#"{"checks": [{"run": "a", "inputs": []}]}"#, "inputs: the list is empty"),
        (r#"{"checks": [{"run": "a", "inputs": ["[x"]}]}"#, "`[x` is no glob"),
        (r#"{"dirs": ["packages/*"]}"#, "`packages/*` matches no folder"),
        (r#"{"dirs": [".."]}"#, "`..` matches no folder"),
    ];
    for (manifest, fault) in cases {
        app.write(&[(".local-ci.json", manifest)]);
        check(&world, &app, &[]).code(1).stdout("FAIL  custom[.]: ").stdout(fault);
    }
}

#[test]
fn an_unknown_key_gets_a_note_and_the_checks_still_run() {
    let manifest =
        r#"{"$schema": "x", "detcet": false, "checks": [{"run": "true", "tiemout": 1}]}"#;
    let (world, app) = project(&[(".local-ci.json", manifest)]);

    (check(&world, &app, &["--strict"]).ok().stdout("PASS  custom[.]: true"))
        .stdout("unknown key `detcet`; did you mean `detect`?")
        .stdout("unknown key `checks[0].tiemout`; did you mean `timeout`?")
        .omits("$schema");
}

#[test]
fn a_manifest_saved_on_windows_reads_the_same() {
    let manifest = "\u{feff}{\r\n\"checks\": [{\"run\": \"true\"}]\r\n}\r\n";
    let (world, app) = project(&[(".local-ci.json", manifest)]);

    assert_eq!(plan(&world, &app, &[]), ["custom[.]: true $ true"]);
}

#[test]
fn with_no_checks_there_is_nothing_to_run() {
    let (world, app) = with_checks(&json!([]));

    check(&world, &app, &[])
        .ok()
        .stdout("it has no checks")
        .stdout("nothing to run")
        .omits("passed");
    assert!(app.marker().contains("result=NONE"));
}
