//! `add` and `remove`.

use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::{Value, json};

use crate::support::{Ran, Repo, World, read, write, write_script};

fn on_github(url: &str) -> (World, Repo) {
    let (world, app) = World::with_checks(&json!([{ "label": "test", "run": "frob --all" }]));
    world.tool("crontab", "echo 'no crontab for test' >&2; exit 1");
    app.pose_as(url);
    (world, app)
}

fn config(world: &World) -> Value {
    serde_json::from_str(&read(&world.config_file())).unwrap()
}

#[test]
fn inside_a_checkout_it_infers_all_and_records_what_cron_will_need() {
    let (world, app) = on_github("git@github.com:owner/app.git");
    let [early, venv, late, unused] =
        ["early", "venv/bin", "late", "unused"].map(|name| world.root.join(name));
    for (folder, tool) in [(&early, "other"), (&late, "frob"), (&unused, "game")] {
        write_script(&folder.join(tool), "");
    }
    write(&world.root.join("venv/pyvenv.cfg"), "");
    write_script(
        &venv.join("git"),
        &format!("exec {} \"$@\"", which::which("git").unwrap().display()),
    );
    let bin = world.root.join("bin");
    let folders = [
        &venv,
        &early,
        &bin,
        &"relative".into(),
        &"/no/such".into(),
        &"/usr/bin".into(),
        &"/bin".into(),
        &unused,
        &late,
    ];
    let git = which::which("git").unwrap();
    symlink(git, bin.join("git")).unwrap();
    let added = Ran::of(
        world
            .command(&["add"])
            .current_dir(&app.clone)
            .env("PATH", std::env::join_paths(folders).unwrap()),
    );
    insta::assert_snapshot!(added.transcript(), @r"
    exit status: 0
    -- stdout
    added app in [ROOT]/home/.config/local-ci/config.json; it watches main
    RUN   custom[.]: test  $ frob --all
    next: `local-ci install cron`, and `local-ci doctor` to check the set-up
    -- stderr
    cloning owner/app into [ROOT]/home/local-ci-work/app/workspaces/named/app
    ");
    let repo =
        json!({ "name": "app", "slug": "owner/app", "remote": "git@github.com:owner/app.git" });
    assert_eq!(config(&world), json!({ "path": [early, bin, late], "repos": [repo] }));
    assert_eq!(world.config_file().metadata().unwrap().permissions().mode() & 0o777, 0o600);

    Ran::of(world.command(&["poll"]).env("PATH", "/usr/bin:/bin")).ok();
    assert_eq!(world.gh.states(&app.head()), ["pending", "success"]);
}

#[test]
fn it_keeps_what_is_in_the_config_and_adding_again_updates() {
    let (world, app) = on_github("https://github.com/owner/app.git");
    app.branch("dev", &[("a", "")]);
    let real = world.root.join("dotfiles/ci.json");
    write(
        &real,
        "\u{feff}{\"repos\": [{\"slug\": \"o/lib\", \"name\": \"lib\", \"timeout\": 60}],\r\n\"context\": \"mine\"}",
    );
    std::fs::create_dir_all(world.config_file().parent().unwrap()).unwrap();
    symlink(&real, world.config_file()).unwrap();

    world
        .run(&[
            "add",
            "owner/app",
            "--branch",
            "dev",
            "--branch",
            "release/*",
            "--check",
            "make ci",
        ])
        .ok()
        .stdout("$ make ci");
    world.run(&["add", "src/app", "--prs"]).ok().stdout("updated app");
    assert!(world.config_file().is_symlink());
    let mut config = config(&world);
    config.as_object_mut().unwrap().shift_remove("path");
    assert_eq!(
        config.to_string(),
        r#"{"repos":[{"slug":"o/lib","name":"lib","timeout":60},{"name":"app","slug":"owner/app","branches":["dev","release/*"],"check":"make ci","prs":true}],"context":"mine"}"#
    );
}

#[test]
fn what_cannot_work_is_refused_and_the_config_stays_as_it_was() {
    let (world, _app) = on_github("https://github.com/owner/app.git");
    world.repo("local");
    world.configure(&[json!({ "name": "taken", "slug": "other/repo" })]);
    let before = read(&world.config_file());
    for (args, code, words) in [
        (&["signals"][..], 2, "no git checkout"),
        (&["nonsense"], 2, "no folder, slug or URL"),
        (&["src/local"], 2, "--slug"),
        (&["owner/typo"], 1, "could not reach owner/typo"),
        (&["owner/app", "--branch", "mian"], 2, "did you mean `main`?"),
        (&["owner/app", "--name", "taken"], 2, "taken by other/repo"),
        (&["owner/app", "--name", "a/b"], 2, "no safe folder name"),
        (&["owner/app", "--check", ""], 2, "blank"),
    ] {
        world.run(&[&["add"], args].concat()).code(code).stderr(words);
        assert_eq!(read(&world.config_file()), before);
    }
    world
        .run(&["add", "src/local", "--slug", "owner/mirrored"])
        .ok()
        .stderr("no check can be seen");
}

#[test]
fn an_origin_that_needs_an_ssh_agent_gives_way_to_https() {
    let (world, app) = on_github("https://github.com/owner/app.git");
    app.git(&["remote", "set-url", "origin", "git@github.com:owner/app.git"]);
    Ran::of(world.command(&["add", "src/app"]).env("SSH_AUTH_SOCK", "/no/agent"))
        .ok()
        .stderr("https is used");
    assert_eq!(config(&world)["repos"], json!([{ "name": "app", "slug": "owner/app" }]));
}

#[test]
fn remove_keeps_the_history() {
    let (world, app) = on_github("https://github.com/owner/app.git");
    world.run(&["add", "owner/app", "--check", "true"]).ok();
    world.run(&["poll"]).ok();
    world.run(&["remove", "ap"]).code(2).stderr("did you mean `app`?");
    world.run(&["remove", "app"]).ok().stdout("history stays");
    assert_eq!(config(&world)["repos"], json!([]));
    world.run(&["status", "app"]).stdout(&app.head()[..7]);

    world.run(&["add", "owner/app"]).ok();
    world.run(&["poll"]).ok().silent();
}
