//! What `add` and `doctor` say of a repo's workflows.

use serde_json::json;

use super::sudo::on_debian;
use super::{verdict, workflow};
use crate::support::{Ran, Repo, World, read};

const JOBS: &str = r"
  test: { ON, steps: [run: 'true'] }
  far: { runs-on: windows, steps: [run: make] }
  db: { ON, services: { db: { image: postgres } }, steps: [run: make] }
  root: { ON, steps: [run: sudo systemctl start db] }
  after: { needs: root, ON, steps: [run: make] }";

fn unconfigured(jobs: &str) -> (World, Repo) {
    let (world, app) = on_debian(json!({}), jobs);
    world.configure(&[]);
    (world, app)
}

fn add(world: &World, app: &Repo, flags: &[&str]) -> Ran {
    world.run_in(&app.clone, &[&["add", "--slug", "owner/app"], flags].concat()).ok()
}

#[test]
fn add_lists_every_job_and_writes_skip_only_when_the_user_agrees() {
    let (world, app) = unconfigured(JOBS);
    let pulls = workflow(
        "pull_request",
        "  ship: { ON, env: { A: '${{ secrets.KEY }}' }, steps: [run: make] }",
    );
    let sha = app.land(&[
        (".github/workflows/pulls.yml", &pulls),
        (".local-ci.json", r#"{ "workflows": { "vars": { "A": "b" } } }"#),
    ]);
    let ran = add(&world, &app, &[]).stderr("--skip-unsupported` accepts that");
    let rows = ran.stdout.split_whitespace().collect::<Vec<_>>().join(" ");
    for row in [
        "runs ci/test",
        "left out ci/far it is for windows",
        "cannot run here ci/db it needs docker or podman",
        "cannot run here ci/root it needs `sudo systemctl`",
        "cannot run here pulls/ship it needs the secret KEY",
    ] {
        assert!(rows.contains(row), "{row} in {rows}");
    }
    assert!(!read(&world.config_file()).contains("workflows"));

    add(&world, &app, &["--skip-unsupported"]);
    let config: serde_json::Value = serde_json::from_str(&read(&world.config_file())).unwrap();
    assert_eq!(
        config["repos"][0]["workflows"],
        json!({ "skip": ["ci/db", "ci/root", "pulls/ship"], "vars": { "A": "b" } })
    );
    world.run(&["poll"]).ok();
    assert_eq!(verdict(&world, &sha), "success: 1 job passed, 4 not run here");
}

#[test]
fn on_a_terminal_add_asks() {
    for (answer, is_written) in [("y", true), ("", false)] {
        let (world, app) = unconfigured(JOBS);
        let line = format!("{} add --slug owner/app", crate::support::BINARY);
        let typed = ["-c", r#"echo "$0" | script -qec "$1" /dev/null"#, answer, &line];
        Ran::of(world.program("sh").args(typed).current_dir(&app.clone))
            .ok()
            .stdout("Leave out ci/db, ci/root");
        assert_eq!(read(&world.config_file()).contains("ci/root"), is_written);
    }
}

#[test]
fn add_and_doctor_name_the_toolchains_and_packages_that_are_missing() {
    let jobs = r"
  a:
    ON
    steps:
    - { uses: actions/setup-node@v5, with: { node-version: 90 } }
    - run: |
        sudo apt-get update && sudo apt-get install -y \
          make lcov 2>&1
  gpu: { runs-on: gpu, steps: [run: make] }";
    let (world, app) = unconfigured(jobs);
    let (node, packages) = ("run `mise install node@90`", "run `sudo apt-get install lcov`");
    add(&world, &app, &[]).stdout(node).stdout(packages);
    world
        .run(&["doctor"])
        .code(1)
        .stdout(node)
        .stdout(packages)
        .stdout("app: ci/gpu")
        .stdout("1 of 2 jobs run here");
    world.tool("mise", "exit 1");
    world.configure(&[app.entry(json!({ "workflows": { "skip": ["gpu"] } }))]);
    add(&world, &app, &[])
        .stdout("mise will be asked to install it")
        .stdout(r#""gpu" in `workflows` matches no job"#);
}
