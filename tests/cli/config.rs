//! Finding and reading `config.json`.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::support::{Ran, World, write};

#[test]
fn a_config_with_a_worktree_works_however_it_was_saved() {
    let world = World::new();
    let app = world.repo("app");
    app.land(&[("Makefile", "check:\n\ttest -f README\n")]);
    app.git(&[
        "worktree",
        "add",
        "-q",
        "--detach",
        world.state().join("work/app").to_str().unwrap(),
    ]);
    let config = "\u{feff}{\"context\": \"local-ci\",\r\n \"repos\": [{\"name\": \"app\", \"slug\": \"owner/app\",\r\n\
        \"workdir\": \"~/.local/state/local-ci/work/app\",\r\n\
        \"branches\": [\"main\"], \"check\": \"make check\", \"timeout\": 3600}]}\r\n";
    write(&world.config_file(), config);

    world.run(&["poll"]).ok();
    assert_eq!(world.gh.states(&app.head()), ["pending", "success"]);
    assert_eq!(world.state().metadata().unwrap().permissions().mode() & 0o777, 0o700);
    insta::assert_snapshot!(world.run(&["repos"]).transcript(), @r"
    exit status: 0
    -- stdout
    app  owner/app  main  [ROOT]/home/.local/state/local-ci/work/app  make check
    -- stderr
    ");
    assert_eq!(world.run(&["repos", "--json"]).json()[0]["branches"], json!(["main"]));
}

#[test]
fn with_no_config_it_says_how_to_make_one() {
    let world = World::new();
    for command in [&["poll"][..], &["repos"], &["run", "app"]] {
        world.run(command).code(2).stderr("there is no config at").stderr("local-ci add");
    }
    assert!(!world.state().exists());
}

#[test]
fn a_bad_config_is_refused_with_the_file_the_key_and_the_fix() {
    let world = World::new();
    let repo =
        |rest: &str| format!("{{\"repos\": [\n{{\"name\": \"app\", \"slug\": \"o/a\", {rest}}}]}}");
    let sources = [
        repo(r#""timout": 5"#),
        repo(r#""timeout": "soon""#),
        repo(r#""timeout": -1"#),
        repo(r#""check": " ""#),
        repo(r#""branches": "main""#),
        repo(r#""branches": ["a/[b"]"#),
        repo(r#""jobs": 0"#),
        repo(r#""prs": "yes""#),
        repo(r#""env": {"A": 1}"#),
        repo(r#""requires": [{"name": "cargo"}]"#),
        repo(r#""check": "a", "check": "b""#),
        repo(r#""prs": true,"#),
        repo(r#""prs": true}, {"name": "App", "slug": "o/b""#),
        r#"{"repos": [{"name": "../up", "slug": "o/a"}]}"#.to_owned(),
        r#"{"repos": [{"name": "app", "slug": "{owner}/a"}]}"#.to_owned(),
        r#"{"repos": [{"name": "app"}]}"#.to_owned(),
        r#"{"network_timeout": 0}"#.to_owned(),
        r#"{"keep": {"size": "lots"}}"#.to_owned(),
        r#"{"site": {"dir": "site", "url": "file:///site"}}"#.to_owned(),
        String::new(),
        format!("{{}}{}", " ".repeat(1 << 20)),
    ];
    let complaint = |source: &String| {
        write(&world.config_file(), source);
        world.run(&["poll"]).code(2).stderr.replace(world.config_file().to_str().unwrap(), "FILE")
    };
    insta::assert_snapshot!(sources.iter().map(complaint).collect::<String>());
}

#[test]
fn context_state_path_and_host_are_honoured() {
    let world = World::new();
    let (app, lib) = (world.repo("app"), world.repo("lib"));
    crate::support::write_script(&world.home().join("my tools/frob"), "");
    let config = json!({
        "$schema": "schema.json", "context": "ci/@box", "state": "records", "path": ["~/my tools"],
        "repos": [
            app.entry(json!({ "check": "frob" })),
            lib.entry(json!({ "check": "frob", "context": "own", "slug": "git.corp.example/team/lib" })),
        ],
    });
    write(&world.root.join("etc/ci.json"), &config.to_string());
    Ran::of(world.command(&["poll"]).env("LOCAL_CI_CONFIG", "etc/ci.json")).ok();

    let posted: Vec<String> = world
        .gh
        .statuses()
        .iter()
        .map(|s| format!("{} {} {}", s.repo, s.context, s.state))
        .collect();
    assert_eq!(posted[2], "github.com/owner/app ci/@box success");
    assert_eq!(posted[4], "git.corp.example/team/lib own success");
    assert!(world.root.join("etc/records/app/results.tsv").exists());
}

#[test]
fn an_unknown_repo_is_refused_with_the_likely_one() {
    let (world, _app) = World::with_app(json!({ "check": "true" }));
    for command in ["run", "status", "log", "bisect"] {
        world.run(&[command, "appp"]).code(2).stderr("did you mean `app`?");
    }
}

#[test]
fn two_entries_may_not_post_the_same_status() {
    let world = World::new();
    let app = world.repo("app");
    let second = |context: &str| {
        app.entry(json!({ "name": "again", "slug": "github.com/Owner/App", "context": context }))
    };
    world.configure(&[app.entry(json!({ "check": "false" })), second("Local-CI")]);
    world.run(&["poll"]).code(2).stderr("`app` and `again` both post").stderr("own `context`");
    assert!(world.gh.calls().is_empty());
    world.configure(&[app.entry(json!({})), second("docs")]);
    world.run(&["repos"]).ok().stdout("again");
}
