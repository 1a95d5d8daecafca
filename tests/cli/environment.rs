//! What a commit's steps get of the environment and the processes around them.

use serde_json::json;

use crate::support::{BINARY, Ran, World, is_alive, manifest, read, write};

const DUMP: &str = r#"env > "$SIGNALS/env""#;

fn seen(world: &World, name: &str) -> Option<String> {
    let all = read(&world.signal("env"));
    all.lines().find_map(|line| Some(line.strip_prefix(name)?.strip_prefix('=')?.to_owned()))
}

#[test]
fn a_fix_that_is_not_committed_cannot_be_reached_through_a_search_path() {
    let (world, app) = World::with_checks(&json!([{ "run": "perl -Mfix -e 1" }]));
    app.write(&[("lib/fix.pm", "1;")]);
    let run = |args| {
        Ran::of(world.command(args).current_dir(&app.clone).env("PERL5LIB", app.clone.join("lib")))
    };
    run(&["run", "--no-clone"]).ok();
    run(&["run"]).code(1).stderr("your own files in PERL5LIB");
}

#[test]
fn every_inherited_variable_loses_what_leads_into_a_checkout_of_the_project() {
    let world = World::new();
    let (app, tools) = (world.repo("app"), world.repo("tools"));
    let (spaced, link) = (app.worktree(), world.root.join("link"));
    std::os::unix::fs::symlink(&app.clone, &link).unwrap();
    let above = app.clone.parent().unwrap().display().to_string();
    let links = tools.clone.join("links");
    std::fs::create_dir(&links).unwrap();
    std::os::unix::fs::symlink(app.clone.join("README"), links.join("fix.rb")).unwrap();
    let [own, tools, spaced, link] =
        [&app.clone, &tools.clone, &spaced, &link].map(|it| it.display());
    let cases = [
        ("PYTHONPATH", format!("{own}/src:/opt/lib:{link}"), Some("/opt/lib".to_owned())),
        ("NODE_PATH", format!("{spaced}/node_modules"), None),
        ("CLASSPATH", format!("{above}:/opt/lib:{tools}/links"), Some("/opt/lib".to_owned())),
        ("PROJECTS", above.clone(), Some(above)),
        ("CFLAGS", format!("-O2 -I{own} -g"), None),
        ("NODE_OPTIONS", format!("--require=\"{spaced}/fix.js\" --x"), None),
        ("DATABASE_URL", format!("sqlite:///{own}/db"), None),
        ("CARGO_TARGET_DIR", "/srv/shared-target".to_owned(), None),
        ("PYENV_ROOT", tools.to_string(), Some(tools.to_string())),
        ("NEIGHBOUR", format!("{own}-docs"), Some(format!("{own}-docs"))),
        ("PASSED", own.to_string(), Some(own.to_string())),
        ("DECLARED", "inherited".to_owned(), Some(own.to_string())),
    ];
    let settings =
        json!({ "check": DUMP, "env": { "DECLARED": own.to_string() }, "pass_env": ["PASSED"] });
    world.configure(&[app.entry(settings)]);
    for (args, dir) in
        [(&["poll"][..], &world.root), (&["run", "app"], &world.root), (&["run"], &app.clone)]
    {
        let mut command = world.command(args);
        Ran::of(command.current_dir(dir).envs(cases.iter().map(|(name, value, _)| (name, value))))
            .ok();
        for (name, _, expected) in &cases {
            assert_eq!(seen(&world, name), *expected, "{name} under {args:?}");
        }
    }
}

#[test]
fn a_path_in_the_config_is_what_the_commits_own_steps_start_from() {
    let (world, app) = World::with_checks(&json!([]));
    app.land(&[(".local-ci.json", "{}"), ("pytest.ini", "")]);
    crate::support::write_script(&world.root.join("own/pytest"), DUMP);
    let path = format!("{}/own:/usr/bin:/bin", world.root.display());
    world.configure(&[app.entry(json!({ "env": { "PATH": path, "PYTHONPATH": "/opt/lib" } }))]);
    write(&app.clone.join(".venv/pyvenv.cfg"), "");
    Ran::of(world.command(&["run", "app"]).env("VIRTUAL_ENV", app.clone.join(".venv"))).ok();
    assert_eq!((seen(&world, "PATH"), seen(&world, "VIRTUAL_ENV")), (Some(path), None));
    assert!(seen(&world, "PYTHONPATH").unwrap().ends_with("named/app:/opt/lib"));
}

#[test]
fn ghs_token_is_withheld_by_its_value_under_any_name() {
    let (world, _app) = World::with_app(json!({ "check": DUMP, "pass_env": ["WANTED"] }));
    let variables = [
        ("GH_TOKEN", "ghp_inherited"),
        ("MISE_GITHUB_TOKEN", "ghp_inherited"),
        ("NIX_CONFIG", "access-tokens = github.com=ghp_inherited"),
        ("STORED", "fake-token"),
        ("WANTED", "ghp_inherited"),
        ("OTHER_TOKEN", "npm_unrelated"),
    ];
    Ran::of(world.command(&["run", "app"]).envs(variables)).ok();
    let passed =
        variables.iter().map(|(name, _)| *name).filter(|name| seen(&world, name).is_some());
    assert_eq!(passed.collect::<Vec<_>>(), ["WANTED", "OTHER_TOKEN"]);
}

/// Each leaves its session and loses its parent. The second also writes over its environment.
const SERVERS: &str = r#"
    (setsid sh -c 'echo $$ > "$SIGNALS/plain"; exec sleep 600' >/dev/null 2>&1 &)
    (setsid env -i sh -c 'echo $$ > "$0"; exec sleep 600' "$SIGNALS/bare" >/dev/null 2>&1 &)
    until [ -s "$SIGNALS/plain" ] && [ -s "$SIGNALS/bare" ]; do sleep 0.01; done"#;

#[test]
fn a_server_that_a_commits_own_step_detaches_lasts_until_the_run_ends() {
    let uses = r#"kill -0 $(cat "$SIGNALS/plain" "$SIGNALS/bare")"#;
    let (world, app) =
        World::with_checks(&json!([{ "label": "serve", "run": SERVERS }, { "run": uses }]));
    world.run_in(&app.clone, &["run"]).ok();
    for pid in ["plain", "bare"].map(|name| world.await_pid(name)) {
        assert!(!is_alive(pid));
        assert!(
            world.log("app", &app.head()).contains(&format!("(pid {pid}), which had detached"))
        );
    }
}

#[test]
fn one_that_the_configs_check_detaches_stays_and_the_log_names_it() {
    let (world, app) = World::with_app(json!({ "check": SERVERS }));
    world.run(&["poll"]).ok();
    let log = world.log("app", &app.head());
    world.configure(&[app.entry(json!({}))]);
    app.land(&[(".local-ci.json", &manifest(&json!([{ "run": "true" }])))]);
    world.run(&["poll"]).ok();
    for pid in ["plain", "bare"].map(|name| world.await_pid(name)) {
        let is_kept = is_alive(pid);
        let _ = nix::sys::signal::kill(nix::unistd::Pid::from_raw(pid), nix::sys::signal::SIGKILL);
        assert!(
            is_kept && log.contains("local-ci: kept ") && log.contains(&format!("(pid {pid})")),
            "{log}"
        );
    }
}

#[test]
fn a_check_that_calls_check_with_wait_does_not_wait_for_its_own_parent() {
    let (world, app) = World::with_checks(&json!([{ "run": r#"echo >> "$SIGNALS/ran""# }]));
    world.configure(&[app.entry(json!({ "check": format!("{BINARY} check --strict --wait") }))]);
    world.spawn(&["poll"]).finish().ok().stdout("success");
    let mut no_clone = world.command(&["run", "--no-clone"]);
    crate::support::Running::start(no_clone.current_dir(&app.clone)).finish().ok();
    assert_eq!(world.trace("ran").len(), 2);
}

#[test]
fn no_command_waits_for_its_own_parent_even_with_the_environment_cleared() {
    let (world, app) = World::with_checks(&json!([{ "run": "true" }]));
    let check = format!(
        "unset LOCAL_CI_MACHINE; {BINARY} check --wait || exit; {BINARY} run --wait; test $? = 75"
    );
    world.configure(&[app.entry(json!({ "check": check }))]);
    world.spawn(&["poll"]).finish().ok().stdout("success");
    assert!(world.log("app", &app.head()).contains("the check that started this command"));
}
