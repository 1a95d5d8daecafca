//! `local-ci gate`, and installing it.

mod claude;
mod decision;
mod lines;
mod pre_push;

use std::fs::File;
use std::io::{Seek, Write};
use std::path::Path;
use std::time::SystemTime;

use serde_json::json;

use crate::support::{Ran, Repo, World, write};

const HOUR: u64 = 3600;

/// Stores a result in `repo`'s marker, as if the check had run `age` seconds ago.
fn mark(repo: &Repo, sha: &str, result: &str, age: u64) {
    let time = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs() - age;
    write(
        &repo.clone.join(".git/local-ci-status"),
        &format!("sha={sha} result={result} ts={time}\n"),
    );
}

/// A world with one repo whose last check failed.
fn failed() -> (World, Repo) {
    let world = World::new();
    let app = world.repo("app");
    mark(&app, &app.head(), "FAIL", 0);
    (world, app)
}

fn stdin(content: &str) -> File {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(content.as_bytes()).and_then(|()| file.rewind()).unwrap();
    file
}

/// Asks the gate about `line`, as Claude Code would before running it in `dir`.
fn ask(world: &World, dir: &Path, line: &str) -> Ran {
    let event = json!({
        "hook_event_name": "PreToolUse",
        "cwd": dir,
        "tool_name": "Bash",
        "tool_input": { "command": line, "description": "Push it" },
    });
    Ran::of(world.command(&["gate"]).stdin(stdin(&event.to_string())))
}

/// Asserts how the gate rules on each row: `block` or `allow`, then a line with `⏎` for its breaks.
#[track_caller]
fn assert_rulings(world: &World, dir: &Path, table: &str) {
    let rows = table.lines().map(str::trim).filter(|row| !row.is_empty() && !row.starts_with('#'));
    let mut wrong = Vec::new();
    for row in rows {
        let (expected, line) = row.split_once(' ').unwrap();
        let ran = ask(world, dir, &line.replace('⏎', "\n"));
        let ruling = match ran.output.status.code() {
            Some(0) if ran.stdout.is_empty() && ran.stderr.is_empty() => "allow",
            Some(2) => "block",
            _ => "neither",
        };
        if ruling != expected {
            wrong.push(format!(
                "{row}\n    {}{}",
                ran.stdout,
                ran.stderr.lines().next().unwrap_or("")
            ));
        }
    }
    assert!(wrong.is_empty(), "these rows were ruled otherwise:\n{}", wrong.join("\n"));
}
