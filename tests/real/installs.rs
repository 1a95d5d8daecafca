//! What a workflow's job installs with the real tools works, is gone for the next job, and changes nothing
//! of the user's. All packages are made here.

use std::path::Path;

use serde_json::json;

use crate::support::{Ran, Repo, World};
use crate::tools;

/// Each path below `dir`, with its size and date.
fn census(dir: &Path) -> String {
    let mut find = std::process::Command::new("find");
    Ran::of(find.arg(dir).args([
        "-name",
        "__pycache__",
        "-prune",
        "-o",
        "-type",
        "f",
        "-printf",
        "%p %s %T@\n",
    ]))
    .ok()
    .stdout
}

/// The first job installs a program `hello` by `steps`, and the second must not have it.
#[track_caller]
fn installs_apart(world: &World, app: &Repo, steps: &str, users: &Path) {
    let workflow = format!(
        "on: push\njobs:\n  a: {{ runs-on: linux, steps: [uses: actions/checkout@v5, {steps}, run: hello] }}\n  \
         b: {{ runs-on: linux, needs: a, steps: [run: '! command -v hello'] }}"
    );
    app.land(&[(".github/workflows/ci.yml", &workflow)]);
    let before = census(users);
    let ran = world.run(&["run", "app"]);
    assert!(ran.stdout.contains("2 jobs passed"), "{steps}: {}", world.log("app", &app.head()));
    assert!(census(users) == before, "{steps} changed {}", users.display());
}

/// The folder that holds the tool's `bin`.
fn installation_of(tool: &str) -> std::path::PathBuf {
    tools::find(tool).canonicalize().unwrap().ancestors().nth(2).unwrap().to_owned()
}

#[test]
fn pip_and_uv_install_into_the_jobs_own_python() {
    let (world, app) = World::with_app(json!({}));
    let prefix = installation_of("pytest");
    std::os::unix::fs::symlink(prefix.join("bin/python3"), world.root.join("bin/python3")).unwrap();
    let versioned = prefix.join("bin/python3").canonicalize().unwrap();
    let name = versioned.file_name().unwrap().to_str().unwrap();
    std::os::unix::fs::symlink(&versioned, world.root.join("bin").join(name)).unwrap();
    let number = name.trim_start_matches("python");
    tools::provide(&world, &["uv"]);
    app.write(&[
        ("wheel/hello.py", "def main(): pass"),
        ("wheel/hello-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: hello\nVersion: 1\n"),
        (
            "wheel/hello-1.dist-info/WHEEL",
            "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        ),
        ("wheel/hello-1.dist-info/RECORD", ""),
        ("wheel/hello-1.dist-info/entry_points.txt", "[console_scripts]\nhello = hello:main\n"),
    ]);
    let pack = "run: 'cd wheel; python -m zipfile -c ../hello-1-py3-none-any.whl *'";
    let set_up = "{ uses: actions/setup-python@v6, with: { python-version: 3.x } }";
    for steps in [
        format!("{pack}, run: pip install --no-index *.whl, run: python3 -c 'import pytest'"),
        format!("{pack}, run: python3 -m pip install --user --no-index *.whl"),
        format!(
            "{set_up}, {pack}, run: pip install --no-index *.whl, run: '! python -c \"import pytest\"', run: python -m venv venv"
        ),
        format!(
            "{pack}, run: {name} -m pip install --no-index *.whl, run: python -c 'import hello'"
        ),
        format!("{set_up}, {pack}, run: pip{number} install --no-index *.whl"),
        format!(
            "{set_up}, {{ uses: astral-sh/setup-uv@v7, with: {{ python-version: '{number}' }} }}, {pack}, run: {name} -m pip install --no-index *.whl"
        ),
        format!("{set_up}, {pack}, run: uv pip install --offline --system *.whl"),
    ] {
        installs_apart(&world, &app, &steps, &prefix.join("bin"));
    }
}

#[test]
fn debians_python_takes_pip_install_too() {
    let (world, app) = World::with_app(json!({}));
    let steps = r#"run: 'python -c "import sysconfig; print(sysconfig.get_path(\"scripts\"))" > where; mkdir -p $(cat where); cp /bin/true $(cat where)/hello', run: pip --version"#;
    installs_apart(&world, &app, steps, Path::new("/usr/local/bin"));
}

#[test]
fn npm_and_corepack_install_into_the_jobs_home() {
    let (world, app) = World::with_app(json!({}));
    let prefix = installation_of("eslint")
        .ancestors()
        .find(|it| it.join("bin/corepack").exists())
        .unwrap()
        .to_owned();
    for tool in ["node", "npm", "corepack"] {
        std::os::unix::fs::symlink(
            prefix.join("bin").join(tool),
            world.root.join("bin").join(tool),
        )
        .unwrap();
    }
    app.write(&[
        ("package.json", r#"{ "name": "hello", "version": "1.0.0", "bin": "main.js" }"#),
        ("main.js", "#!/usr/bin/env node\n"),
    ]);
    let steps = "run: npm install --global --offline $(npm pack --silent), run: 'corepack enable; test -L $(dirname $(command -v corepack))/yarn'";
    for set_up in ["run: 'true'", "{ uses: actions/setup-node@v6, with: { node-version: latest } }"]
    {
        installs_apart(&world, &app, &format!("{set_up}, {steps}"), &prefix.join("bin"));
    }
    assert!(!world.root.join("bin/yarn").exists());
}

#[test]
fn go_and_cargo_install_into_the_jobs_home_and_rustup_keeps_the_users_default() {
    let (world, app) = World::with_app(json!({}));
    tools::provide(&world, &["go", "rustup"]);
    app.write(&[("go.mod", "module hello\n"), ("main.go", "package main\nfunc main() {}\n")]);
    installs_apart(&world, &app, "run: go install .", &world.root.join("bin"));

    let sysroot =
        Ran::of(std::process::Command::new(tools::find("rustc")).args(["--print", "sysroot"]))
            .ok()
            .stdout;
    for proxy in ["cargo", "rustc"] {
        std::os::unix::fs::symlink(tools::find("rustup"), world.root.join("bin").join(proxy))
            .unwrap();
    }
    let rustup = |args: &[&str]| {
        Ran::of(world.program("rustup").args(args).env("RUSTUP_AUTO_INSTALL", "0")).ok()
    };
    for name in ["first", "second"] {
        rustup(&["toolchain", "link", name, sysroot.trim_end()]);
    }
    rustup(&["default", "first"]);
    app.write(&[
        ("Cargo.toml", "[package]\nname = 'hello'\nedition = '2024'"),
        ("src/main.rs", "fn main() {}"),
    ]);
    let steps = "run: 'rustup default | grep first; rustup default second; cargo install --offline --debug --path .'";
    installs_apart(&world, &app, steps, &world.home().join(".rustup"));
}

#[test]
fn a_javascript_action_runs_on_the_real_node() {
    let (world, app) = World::with_app(json!({}));
    tools::provide(&world, &["node"]);
    let main = "require('fs').appendFileSync(process.env.GITHUB_OUTPUT, `loud=${process.env['INPUT_THE-WORD'].toUpperCase()}\\n`)";
    let workflow = "on: push\njobs:\n  a:\n    runs-on: linux\n    steps:\n    - { id: it, uses: $/, with: { the-word: é } }\n    - run: test ${{ steps.it.outputs.loud }} = É";
    app.land(&[
        ("action.yml", "runs: { using: node24, main: main.js }"),
        ("main.js", main),
        (".github/workflows/ci.yml", workflow),
    ]);
    world.run(&["run", "app"]).ok();
}

#[test]
fn lfs_files_stay_pointers_unless_the_checkout_asks_for_them() {
    let (world, app) = World::with_app(json!({}));
    tools::provide(&world, &["git-lfs"]);
    app.git(&["lfs", "install", "--local"]);
    app.git(&["lfs", "track", "big"]);
    let job = |lfs, words| {
        format!(
            "{{ runs-on: linux, steps: [{{ uses: actions/checkout@v5, with: {{ lfs: {lfs} }} }}, run: grep {words} big] }}"
        )
    };
    let workflow = format!(
        "on: push\njobs: {{ a: {}, b: {}, c: {} }}",
        job(false, "oid"),
        job(true, "content"),
        job(false, "oid")
    );
    app.land(&[("big", "content"), (".github/workflows/ci.yml", &workflow)]);
    world.run(&["run", "app"]).ok().stdout("3 jobs passed");
}
