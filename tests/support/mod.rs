//! What every test starts from: a throwaway home, a real git origin and the fake gh.
#![allow(dead_code, reason = "each test binary uses a part of it")]

mod github;
mod process;
mod repo;

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

pub use github::FakeGh;
#[allow(unused_imports, reason = "as above")]
pub use process::{Ran, Running, is_alive, wait_until};
pub use repo::Repo;

pub const BINARY: &str = env!("CARGO_BIN_EXE_local-ci");

pub struct World {
    pub root: PathBuf,
    pub gh: FakeGh,
    _temp: TempDir,
}

impl World {
    pub fn new() -> Self {
        let temp = tempfile::Builder::new().prefix("lci").tempdir().unwrap();
        let root = temp.path().canonicalize().unwrap();
        for dir in ["home", "bin", "gh", "signals"] {
            fs::create_dir(root.join(dir)).unwrap();
        }
        symlink(project_file("tests/fake-gh"), root.join("bin/gh")).unwrap();
        write(
            &root.join("home/.gitconfig"),
            "[user]\nname = Test\nemail = test@example.invalid\n[init]\ndefaultBranch = main\n\
             [protocol]\nallow = never\n[protocol \"file\"]\nallow = always\n[advice]\ndetachedHead = false\n",
        );
        Self { gh: FakeGh { dir: root.join("gh") }, root, _temp: temp }
    }

    /// A world in which `app` is configured with `settings` and has one commit on `main`.
    pub fn with_app(settings: Value) -> (Self, Repo) {
        let world = Self::new();
        let app = world.repo("app");
        world.configure(&[app.entry(settings)]);
        (world, app)
    }

    /// A world with no config, and a checkout of `app` that has these checks, committed.
    pub fn with_checks(checks: &Value) -> (Self, Repo) {
        let world = Self::new();
        let app = world.repo("app");
        app.land(&[(".local-ci.json", &manifest(checks))]);
        (world, app)
    }

    pub fn home(&self) -> PathBuf {
        self.root.join("home")
    }

    pub fn state(&self) -> PathBuf {
        self.home().join(".local/state/local-ci")
    }

    pub fn config_file(&self) -> PathBuf {
        self.home().join(".config/local-ci/config.json")
    }

    /// A bare origin and the user's clone of it, with one pushed commit on `main`.
    pub fn repo(&self, name: &str) -> Repo {
        Repo::create(&self.root, name)
    }

    pub fn configure(&self, repos: &[Value]) {
        self.write_config(&json!({ "repos": repos }));
    }

    pub fn write_config(&self, config: &Value) {
        write(&self.config_file(), &serde_json::to_string_pretty(config).unwrap());
    }

    /// Sets one top-level key of the config that is there.
    pub fn set(&self, key: &str, value: Value) {
        let mut config: Value = serde_json::from_str(&read(&self.config_file())).unwrap();
        config[key] = value;
        self.write_config(&config);
    }

    /// Puts a shell script first on PATH.
    pub fn tool(&self, name: &str, script: &str) {
        write_script(&self.root.join("bin").join(name), script);
    }

    /// Has each call of git run `script` first.
    pub fn before_git(&self, script: &str) {
        let git = which::which("git").unwrap();
        self.tool("git", &format!("{script}; exec {} \"$@\"", git.display()));
    }

    /// Any program, in this world's bare environment.
    pub fn program(&self, program: &str) -> Command {
        program_in(&self.root, program)
    }

    /// `local-ci ARGS`, started outside any checkout.
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = self.program(BINARY);
        command.args(args);
        command
    }

    /// Like [`World::command`]. Under root it gives up the power to ignore a file's mode.
    pub fn unprivileged(&self, args: &[&str]) -> Command {
        if !nix::unistd::geteuid().is_root() {
            return self.command(args);
        }
        let mut command = self.program("setpriv");
        command.args(["--bounding-set=-all", "--inh-caps=-all", BINARY]).args(args);
        command
    }

    pub fn run(&self, args: &[&str]) -> Ran {
        Ran::of(&mut self.command(args))
    }

    pub fn run_in(&self, dir: &Path, args: &[&str]) -> Ran {
        Ran::of(self.command(args).current_dir(dir))
    }

    pub fn spawn(&self, args: &[&str]) -> Running {
        Running::start(&mut self.command(args))
    }

    /// A file through which a check and the test tell each other things: `$SIGNALS/NAME`.
    pub fn signal(&self, name: &str) -> PathBuf {
        self.root.join("signals").join(name)
    }

    pub fn await_signal(&self, name: &str) {
        wait_until(name, || self.signal(name).exists());
    }

    pub fn give_signal(&self, name: &str) {
        write(&self.signal(name), "");
    }

    /// The pid that a check has written to `$SIGNALS/NAME`.
    pub fn await_pid(&self, name: &str) -> i32 {
        let pid = || fs::read_to_string(self.signal(name)).ok()?.strip_suffix('\n')?.parse().ok();
        wait_until(name, || pid().is_some());
        pid().unwrap()
    }

    /// The fields of each line of `results.tsv`.
    pub fn rows(&self, repo: &str) -> Vec<Vec<String>> {
        let tsv =
            fs::read_to_string(self.state().join(repo).join("results.tsv")).unwrap_or_default();
        tsv.lines().map(|line| line.split('\t').map(String::from).collect()).collect()
    }

    pub fn verdicts(&self, repo: &str) -> Vec<String> {
        self.rows(repo).into_iter().map(|row| row[2].clone()).collect()
    }

    pub fn log(&self, repo: &str, sha: &str) -> String {
        read(&self.state().join(repo).join(format!("{sha}.log")))
    }

    /// Edits each open journal entry, as the passing of time would.
    pub fn edit_journal(&self, edit: impl Fn(&mut Value)) {
        for path in self.journal() {
            let mut entry = serde_json::from_str(&read(&path)).unwrap();
            edit(&mut entry);
            write(&path, &entry.to_string());
        }
    }

    pub fn journal(&self) -> Vec<PathBuf> {
        let files = fs::read_dir(self.state().join(".journal")).into_iter().flatten();
        files
            .map(|file| file.unwrap().path())
            .filter(|path| path.extension().is_some_and(|kind| kind == "json"))
            .collect()
    }

    /// The lines that checks have added to `$SIGNALS/NAME`.
    pub fn trace(&self, name: &str) -> Vec<String> {
        fs::read_to_string(self.signal(name))
            .unwrap_or_default()
            .lines()
            .map(String::from)
            .collect()
    }

    /// `lane` is `named`, `topics` or `by-hand`.
    pub fn workspace(&self, repo: &str, lane: &str) -> PathBuf {
        self.work().join(repo).join("workspaces").join(lane).join(repo)
    }

    pub fn work(&self) -> PathBuf {
        self.root.join("home/local-ci-work")
    }

    pub fn run_folder(&self, repo: &str, id: u64) -> PathBuf {
        self.state().join(repo).join("runs").join(id.to_string())
    }
}

/// Shell for a check that says `ready`, then waits until the test says `go` or has ended.
pub const HOLD: &str = r#"echo $$ > "$SIGNALS/ready"; while [ -d "$SIGNALS" ] && [ ! -e "$SIGNALS/go" ]; do sleep 0.02; done"#;

/// A `.local-ci.json` with these checks and no others.
pub fn manifest(checks: &Value) -> String {
    json!({ "detect": false, "checks": checks }).to_string()
}

fn program_in(root: &Path, program: &str) -> Command {
    let mut command = Command::new(program);
    command.env_clear().current_dir(root).stdin(Stdio::null());
    let git = which::which("git").expect("the tests need git on PATH");
    let path = format!("{}/bin:{}:/usr/bin:/bin", root.display(), git.parent().unwrap().display());
    command.env("PATH", path).env("HOME", root.join("home")).env("GIT_CONFIG_NOSYSTEM", "1");
    // Nothing that a test does may reach a network.
    command.env("GIT_ALLOW_PROTOCOL", "file").env("MISE_OFFLINE", "1");
    command.env("FAKE_GH", root.join("gh")).env("SIGNALS", root.join("signals"));
    command
}

pub fn project_file(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

#[track_caller]
pub fn read(path: &Path) -> String {
    fs::read_to_string(path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}

pub fn write(path: &Path, content: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
}

/// Another process writes it: a file that one of our threads has open cannot be run by another.
pub fn write_script(path: &Path, script: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    let _ = fs::remove_file(path);
    let mut writer = Command::new("sh");
    writer.args(["-c", r#"printf '#!/bin/sh\n%s\n' "$1" > "$0""#]).arg(path).arg(script);
    assert!(writer.status().unwrap().success());
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}
