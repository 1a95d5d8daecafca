//! `local-ci run` inside a checkout, with no config.

use serde_json::json;

use crate::support::{Repo, World, manifest};

fn on_github(run: &str) -> (World, Repo) {
    let (world, app) = World::with_checks(&json!([{ "label": "test", "run": run }]));
    app.pose_as("git@github.com:owner/app.git");
    (world, app)
}

#[test]
fn it_checks_the_commit_and_not_the_users_edits() {
    let (world, app) = on_github("test ! -e broken && test ! -e untracked");
    let good = app.head();
    let bad = app.land(&[("broken", ""), ("sub/file", "")]);
    app.git(&["rm", "-q", "broken"]);
    app.write(&[("untracked", "")]);
    let users = || {
        (
            app.git(&["status", "--porcelain"]),
            app.git(&["for-each-ref"]),
            app.git(&["rev-parse", "--is-shallow-repository"]),
        )
    };
    let before = users();

    world.run_in(&app.clone.join("sub"), &["run"]).code(1).stdout("FAIL  custom[.]: test");
    assert!(app.marker().starts_with(&format!("sha={bad} result=FAIL")));
    std::fs::remove_file(app.clone.join(".git/local-ci-status")).unwrap();
    world.run_in(&app.clone, &["run", "--commit", "HEAD~"]).ok();
    assert!(app.marker().starts_with(&format!("sha={good} result=PASS")));
    world.run_in(&app.clone, &["run", "--commit", "nope"]).code(2).stderr("names no commit");

    assert_eq!(users(), before);
    assert_eq!([&bad, &good].map(|sha| world.gh.latest(sha).state), ["failure", "success"]);
    assert_eq!(world.gh.latest(&good).repo, "github.com/owner/app");
    world.run(&["status"]).stdout(&format!("{}  failure", &bad[..7])).stdout("  main\n");
    world.run(&["run"]).code(2).stderr("no git checkout");
}

#[test]
fn the_workspace_keeps_its_caches_until_fresh() {
    let (world, app) = on_github("");
    let run = r#"echo x >> cache; cat cache | wc -l >> "$SIGNALS/warmth""#;
    app.write(&[(
        ".local-ci.json",
        &json!({ "cache": ["cache"], "checks": [{ "run": run }] }).to_string(),
    )]);
    for args in [&["run"][..], &["run"], &["run", "--fresh"]] {
        app.land(&[(".gitignore", "cache\n")]);
        world.run_in(&app.clone, args).ok();
    }
    assert_eq!(
        world.trace("warmth").iter().map(|count| count.trim()).collect::<Vec<_>>(),
        ["1", "2", "1"]
    );
}

#[test]
fn the_verdict_on_an_unpushed_commit_waits_for_post() {
    let (world, app) = on_github("true");
    world.gh.set("origin", app.origin.to_str().unwrap());
    let sha = app.commit(&[("a", "")]);
    world.run_in(&app.clone, &["run"]).ok().stderr("not pushed; push it, then run `local-ci post`");
    world.run(&["status"]).stdout("not posted yet");
    app.git(&["push", "-q", "origin", "HEAD"]);
    world.run(&["post"]).ok();
    assert_eq!(world.gh.states(&sha), ["success"]);
}

#[test]
fn only_a_github_origin_is_posted_to() {
    for (url, posted_to) in [
        (Some("https://github.com/owner/app"), Some("github.com/owner/app")),
        (Some("ssh://git@git.corp.example:2222/team/app.git"), Some("git.corp.example/team/app")),
        (Some("git@unknown.example:team/app.git"), None),
        (Some("git@gitlab.example:team/app.git"), None),
        (None, None),
    ] {
        let (world, app) = World::with_checks(&json!([{ "run": "true" }]));
        world.gh.set("hosts", "git.corp.example\ngitlab.example");
        url.inspect(|url| app.pose_as(url));
        let ran = world.run_in(&app.clone, &["run"]).ok();
        assert_eq!(ran.stderr.contains("nothing was posted"), posted_to.is_none());
        assert_eq!(world.gh.statuses().last().map(|status| status.repo.as_str()), posted_to);
        assert_eq!(world.verdicts("app"), ["success"]);
    }
}

#[test]
fn a_configured_origin_lends_its_check_and_history() {
    let (world, app) = on_github("false");
    world.configure(&[app.entry(
        json!({ "name": "named", "slug": "Owner/App", "check": "true", "context": "mine" }),
    )]);
    world.gh.set("origin", app.origin.to_str().unwrap());
    app.commit(&[("a", "")]);
    world.run_in(&app.clone, &["run"]).ok();
    app.git(&["push", "-q", "origin", "HEAD"]);

    // The poll sees that the commit has arrived, and posts at once without checking again.
    world.run(&["poll"]).ok();
    assert_eq!(world.verdicts("named"), ["success"]);
    let statuses = world.gh.statuses();
    assert!(statuses.len() == 1 && statuses[0].context == "mine" && statuses[0].state == "success");
}

#[test]
fn two_projects_of_one_name_keep_their_records_apart() {
    let (world, app) = on_github("true");
    let other = world.repo("other");
    other.land(&[(".local-ci.json", &manifest(&json!([{ "run": "false" }])))]);
    other.pose_as("git@github.com:another/app.git");
    world.run_in(&app.clone, &["run"]).ok();
    world.run_in(&other.clone, &["run"]).code(1);
    assert_eq!(world.verdicts("app"), ["success"]);
    world.run_in(&app.clone, &["wait"]).ok();
    world.run_in(&other.clone, &["wait"]).code(1);
}

#[test]
fn runs_on_the_working_directory_carry_a_star_and_are_no_verdict() {
    let (world, app) = on_github("test -e uncommitted");
    app.write(&[("uncommitted", "")]);
    let starred = format!("{}*", &app.head()[..7]);
    world.run_in(&app.clone, &["run", "--no-clone"]).ok().stdout(&starred);
    world.run_in(&app.clone, &["check"]).ok();

    assert!(world.gh.calls().is_empty() && world.rows("app").is_empty());
    assert_eq!(world.run(&["status"]).stdout.matches(&starred).count(), 2);
    world.run_in(&app.clone, &["log"]).stderr(&starred);
    world.run_in(&app.clone, &["wait", "--timeout", "1ms"]).code(75);
}

#[test]
fn a_token_in_origins_url_reaches_no_check_and_no_config() {
    let (world, app) = World::with_checks(
        &json!([{ "run": r#"git remote -v >> "$SIGNALS/urls"; cat .git/config >> "$SIGNALS/urls""# }]),
    );
    app.pose_as("https://github.com/owner/app.git");
    app.git(&["remote", "set-url", "origin", "https://me:s3cret@github.com/owner/app.git"]);
    world.run_in(&app.clone, &["run"]).ok();
    world.tool("crontab", "");
    world.run_in(&app.clone, &["add"]).ok();
    world.run(&["run", "app"]).ok();
    let seen = world.trace("urls").concat() + &crate::support::read(&world.config_file());
    assert!(
        seen.contains("https://github.com/owner/app.git") && !seen.contains("s3cret"),
        "{seen}"
    );
}

#[test]
fn a_project_that_is_not_in_the_config_stays_off_the_published_site() {
    let (world, app) = on_github("true");
    let site = world.root.join("site");
    world.write_config(&json!({ "site": { "dir": site, "url": "https://ci.example" } }));
    world.run_in(&app.clone, &["run"]).ok();
    world.run(&["web", "--publish", "--no-open"]).ok();
    assert_eq!(world.gh.latest(&app.head()).target_url, "");
    assert!(!site.join("app").exists());
}

#[test]
fn a_configured_check_does_not_use_the_virtualenv_of_the_users_checkout() {
    let (world, app) = World::with_app(json!({ "check": "frob" }));
    app.write(&[(".venv/pyvenv.cfg", "")]);
    crate::support::write_script(&app.clone.join(".venv/bin/frob"), "true");
    world.tool("frob", "false");
    let mut run = world.command(&["run"]);
    let path =
        run.get_envs().find(|(name, _)| *name == "PATH").unwrap().1.unwrap().display().to_string();
    run.current_dir(&app.clone).env("PATH", format!("{}/.venv/bin:{path}", app.clone.display()));
    crate::support::Ran::of(&mut run).code(1).stdout("failed (exit 1)");
}
