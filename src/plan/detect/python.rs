//! ruff where a Python project has configured it, and pytest where it has tests.

use std::path::{Path, PathBuf};

use super::driver::Driver;
use super::scanned_dir::{
    ScannedDir, has_extension, text_of, toml_at, toml_in, toml_strings, yaml_scalar,
};
use super::tool;
use crate::error::Problem;
use crate::model::{Action, Command, Kind, Outcome, Reading};
use crate::plan::builder::Section;

pub const DRIVER: Driver =
    Driver { name: "PY", recognises: |scanned, _| is_project(scanned.path), plan };

const PYPROJECT: &str = "pyproject.toml";
const RUFF_CONFIGS: [&str; 2] = [".ruff.toml", "ruff.toml"];
/// In the order in which pytest looks.
const PYTEST_CONFIGS: [&str; 7] =
    ["pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini", PYPROJECT, "tox.ini", "setup.cfg"];
const MARKERS: [&str; 7] = [
    PYPROJECT,
    "requirements.txt",
    "requirements-dev.txt",
    "setup.cfg",
    "setup.py",
    "tox.ini",
    "pytest.ini",
];

/// pytest's exit code when it finds no test.
const NOTHING_COLLECTED: i32 = 5;

fn is_project(dir: &Path) -> bool {
    MARKERS.iter().chain(&RUFF_CONFIGS).any(|name| dir.join(name).is_file())
}

fn plan(scanned: &ScannedDir<'_>, section: &mut Section<'_>) -> Result<(), Problem> {
    let pyproject = toml_in(scanned.path, PYPROJECT)?;
    let (has_ruff, has_tests) =
        (scanned.upwards().any(configures_ruff), has_tests(scanned, &pyproject));
    let uv_root = uv_root(scanned);
    if let Some(root) = uv_root.filter(|_| has_ruff || has_tests) {
        section.install("install", uv_sync(scanned, root)?);
    }
    let tool = |name| uv_root.map_or_else(|| installed(scanned, name), |_| in_uv(scanned, name));
    let action = |name, command| match uv_root {
        Some(root) => once_synced(scanned, root, name, command),
        None => Action::Run(command),
    };
    if has_ruff && !scanned.options.no_fix {
        let fix = tool("ruff").args(["check", "--fix", "."]);
        section.run("ruff --fix", Kind::Fix, action("ruff", fix.read_as(Reading::AnyExit)));
    }
    if has_ruff {
        // `fix` or `fix-only` in the project's config would have a plain check edit files.
        let ruff = tool("ruff").args(["check", "--no-fix", "--no-fix-only", "."]);
        section.run("ruff", Kind::Lint, action("ruff", ruff));
    } else {
        section.skip("ruff", "not configured: no ruff config or pre-commit hook");
    }
    if has_tests {
        section.run("pytest", Kind::Test, action("pytest", as_pytest(scanned, tool("pytest"))));
    } else {
        section.skip("pytest", "no tests");
    }
    Ok(())
}

fn as_pytest(scanned: &ScannedDir<'_>, pytest: Command) -> Command {
    // Without `src`, the tests of a src layout would import some installed copy of the package.
    let src = Some(scanned.path.join("src"));
    let src = src.filter(|src| src.is_dir() && !src.join("__init__.py").exists());
    let sources: Vec<PathBuf> = [scanned.path.to_owned()].into_iter().chain(src).collect();
    let none = Outcome::Skipped { reason: "pytest collected no tests".to_owned() };
    (pytest.args(["-q"]).searching("PYTHONPATH", &sources))
        .read_as(Reading::Special(NOTHING_COLLECTED, none))
}

fn configures_ruff(dir: &Path) -> bool {
    let is_hook = |line: &str| {
        let id = line.trim_start_matches([' ', '-']).strip_prefix("id:");
        matches!(id.map(yaml_scalar), Some("ruff" | "ruff-check"))
    };
    RUFF_CONFIGS.iter().any(|name| dir.join(name).is_file())
        || toml_in(dir, PYPROJECT).is_ok_and(|pyproject| toml_at(&pyproject, "tool.ruff").is_some())
        || text_of(&dir.join(".pre-commit-config.yaml")).lines().any(is_hook)
}

/// pytest's config may give test files any name, so it counts as having some.
fn has_tests(scanned: &ScannedDir<'_>, pyproject: &toml::Table) -> bool {
    let is_test = |path: &str| {
        let name = path.rsplit('/').next().unwrap_or_default();
        has_extension(name, "py")
            && (name.starts_with("test_") || name.ends_with("_test.py"))
            && !scanned.scanned_on_way_to(path).any(|dir| is_project(&scanned.path.join(dir)))
    };
    pytest_config(scanned, pyproject).is_some() || scanned.files(is_test).next().is_some()
}

fn pytest_config(scanned: &ScannedDir<'_>, pyproject: &toml::Table) -> Option<&'static str> {
    PYTEST_CONFIGS.into_iter().find(|&name| match name {
        PYPROJECT => toml_at(pyproject, "tool.pytest").is_some(),
        "tox.ini" => text_of(&scanned.path.join(name)).contains("[pytest]"),
        "setup.cfg" => text_of(&scanned.path.join(name)).contains("[tool:pytest]"),
        _ => scanned.has(name),
    })
}

/// From the first environment that has the tool, else from PATH.
fn installed(scanned: &ScannedDir<'_>, name: &str) -> Command {
    let own = [".venv", "venv"].map(|venv| scanned.path.join(venv));
    let active = scanned.environment.get("VIRTUAL_ENV").map(PathBuf::from);
    let mut bins = own.into_iter().chain(active).map(|venv| venv.join("bin"));
    let bin = bins.find(|bin| bin.join(name).is_file());
    let command = tool::command(name, scanned.path, &format!("`pip install {name}`"));
    match bin {
        Some(bin) => command.searching("PATH", &[bin]),
        None => command,
    }
}

/// The folder of the `uv.lock` that covers this one.
fn uv_root<'a>(scanned: &ScannedDir<'a>) -> Option<&'a Path> {
    let root = scanned.upwards().find(|dir| dir.join("uv.lock").is_file())?;
    let pyproject = toml_in(root, PYPROJECT).ok()?;
    let is_in = |key| scanned.is_member(root, toml_strings(toml_at(&pyproject, key)));
    let is_member = is_in("tool.uv.workspace.members") && !is_in("tool.uv.workspace.exclude");
    (root == scanned.path || is_member).then_some(root)
}

fn uv(line: &str, dir: &Path) -> Command {
    tool::command(line, dir, "install uv from https://docs.astral.sh/uv")
}

fn uv_sync(scanned: &ScannedDir<'_>, root: &Path) -> Result<Command, Problem> {
    let pyproject = toml_in(root, PYPROJECT)?;
    let mut sync = uv("uv sync --locked --all-packages", root);
    for name in ["ruff", "pytest"] {
        let option = option_that_installs(&pyproject, name);
        sync.argv.extend(option.filter(|option| !sync.argv.contains(option)));
    }
    let own_name = toml_at(&pyproject, "project.name").and_then(toml::Value::as_str);
    Ok(if scanned.options.fresh_deps {
        // uv does not rebuild a package's compiled parts just because their sources changed.
        sync.args(own_name.map(|name| format!("--reinstall-package={name}")))
    } else {
        // What the user added to the environment by hand stays.
        sync.args(["--inexact"])
    })
}

/// The group or extra in which the project keeps a tool, since uv installs only `dev` unasked.
fn option_that_installs(pyproject: &toml::Table, name: &str) -> Option<String> {
    let is_tool = |requirement: &str| {
        requirement.split(|c: char| !c.is_alphanumeric() && c != '-').next() == Some(name)
    };
    let tables = [("dependency-groups", "--group"), ("project.optional-dependencies", "--extra")];
    tables.into_iter().find_map(|(key, option)| {
        let mut lists = toml_at(pyproject, key)?.as_table()?.iter();
        let (list, _) = lists.find(|(_, list)| toml_strings(Some(list)).any(is_tool))?;
        Some(format!("{option}={list}"))
    })
}

fn in_uv(scanned: &ScannedDir<'_>, name: &str) -> Command {
    uv("uv run --no-sync", scanned.path).args([name])
}

/// `uv run` exits 2 for a missing program, as ruff and pytest do for their own errors.
fn once_synced(scanned: &ScannedDir<'_>, root: &Path, name: &str, command: Command) -> Action {
    if scanned.environment.find_program(name, scanned.path).is_some() {
        return command.into();
    }
    let venv = scanned.environment.get("UV_PROJECT_ENVIRONMENT").unwrap_or(".venv".as_ref());
    let missing = tool::missing(name, &format!("`uv add --dev {name}`"));
    command.only_with(root.join(venv).join("bin").join(name), missing)
}
