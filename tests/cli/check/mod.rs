//! `local-ci check`: which steps it finds.

mod ddev;
mod folders;
mod languages;
mod manifest;
mod mise;
mod node;
mod php;
mod python;

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::support::{Ran, Repo, World, read, write};

/// A checkout with `files` committed.
fn project(files: &[(&str, &str)]) -> (World, Repo) {
    let world = World::new();
    let app = world.repo("app");
    app.commit(files);
    (world, app)
}

fn check(world: &World, app: &Repo, args: &[&str]) -> Ran {
    world.run_in(&app.clone, &[&["check"], args].concat())
}

/// The plan, as `label $ command` or `label: kind of outcome`.
fn plan_in(world: &World, dir: &Path, args: &[&str]) -> Vec<String> {
    let plan = world.run_in(dir, &[&["check", "--dry-run", "--json"], args].concat()).json();
    let line = |step: &Value| {
        let label = step["label"].as_str().unwrap();
        match step["command"].as_str() {
            Some(command) => format!("{label} $ {command}"),
            None => format!("{label}: {}", step["outcome"]["type"].as_str().unwrap()),
        }
    };
    plan["steps"].as_array().unwrap().iter().map(line).collect()
}

fn plan(world: &World, app: &Repo, args: &[&str]) -> Vec<String> {
    plan_in(world, &app.clone, args)
}

/// Shell that adds the program's name and arguments to [`calls`].
const RECORD: &str = r#"echo "${0##*/} $*" >> "$SIGNALS/calls""#;

fn record_calls_of(world: &World, tools: &[&str]) {
    for tool in tools {
        world.tool(tool, RECORD);
    }
}

/// The calls since this was last asked.
fn calls(world: &World) -> Vec<String> {
    let file = world.signal("calls");
    let calls = if file.exists() { read(&file) } else { String::new() };
    write(&file, "");
    calls.lines().map(String::from).collect()
}

/// A PATH of only the world's own tools and git, so that any other is missing.
fn bare_path(world: &World) -> PathBuf {
    let bin = world.root.join("bin");
    if !bin.join("git").exists() {
        std::os::unix::fs::symlink(which::which("git").unwrap(), bin.join("git")).unwrap();
    }
    bin
}

fn run_bare(world: &World, dir: &Path, args: &[&str]) -> Ran {
    Ran::of(world.command(args).current_dir(dir).env("PATH", bare_path(world)))
}

/// Pushes HEAD, and gives the workdir in which `run app` then checks it.
fn in_workdir(world: &World, app: &Repo) -> PathBuf {
    app.land(&[]);
    let workdir = app.worktree();
    world.configure(&[app.entry(json!({ "workdir": workdir }))]);
    workdir
}
