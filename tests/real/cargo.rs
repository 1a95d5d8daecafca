//! A Rust project's dependencies stay compiled, and nothing else of an earlier commit does.

use serde_json::json;

use crate::support::{Ran, Repo, World, write};
use crate::tools;

const CHECK: &str = "cargo run -q --bin app && sh check.sh";

fn package(name: &str, more: &str) -> String {
    format!("[package]\nname = '{name}'\nversion = '0.1.0'\nedition = '2021'\n{more}")
}

/// A build script that notes each time that it runs.
fn counting(name: &str) -> String {
    format!(
        r#"fn main() {{
            let mut log = std::fs::File::options().create(true).append(true).open(concat!(env!("SIGNALS"), "/built"));
            std::io::Write::write_all(log.as_mut().unwrap(), b"{name}\n").unwrap();
        }}"#
    )
}

/// `app`, with one dependency from git and one that is vendored.
fn with_dependencies() -> (World, Repo) {
    let world = World::new();
    tools::provide_rust(&world);
    let (app, dep) = (world.repo("app"), world.repo("dep"));
    dep.land(&[
        ("Cargo.toml", &package("dep", "")),
        ("src/lib.rs", ""),
        ("build.rs", &counting("dep")),
    ]);
    let needs =
        format!("[dependencies]\ndep.git = 'file://{}'\nkept = '0.1'\n", dep.origin.display());
    app.write(&[
        ("Cargo.toml", &package("app", &needs)),
        ("src/main.rs", "fn main() {}"),
        ("vendor/kept/Cargo.toml", &package("kept", "")),
        ("vendor/kept/src/lib.rs", ""),
        ("vendor/kept/build.rs", &counting("kept")),
        ("vendor/kept/.cargo-checksum.json", r#"{"files": {}}"#),
        (
            ".cargo/config.toml",
            "[source]\ncrates-io.replace-with = 'own'\nown.directory = 'vendor'\n",
        ),
        (".gitignore", "/target\n/Cargo.lock\n"),
        ("check.sh", ""),
    ]);
    let state = world.root.join("state é dir");
    world.write_config(&json!({ "state": state, "repos": [app.entry(json!({ "check": CHECK, "branches": ["**"] }))] }));
    (world, app)
}

#[track_caller]
fn polls_as(world: &World, sha: &str, verdict: &str) {
    world.run(&["poll"]).ok();
    assert_eq!(world.gh.latest(sha).state, verdict, "{}", world.run(&["log", "app", sha]).stdout);
}

fn built(world: &World) -> Vec<String> {
    let mut built = world.trace("built");
    built.sort();
    built
}

#[test]
fn dependencies_are_compiled_once_and_a_program_whose_source_is_gone_is_gone() {
    let (world, app) = with_dependencies();
    let check = "cargo build -q; target/debug/tool";
    polls_as(
        &world,
        &app.land(&[("src/bin/tool.rs", "fn main() {}"), ("check.sh", check)]),
        "success",
    );
    app.git(&["rm", "-q", "src/bin/tool.rs"]);
    polls_as(&world, &app.land(&[]), "failure");
    let no_trace = r#"test -z "$(find target -name 'tool*' -type f)""#;
    polls_as(&world, &app.land(&[("check.sh", no_trace)]), "success");
    assert_eq!(built(&world), ["dep", "kept"]);

    polls_as(&world, &app.land(&[("vendor/kept/src/lib.rs", "broken")]), "failure");
}

#[test]
fn a_dependency_with_the_name_of_the_project_is_compiled_once() {
    let (world, app) = with_dependencies();
    let older = world.repo("older");
    older.land(&[("Cargo.toml", &package("app", "")), ("src/lib.rs", "")]);
    let needs = format!(
        "[dependencies]\nolder = {{ package = 'app', git = 'file://{}' }}\n",
        older.origin.display()
    );
    let manifest = package("app", &needs).replace("0.1.0", "0.2.0");
    let note = r#"stat -c %y target/debug/deps/libapp-*.rlib >>"$SIGNALS/compiled""#;
    polls_as(&world, &app.land(&[("Cargo.toml", &manifest), ("check.sh", note)]), "success");
    polls_as(&world, &app.land(&[("src/main.rs", "fn main() { }")]), "success");
    let times = world.trace("compiled");
    assert_eq!(times, [times[0].as_str(); 2]);
}

#[test]
fn what_an_earlier_build_script_generated_is_gone() {
    let (world, app) = with_dependencies();
    let script = r#"fn main() { std::fs::write(std::env::var("OUT_DIR").unwrap() + "/made.rs", "fn main() {}").unwrap() }"#;
    let main = r#"include!(concat!(env!("OUT_DIR"), "/made.rs"));"#;
    polls_as(&world, &app.land(&[("build.rs", script), ("src/main.rs", main)]), "success");
    polls_as(&world, &app.land(&[("build.rs", "fn main() {}")]), "failure");
}

#[test]
fn the_projects_own_target_folder_outranks_the_machines_and_stays_warm() {
    for target in ["target", "build/cargo", "../target"] {
        let (world, app) = with_dependencies();
        write(&world.home().join(".cargo/config.toml"), "build.target-dir = 'shared'");
        let own = crate::support::read(&app.clone.join(".cargo/config.toml"));
        app.write(&[
            (".cargo/config.toml", &format!("build.target-dir = '{target}'\n{own}")),
            (".gitignore", "/target\n/build\n/Cargo.lock\n"),
            ("check.sh", &format!("cargo build -q; {target}/debug/tool")),
        ]);
        polls_as(&world, &app.land(&[("src/bin/tool.rs", "fn main() {}")]), "success");
        app.git(&["rm", "-q", "src/bin/tool.rs"]);
        polls_as(&world, &app.land(&[]), "failure");
        assert_eq!(built(&world).iter().filter(|name| *name == "dep").count(), 1, "{target}");
    }
}

#[test]
fn a_target_folder_that_the_machine_shares_never_runs_other_code() {
    for how in ["variable", "cargo's config", "our config"] {
        let (world, app) = with_dependencies();
        let shared = world.root.join("shared");
        let mut command = world.command(&["run", "app", "main"]);
        match how {
            "variable" => drop(command.env("CARGO_TARGET_DIR", &shared)),
            "cargo's config" => write(
                &world.home().join(".cargo/config.toml"),
                &format!("build.target-dir = '{}'", shared.display()),
            ),
            _ => world.set(
                "repos",
                json!(
                    [app.entry(json!({ "check": CHECK, "env": { "CARGO_TARGET_DIR": shared } }))]
                ),
            ),
        }
        app.land(&[("src/main.rs", "fn main() { panic!() }")]);
        app.branch("topic", &[("src/main.rs", "fn main() {}")]);
        Ran::of(&mut command).code(1);
        Ran::of(world.command(&["run", "app", "topic"]).env("CARGO_TARGET_DIR", &shared)).ok();
        Ran::of(&mut command).code(1).stdout("failed (exit 101)");
        assert_eq!(shared.exists(), how == "our config", "{how}");
        // Once for each target folder.
        let builds = built(&world).into_iter().filter(|name| name == "dep").count();
        assert_eq!(builds, if shared.exists() { 1 } else { 2 }, "{how}");
    }
}

#[test]
fn a_workflows_jobs_build_the_dependencies_once_between_them_and_never_run_old_code() {
    let (world, app) = with_dependencies();
    world.configure(&[app.entry(json!({}))]);
    let job = "{ runs-on: linux, steps: [uses: actions/checkout@v5, run: cargo run -q] }";
    let workflow = format!("on: push\njobs: {{ a: {job}, b: {job} }}");
    polls_as(&world, &app.land(&[(".github/workflows/ci.yml", &workflow)]), "success");
    polls_as(&world, &app.land(&[("src/main.rs", "fn main() { panic!() }")]), "failure");
    assert_eq!(world.trace("built").len(), 2);
}
