//! ruff where a Python project has configured it, and pytest where it has tests.

use std::path::{Path, PathBuf};

use super::scanned_dir::{ScannedDir, has_extension, toml_at, toml_strings, yaml_scalar};
use super::{Driver, tool};
use crate::error::Problem;
use crate::model::{Command, Kind, Outcome, Reading};
use crate::plan::builder::Section;
use crate::plan::venv;
use crate::sys::paths;

pub const DRIVER: Driver =
    Driver { name: "PY", recognises: |scanned, _| is_project(scanned, scanned.path), plan };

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

fn is_project(scanned: &ScannedDir<'_>, dir: &Path) -> bool {
    MARKERS.iter().chain(&RUFF_CONFIGS).any(|name| scanned.has_in(dir, name))
}

fn plan(scanned: &ScannedDir<'_>, section: &mut Section<'_>) -> Result<(), Problem> {
    let pyproject = scanned.toml_in(scanned.path, PYPROJECT)?;
    let (has_ruff, has_tests) = (
        scanned.upwards().any(|dir| configures_ruff(scanned, dir)),
        has_tests(scanned, &pyproject),
    );
    let uv_root = uv_root(scanned);
    if let Some(root) = uv_root.filter(|_| has_ruff || has_tests) {
        section.install("install", uv_sync(scanned, root)?);
    }
    let tool =
        |name| uv_root.map_or_else(|| installed(scanned, name), |root| in_uv(scanned, root, name));
    if has_ruff && scanned.options.may_fix() {
        let fix = tool("ruff").args(["check", "--fix", "."]);
        section.run("ruff --fix", Kind::Fix, fix.read_as(Reading::AnyExit));
    }
    if has_ruff {
        // `fix` or `fix-only` in the project's config would have a plain check edit files.
        let ruff = tool("ruff").args(["check", "--no-fix", "--no-fix-only"]);
        let config = scanned.pin("--config", &[&RUFF_CONFIGS[..], &[PYPROJECT]].concat());
        section.run("ruff", Kind::Lint, ruff.args(config).args(["."]));
    } else {
        section.skip("ruff", "not configured: no ruff config or pre-commit hook");
    }
    if has_tests {
        section.run("pytest", Kind::Test, as_pytest(scanned, &pyproject, tool("pytest")));
    } else {
        section.skip("pytest", "no tests");
    }
    Ok(())
}

fn as_pytest(scanned: &ScannedDir<'_>, pyproject: &toml::Table, mut pytest: Command) -> Command {
    if scanned.options.for_verdict {
        // Cached bytecode goes by size and whole seconds, which two commits' files can share.
        pytest.env.insert("PYTHONDONTWRITEBYTECODE".to_owned(), "1".to_owned());
    }
    if scanned.has_leftover(&PYTEST_CONFIGS) {
        let own = pytest_config(scanned, pyproject).unwrap_or("/dev/null");
        pytest = pytest.args(["-c", own, "--rootdir=."]);
    }
    // Without `src`, the tests of a src layout would import some installed copy of the package.
    let src = Some(scanned.path.join("src"));
    let src = src.filter(|src| src.is_dir() && !src.join("__init__.py").exists());
    let sources: Vec<PathBuf> = [scanned.path.to_owned()].into_iter().chain(src).collect();
    let none = Outcome::Skipped { reason: "pytest collected no tests".to_owned() };
    (pytest.args(["-q"]).searching("PYTHONPATH", &sources))
        .read_as(Reading::Special(NOTHING_COLLECTED, none))
}

fn configures_ruff(scanned: &ScannedDir<'_>, dir: &Path) -> bool {
    let is_hook = |line: &str| {
        let id = line.trim_start_matches([' ', '-']).strip_prefix("id:");
        matches!(id.map(yaml_scalar), Some("ruff" | "ruff-check"))
    };
    RUFF_CONFIGS.iter().any(|name| scanned.has_in(dir, name))
        || scanned
            .toml_in(dir, PYPROJECT)
            .is_ok_and(|pyproject| toml_at(&pyproject, "tool.ruff").is_some())
        || scanned.text_in(dir, ".pre-commit-config.yaml").lines().any(is_hook)
}

/// pytest's config may give test files any name, so it counts as having some.
fn has_tests(scanned: &ScannedDir<'_>, pyproject: &toml::Table) -> bool {
    let is_test = |path: &str| {
        let name = path.rsplit('/').next().unwrap_or_default();
        has_extension(name, "py")
            && (name.starts_with("test_") || name.ends_with("_test.py"))
            && !scanned
                .scanned_on_way_to(path)
                .any(|dir| is_project(scanned, &scanned.path.join(dir)))
    };
    pytest_config(scanned, pyproject).is_some() || scanned.files(is_test).next().is_some()
}

fn pytest_config(scanned: &ScannedDir<'_>, pyproject: &toml::Table) -> Option<&'static str> {
    PYTEST_CONFIGS.into_iter().find(|&name| match name {
        PYPROJECT => toml_at(pyproject, "tool.pytest").is_some(),
        "tox.ini" => scanned.text_in(scanned.path, name).contains("[pytest]"),
        "setup.cfg" => scanned.text_in(scanned.path, name).contains("[tool:pytest]"),
        _ => scanned.has(name),
    })
}

/// From the first environment that has the tool, else from PATH.
fn installed(scanned: &ScannedDir<'_>, name: &str) -> Command {
    // Nothing says which commit's requirements an environment in the folder was made for.
    let own = [".venv", "venv"].iter().filter(|_| !scanned.options.for_verdict);
    let mut bins = own.map(|venv| scanned.path.join(venv).join("bin")).chain(venv::active_bin());
    let bin = bins.find(|bin| bin.join(name).is_file());
    let command = tool::command(name, scanned.path, &format!("`pip install {name}`"));
    match bin {
        Some(bin) => command.searching("PATH", &[bin]),
        None => command,
    }
}

/// The folder of the `uv.lock` that covers this one.
fn uv_root<'a>(scanned: &ScannedDir<'a>) -> Option<&'a Path> {
    let root = scanned.upwards().find(|dir| scanned.has_in(dir, "uv.lock"))?;
    let pyproject = scanned.toml_in(root, PYPROJECT).ok()?;
    let is_in = |key| scanned.is_member(root, toml_strings(toml_at(&pyproject, key)));
    let is_member = is_in("tool.uv.workspace.members") && !is_in("tool.uv.workspace.exclude");
    (root == scanned.path || is_member).then_some(root)
}

fn uv(line: &str, dir: &Path) -> Command {
    tool::command(line, dir, "install uv from https://docs.astral.sh/uv")
}

fn uv_sync(scanned: &ScannedDir<'_>, root: &Path) -> Result<Command, Problem> {
    let pyproject = scanned.toml_in(root, PYPROJECT)?;
    let mut sync = uv("uv sync --locked --all-packages", root);
    for name in ["ruff", "pytest"] {
        let option = option_that_installs(&pyproject, name);
        sync.argv.extend(option.filter(|option| !sync.argv.contains(option)));
    }
    let own_name = toml_at(&pyproject, "project.name").and_then(toml::Value::as_str);
    Ok(if scanned.options.for_verdict || scanned.options.fresh_deps {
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

/// `uv run` exits 2 for a missing program, as ruff and pytest do for their own errors.
fn in_uv(scanned: &ScannedDir<'_>, root: &Path, name: &str) -> Command {
    let venv = std::env::var_os("UV_PROJECT_ENVIRONMENT").unwrap_or_else(|| ".venv".into());
    let missing = tool::missing(name, &format!("`uv add --dev {name}`"));
    let is_shut_out = |program: PathBuf| {
        scanned.options.for_verdict
            && venv::foreign_bins(root).iter().any(|bin| program.starts_with(bin))
    };
    let only_with = paths::find_program(name, scanned.path)
        .is_none_or(is_shut_out)
        .then(|| (root.join(venv).join("bin").join(name), missing));
    Command { only_with, ..uv("uv run --no-sync", scanned.path).args([name]) }
}
