//! Python projects.

use super::{RECORD, bare_path, calls, check, plan, project, record_calls_of, run_bare};
use crate::support::{Ran, write, write_script};

#[test]
fn ruff_runs_only_where_it_is_configured() {
    let cases = [
        ("pyproject.toml", "[tool.ruff.lint]", true),
        (".ruff.toml", "", true),
        (".pre-commit-config.yaml", "hooks:\r\n  - id: ruff-check\r\n", true),
        (".pre-commit-config.yaml", "hooks:\n  - id: ruff-format\n  # - id: ruff\n", false),
        ("pyproject.toml", "# [tool.ruff]", false),
    ];
    for (file, content, is_configured) in cases {
        let (world, app) = project(&[("requirements.txt", "ruff"), (file, content)]);
        let ruff: &[&str] = if is_configured {
            &[
                "PY[.]: ruff --fix $ ruff check --fix .",
                "PY[.]: ruff $ ruff check --no-fix --no-fix-only .",
            ]
        } else {
            &["PY[.]: ruff: skipped"]
        };

        assert_eq!(
            plan(&world, &app, &[]),
            [ruff, &["PY[.]: pytest: skipped"]].concat(),
            "{content}"
        );
    }
}

#[test]
fn check_takes_the_folders_environment_but_a_verdict_does_not() {
    let (world, app) =
        project(&[("setup.cfg", ""), ("tests/test_a.py", ""), (".gitignore", ".venv")]);
    write_script(
        &app.clone.join(".venv/bin/pytest"),
        &format!(r#"{RECORD}; [ "$PYTHONPATH" = "$PWD" ]"#),
    );
    world.tool("pytest", "exit 1");

    check(&world, &app, &["--strict"]).ok();
    assert_eq!(calls(&world), ["pytest -q"]);
    world.run_in(&app.clone, &["run"]).code(1);
    assert_eq!(calls(&world), [""; 0]);
}

#[test]
fn uv_installs_the_extra_that_holds_the_tool_and_a_verdict_syncs_exactly() {
    let pyproject = "[project]\nname = 'a'\n[project.optional-dependencies]\nqa = ['pytest>=8']";
    let (world, app) =
        project(&[("pyproject.toml", pyproject), ("uv.lock", ""), ("a_test.py", "")]);
    record_calls_of(&world, &["uv", "pytest"]);
    let (sync, pytest) =
        ("uv sync --locked --all-packages --extra=qa", "uv run --no-sync pytest -q");

    check(&world, &app, &["--strict"]).ok();
    assert_eq!(calls(&world), [&format!("{sync} --inexact"), pytest]);
    world.run_in(&app.clone, &["run"]).ok();
    assert_eq!(calls(&world), [&format!("{sync} --reinstall-package=a"), pytest]);
}

#[test]
fn a_tool_that_uv_did_not_install_is_missing() {
    let (world, app) = project(&[("pyproject.toml", ""), ("uv.lock", ""), ("test_a.py", "")]);
    world.tool("uv", "");

    (run_bare(&world, &app.clone, &["check", "--strict"]).code(1))
        .stdout("pytest is missing: `uv add --dev pytest`");
}

#[test]
fn collecting_no_test_is_no_pass() {
    let (world, app) = project(&[("pytest.ini", "")]);
    world.tool("pytest", "exit 5");

    check(&world, &app, &["--strict"]).ok().stdout("collected no tests").stdout("nothing to run");
}

#[test]
fn an_invalid_pyproject_is_a_broken_set_up() {
    let (world, app) = project(&[("pyproject.toml", "[project]\nname = \n")]);

    check(&world, &app, &[]).code(1).stdout("pyproject.toml, line 2: not valid TOML");
}

#[test]
fn a_verdict_shuts_out_an_environment_that_leads_to_another_checkout() {
    let (world, app) = project(&[("pytest.ini", ""), (".gitignore", ".venv")]);
    let users = app.clone.display().to_string();
    let hook = format!(r#"{{"url": "file://{users}", "dir_info": {{"editable": true}}}}"#);
    let cases = [
        (app.clone.join(".venv"), "a.py", "", false),
        (world.root.join("path"), "a.pth", &*users, false),
        (world.root.join("hook"), "a-1.dist-info/direct_url.json", &*hook, false),
        (world.root.join("plain"), "a.pth", "import os\n\n./a.egg\n", true),
    ];
    for (venv, file, content, is_used) in cases {
        write(&venv.join("pyvenv.cfg"), "");
        write(&venv.join("lib/python3.12/site-packages").join(file), content);
        write_script(&venv.join("bin/pytest"), "");
        let path = format!("{}/bin:{}", venv.display(), bare_path(&world).display());
        for active in [venv.as_os_str(), "".as_ref()] {
            let mut run = world.command(&["run", "--no-reuse"]);
            let ran =
                Ran::of(run.current_dir(&app.clone).env("PATH", &path).env("VIRTUAL_ENV", active));
            if is_used {
                ran.ok();
            } else {
                ran.code(1).stdout("pytest is missing").stderr("your own files in PATH");
            }
        }
    }
}
