//! Finding the real tools. A missing one fails the test and says how to get it.

use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::{env, fs};

use serde_json::Value;

use crate::support::{Ran, Running, World, project_file, read, wait_until, write};

#[track_caller]
pub fn find(tool: &str) -> PathBuf {
    which::which(tool)
        .unwrap_or_else(|_| panic!("`{tool}` is not on PATH; `.ci/install-tools` installs it"))
}

/// Puts the real `tools` first on the world's PATH.
#[track_caller]
pub fn provide(world: &World, tools: &[&str]) {
    for tool in tools {
        let link = world.root.join("bin").join(tool);
        let _ = fs::remove_file(&link);
        symlink(find(tool), link).unwrap();
    }
}

pub fn provide_rust(world: &World) {
    // rustup's stand-ins would look for a toolchain in the throwaway home.
    let sysroot =
        Ran::of(std::process::Command::new(find("rustc")).args(["--print", "sysroot"])).ok().stdout;
    for tool in ["cargo", "cargo-fmt", "rustfmt", "cargo-clippy", "rustc", "rustdoc"] {
        world.tool(tool, &format!("exec '{}/bin/{tool}' \"$@\"", sysroot.trim_end()));
    }
}

/// The real gh, made to talk to `tests/stub_github.py` on a socket and to nothing else.
pub struct Stub {
    pub dir: PathBuf,
    _server: Running,
}

impl Stub {
    pub fn start(world: &World) -> Self {
        let dir = world.root.join("stub");
        let mut python = std::process::Command::new(find("python3"));
        let server = Running::start(
            python
                .arg(project_file("tests/stub_github.py"))
                .arg(&dir)
                .env("PATH", env::var_os("PATH").unwrap()),
        );
        wait_until("the stub to listen", || dir.join("env.sh").exists());
        // The settings travel with the program, so that they hold in cron's bare environment too.
        world.tool(
            "gh",
            &format!(". '{}/env.sh'\nexec '{}' \"$@\"", dir.display(), find("gh").display()),
        );
        Self { dir, _server: server }
    }

    /// Writes one of the files that the stub reads: `world.json` or `fail`.
    pub fn set(&self, file: &str, content: &str) {
        write(&self.dir.join(file), content);
    }

    pub fn statuses(&self) -> Vec<Value> {
        let path = self.dir.join("statuses.jsonl");
        let lines = if path.exists() { read(&path) } else { String::new() };
        lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    pub fn states(&self, sha: &str) -> Vec<String> {
        let own = self.statuses().into_iter().filter(|status| status["sha"] == sha);
        own.map(|status| status["state"].as_str().unwrap().to_owned()).collect()
    }
}
