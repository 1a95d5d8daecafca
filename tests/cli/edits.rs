//! No fixer has a part in a verdict: a commit's steps may not edit its tracked files.

use serde_json::{Value, json};

use crate::support::{Repo, World, read};

fn watched(checks: &Value, settings: Value) -> (World, Repo) {
    let (world, app) = World::with_checks(checks);
    world.configure(&[app.entry(settings)]);
    (world, app)
}

#[test]
fn a_configured_check_that_fixes_the_commit_fails_until_the_files_are_allowed() {
    let check = "echo fixed > src/a.py";
    let (world, app) = World::with_app(json!({ "check": check }));
    let sha = app.land(&[("src/a.py", "bad")]);
    world.run(&["poll"]).ok();
    let status = world.gh.latest(&sha);
    assert_eq!(status.state, "failure");
    assert!(status.description.starts_with("edited files not in allow_edits: src/a.py; log"));
    assert!(
        world
            .log("app", &sha)
            .contains("(src/a.py); commit those edits, or list the files in `allow_edits`")
    );
    assert_eq!(read(&world.run_folder("app", 1).join("workdir/files/src/a.py")), "fixed\n");

    app.land(&[(".local-ci.json", r#"{"allow_edits": ["src/*.py"]}"#)]);
    world.run(&["run", "app"]).ok();
    world.configure(&[app.entry(json!({ "check": check, "allow_edits": ["docs"] }))]);
    world.run(&["run", "app"]).code(1);
}

#[test]
fn only_setup_and_build_steps_may_edit_and_the_last_step_is_no_exception() {
    for kind in [None, Some("lint"), Some("test"), Some("setup"), Some("build")] {
        let edit = json!({ "label": "edit", "kind": kind, "run": "echo fixed > README" });
        let may = matches!(kind, Some("setup" | "build"));
        let (world, _app) = watched(&json!([{ "run": "true" }, edit]), json!({}));
        let ran = world.run(&["run", "app"]).code((!may).into());
        assert_eq!(ran.stdout.contains("it edited tracked files (README)"), !may, "{kind:?}");
    }
}

#[test]
fn every_kind_of_edit_counts_and_a_write_that_changes_nothing_does_not() {
    let (world, app) = watched(&json!([]), json!({}));
    world.repo("lib");
    app.git(&["submodule", "add", "-q", "../lib.git", "lib"]);
    std::os::unix::fs::symlink("README", app.clone.join("link")).unwrap();
    app.write(&[("dir/é file", "abc"), ("dos.bat", "one\n"), (".gitattributes", "*.bat eol=crlf")]);
    for (edit, name) in [
        ("echo again > README", "README"),
        ("git checkout README", "README"),
        ("cp -p dir/* old; printf xyz > 'dir/é file'; touch -r old dir/*", "dir/é file"),
        ("rm -r dir", "dir/é file"),
        ("chmod +x dos.bat", "dos.bat"),
        ("ln -sf dos.bat link", "link"),
        ("echo fixed > lib/README", "lib/README"),
        ("echo x > dos.bat; git commit -qm Fixed dos.bat", "dos.bat"),
        ("git update-index --assume-unchanged dos.bat; echo x > dos.bat", "dos.bat"),
        ("echo x > dos.bat; rm -rf .git", "dos.bat"),
        ("touch README dos.bat dir/* lib/README new; ln -sf README link; rm -rf .git", ""),
        ("echo built > README; git commit -q --allow-empty -m Nothing", ""),
    ] {
        let checks = json!([{ "kind": "build", "run": "echo built > README" }, { "label": "it", "run": edit }]);
        app.land(&[(".local-ci.json", &crate::support::manifest(&checks))]);
        let ran = world.run(&["run", "app"]).code((!name.is_empty()).into());
        assert_eq!(
            ran.stdout.contains(&format!("tracked files ({name});")),
            !name.is_empty(),
            "{edit}"
        );
    }
}

#[test]
fn a_step_that_needs_the_editor_does_not_run_and_the_others_see_the_commit() {
    let checks = json!([
        { "label": "lint", "kind": "lint", "run": "echo fixed > README" },
        { "label": "needy", "needs": ["lint"], "run": r#"touch "$SIGNALS/ran""# },
        { "label": "other", "run": "grep -x app README" },
    ]);
    let (world, app) = watched(&checks, json!({}));
    let ran = world.run(&["run", "app"]).code(1);
    ran.stdout("SKIP  custom[.]: needy (lint did not succeed)").stdout("PASS  custom[.]: other");
    assert!(!world.signal("ran").exists());
    assert!(world.gh.latest(&app.head()).description.contains("allow_edits: README"));
}

/// The first time round, the innocent step sees the edit, and ends while the guilty one runs on.
fn side_by_side(edit: &str) -> (World, Repo) {
    let wait_for = |name| format!(r#"until [ -e "$SIGNALS/{name}" ]; do sleep 0.01; done"#);
    let guilty = format!(r#"{edit}; touch "$SIGNALS/edited"; {}"#, wait_for("ended"));
    let innocent = format!(r#"{}; touch "$SIGNALS/ended"; grep -x app README"#, wait_for("edited"));
    let checks = json!([
        { "label": "guilty", "kind": "lint", "run": guilty },
        { "label": "innocent", "kind": "test", "run": innocent },
        { "label": "needy", "needs": ["guilty"], "run": r#"grep fixed README > "$SIGNALS/gained" || true"# },
    ]);
    watched(&checks, json!({ "jobs": 2 }))
}

#[test]
fn with_two_jobs_no_innocent_step_is_blamed() {
    let (world, _app) = side_by_side("echo fixed > README");
    let ran = world.run(&["run", "app"]).code(1).stdout("FAIL  custom[.]: guilty");
    ran.stdout("PASS  custom[.]: innocent")
        .stdout("SKIP  custom[.]: needy")
        .stdout("1 of 3 failed");
    assert!(!world.signal("gained").exists());
}

#[test]
fn an_edit_that_no_step_makes_again_still_fails_the_run() {
    let (world, _app) = side_by_side(r#"[ -e "$SIGNALS/edited" ] || echo fixed > README"#);
    let ran = world.run(&["run", "app"]).code(1).stdout("PASS  custom[.]: innocent");
    ran.stdout("FAIL  edits (it edited tracked files (README)");
    assert!(world.trace("gained").is_empty());
}

#[test]
fn an_edit_is_found_late_in_a_long_plan() {
    for (edit, blamed) in [
        ("echo x > dir/file", "FAIL  custom[.]: late"),
        ("mv dir moved", "FAIL  custom[.]: late"),
        (r#"echo x > "$SIGNALS/second-name""#, "tracked files (dir/file)"),
    ] {
        let mut checks = vec![json!({ "run": r#"ln dir/file "$SIGNALS/second-name""# })];
        checks.extend(std::iter::repeat_n(json!({ "run": "true" }), 10));
        checks.extend([json!({ "label": "late", "run": edit }), json!({ "run": "true" })]);
        let (world, app) = watched(&json!(checks), json!({}));
        app.land(&[("dir/file", "")]);
        world.run(&["run", "app"]).code(1).stdout(blamed).stdout("1 of 1");
    }
}
