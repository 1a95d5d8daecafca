//! `local-ci poll` on branches.

use std::path::Path;

use serde_json::json;

use crate::support::{HOLD, World, is_alive, write};

#[test]
fn a_new_head_is_checked_once_and_never_again() {
    let (world, app) = World::with_app(json!({ "check": "echo checking $LOCAL_CI_REF" }));
    let sha = app.head();

    insta::assert_snapshot!(world.run(&["poll"]).transcript(), @r"
    exit status: 0
    -- stdout
    app  [SHA]  main  success: passed in [N]s
    -- stderr
    ");
    world.run(&["poll"]).ok().silent();

    assert_eq!(world.gh.states(&sha), ["pending", "success"]);
    assert_eq!(world.log("app", &sha), "checking main\n");
    let call = &world.gh.calls()[1];
    assert!(
        call.starts_with(&format!(
            "api --method POST repos/owner/app/statuses/{sha} -f state=success"
        )),
        "{call}"
    );
}

#[test]
fn a_red_check_is_posted_and_does_not_fail_the_poll() {
    let (world, app) = World::with_app(json!({ "check": "exit 3" }));
    let sha = app.head();
    world.run(&["poll"]).ok().stdout("failure");

    let status = world.gh.latest(&sha);
    assert_eq!(status.state, "failure");
    assert!(status.description.starts_with("failed (exit 3) in "), "{status:?}");
    assert!(status.description.ends_with(&format!("s; log app/{sha}.log")), "{status:?}");
    let [time, row_sha, verdict, seconds, branch, log] = &world.rows("app")[0][..] else {
        panic!("six fields")
    };
    assert!(
        humantime::parse_rfc3339(time).is_ok()
            && time.len() == 20
            && seconds.parse::<u64>().is_ok()
    );
    assert_eq!([row_sha, verdict, branch], [&sha, "failure", "main"]);
    assert!(log.ends_with(&format!("{sha}.log")) && Path::new(log).is_file());
}

#[test]
fn an_idle_poll_lists_once_and_fetches_nothing() {
    let (world, app) =
        World::with_app(json!({ "check": "true", "branches": ["main", "dev", "release/*"] }));
    app.branch("dev", &[("a", "")]);
    app.branch("release/1", &[("b", "")]);
    world.run(&["poll"]).ok();
    let posts = world.gh.calls().len();
    world.before_git("echo \"$*\" >> \"$SIGNALS/git\"");

    world.run(&["poll"]).ok().silent();
    let calls = world.trace("git");
    assert!(calls.len() == 1 && calls[0].contains("ls-remote"), "{calls:?}");
    assert_eq!(world.gh.calls().len(), posts);
}

#[test]
fn ten_repos_are_listed_at_a_time() {
    let world = World::new();
    let app = world.repo("app");
    let entries: Vec<_> = (0..10)
        .map(|n| {
            app.entry(
                json!({ "name": format!("r{n}"), "slug": format!("owner/r{n}"), "check": "true" }),
            )
        })
        .collect();
    world.configure(&entries);
    // No listing answers until all ten have begun.
    let meet = r#"echo >> "$SIGNALS/listing"; until [ "$(wc -l < "$SIGNALS/listing")" -ge 10 ]; do sleep 0.02; done"#;
    world.before_git(&format!("case $* in *ls-remote*) {meet};; esac"));
    world.run(&["poll", "--limit", "0"]).ok().silent();
}

#[test]
fn globs_and_the_default_branch_choose_what_is_watched() {
    let (world, app) =
        World::with_app(json!({ "check": "true", "branches": ["release/*", "queue/**"] }));
    for branch in ["release/1", "release/1x/deep", "queue/a/b", "x/release/1", "trunk"] {
        app.branch(branch, &[("name", branch)]);
    }
    world.run(&["poll"]).ok();
    app.git_in(&app.origin, &["symbolic-ref", "HEAD", "refs/heads/trunk"]);
    world.configure(&[app.entry(json!({ "check": "true", "branches": null }))]);
    world.run(&["poll"]).ok();

    let refs: Vec<String> = world.rows("app").into_iter().map(|row| row[4].clone()).collect();
    assert_eq!(refs, ["release/1", "queue/a/b", "trunk"]);
}

#[test]
fn a_branch_that_origin_lacks_is_reported_and_the_rest_is_checked() {
    let (world, app) = World::with_app(json!({ "check": "true", "branches": ["mian", "main"] }));
    app.branch("x/mian", &[("a", "")]);
    world.run(&["poll"]).code(1).stderr("origin has no branch `mian`; did you mean `main`?");
    assert_eq!(world.verdicts("app"), ["success"]);
    world.run(&["status"]).stdout("problem: origin has no branch `mian`");
}

#[test]
fn a_branch_wins_over_a_tag_of_its_name() {
    let (world, app) = World::with_app(json!({ "check": "test -f new" }));
    app.git(&["push", "-q", "origin", "HEAD:refs/tags/main"]);
    let sha = app.land(&[("new", "")]);
    world.run(&["poll"]).ok();
    world.run(&["run", "app", "main"]).ok();
    assert_eq!(world.gh.states(&sha), ["pending", "success", "pending", "success"]);
}

#[test]
fn a_check_that_reads_stdin_does_not_swallow_the_next_head() {
    let (world, app) =
        World::with_app(json!({ "check": "cat", "branches": ["main", "dev", "tw*"] }));
    app.branch("dev", &[("a", "")]);
    app.git(&["push", "-q", "origin", "HEAD:refs/heads/twin"]);
    world.run(&["poll", "--limit", "1"]).ok();
    assert_eq!(world.verdicts("app"), ["success"]);
    app.land(&[("b", "")]);
    world.run(&["poll"]).ok();
    assert_eq!(world.verdicts("app"), ["success"; 3]);
}

#[test]
fn any_branch_name_stays_text() {
    let (world, app) = World::with_app(
        json!({ "check": r#"printf %s "$LOCAL_CI_REF"; false"#, "branches": ["**"] }),
    );
    let name = "-x;$(touch${IFS}pwned)%s🎉";
    let sha = app.branch(name, &[("a", "")]);
    world.run(&["poll"]).ok();
    world.run(&["run", "app", "--", name]).code(1);
    assert_eq!(world.log("app", &sha), name);
    assert_eq!(world.gh.story(&sha), "queued, running, failure, running, failure");
    assert!(!world.workspace("app", "topics").join("pwned").exists());
}

#[test]
fn after_a_slow_check_superseded_heads_are_dropped_and_a_merge_goes_first() {
    let (world, app) =
        World::with_app(json!({ "check": HOLD, "branches": ["main", "dev"], "prs": true }));
    let (first, superseded) = (app.head(), app.branch("dev", &[("a", "")]));
    let topic = app.branch("topic", &[("t", "")]);
    world.gh.open_pulls(&[crate::pulls::pull(1, &topic)]);
    let poll =
        crate::support::Running::start(world.command(&["poll"]).env("LOCAL_CI_LISTING_LIFE", "0s"));
    world.await_signal("ready");
    let (dev, merge) = (app.branch("dev", &[("b", "")]), app.land(&[("c", "")]));
    world.give_signal("go");
    poll.finish().ok();

    let order: Vec<String> = world.rows("app").into_iter().map(|row| row[1].clone()).collect();
    assert_eq!(order, [first, dev, merge, topic]);
    assert_eq!(world.gh.story(&superseded), "queued, error");
}

#[test]
fn one_bad_repo_never_stops_the_rest() {
    let world = World::new();
    let (app, dirty) = (world.repo("app"), world.repo("dirty"));
    let workdir = dirty.worktree();
    write(&workdir.join("README"), "edited");
    write(&app.clone.join("plain/file"), "");
    let entry = |name: &str, mut settings: serde_json::Value| {
        (settings["name"], settings["check"]) = (name.into(), "true".into());
        settings["slug"] = format!("owner/{name}").into();
        app.entry(settings)
    };
    world
        .before_git("case $* in *hanging.git*) echo $$ > \"$SIGNALS/hung\"; exec sleep 600;; esac");
    world.configure(&[
        entry("gone", json!({ "remote": "/no/such/origin.git" })),
        entry("hanging", json!({ "remote": "/hanging.git" })),
        entry("missing", json!({ "workdir": "/no/such/workdir" })),
        entry("plain", json!({ "workdir": app.clone.join("plain") })),
        entry("dirty", json!({ "workdir": workdir })),
        entry("app", json!({})),
    ]);
    world.set("network_timeout", json!("3s"));

    let problems = [
        "could not list origin",
        "timed out after 3s",
        "does not exist",
        "not the top folder",
        "modified tracked files",
    ];
    let (poll, status) = (world.run(&["poll"]).code(1), world.run(&["status"]));
    for problem in problems {
        assert!(
            poll.stderr.contains(problem) && status.stdout.contains(problem),
            "{problem}: {poll:?}"
        );
    }
    assert!(world.gh.statuses().iter().all(|status| status.repo.ends_with("/app")));
    assert_eq!(world.gh.statuses().iter().filter(|it| it.description != "queued").count(), 2);
    assert_eq!(world.gh.latest(&app.head()).state, "success");
    assert!(!is_alive(world.await_pid("hung")));

    dirty.git_in(&workdir, &["checkout", "."]);
    world.configure(&[entry("dirty", json!({ "workdir": workdir }))]);
    world.run(&["poll"]).ok();
    world.run(&["status"]).omits("problem");
}

#[test]
fn missing_requirements_are_named_once_and_probed_until_they_appear() {
    let requires =
        json!(["sh", "frob", { "tool": "/opt/secret/nicate", "install": "apt install nicate" }]);
    let (world, app) = World::with_app(json!({ "check": "echo ran", "requires": requires }));
    let sha = app.head();
    world
        .run(&["poll"])
        .ok()
        .stderr("frob is missing")
        .stderr("nicate is missing: apt install nicate");
    for _ in 0..4 {
        world.run(&["poll"]).ok().silent();
    }
    assert_eq!(world.gh.states(&sha), ["pending", "error"]);
    assert_eq!(
        world.gh.latest(&sha).description,
        format!("frob is missing, nicate is missing; log app/{sha}.log")
    );
    assert!(
        world.log("app", &sha).contains("apt install nicate")
            && !world.log("app", &sha).contains("ran\n")
    );
    world.run(&["status"]).stdout("problem: frob is missing");

    world.tool("frob", "");
    world.configure(&[app.entry(json!({ "check": "echo ran", "requires": ["frob"] }))]);
    world.run(&["poll"]).ok();
    assert_eq!(world.verdicts("app"), ["error", "success"]);
}

#[test]
fn a_failed_checkout_is_an_error_that_is_tried_three_times() {
    let (world, app) = World::with_app(json!({ "check": "true" }));
    app.write(&[(".gitmodules", "[submodule \"sub\"]\npath = sub\nurl = /no/such/submodule\n")]);
    app.git(&["add", "."]);
    app.git(&["update-index", "--add", "--cacheinfo", &format!("160000,{},sub", app.head())]);
    app.git(&["commit", "-qm", "Add a submodule that cannot be had"]);
    app.git(&["push", "-q", "origin", "HEAD:main"]);
    for attempts in [1, 2, 3, 3] {
        world.run(&["poll"]).ok();
        assert_eq!(world.verdicts("app"), vec!["error"; attempts]);
    }
    // Attempts that came in quick succession are followed by one more, later.
    let results = world.state().join("app/results.tsv");
    let aged = world
        .rows("app")
        .into_iter()
        .map(|row| format!("2020-01-01T00:00:00Z\t{}\n", row[1..].join("\t")));
    write(&results, &aged.collect::<String>());
    for _ in 0..2 {
        world.run(&["poll"]).ok();
        assert_eq!(world.verdicts("app").len(), 4);
    }
    let description = world.gh.latest(&app.head()).description;
    assert!(
        description.starts_with("checkout failed") && !description.contains("/no/such"),
        "{description}"
    );
    assert!(world.log("app", &app.head()).contains("/no/such/submodule"));
}
