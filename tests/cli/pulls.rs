//! `local-ci poll` on pull requests.

use serde_json::{Value, json};

use crate::support::{Repo, World};

pub fn pull(number: u64, sha: &str) -> Value {
    json!({
        "number": number, "headRefName": format!("topic-{number}"), "headRefOid": sha, "baseRefName": "main",
        "isCrossRepository": false, "isDraft": false, "author": { "login": "member", "is_bot": false },
    })
}

/// A pull request with a commit of its own, which is on no branch.
fn open(app: &Repo, number: u64, differences: &Value) -> Value {
    let sha =
        app.git(&["commit-tree", "HEAD^{tree}", "-p", "HEAD", "-m", &format!("Pull {number}")]);
    app.git(&["push", "-q", "origin", &format!("{sha}:refs/pull/{number}/head")]);
    let mut pull = pull(number, &sha);
    pull.as_object_mut().unwrap().extend(differences.as_object().unwrap().clone());
    pull
}

const TRACE: &str = r#"echo "$LOCAL_CI_REPO ${LOCAL_CI_PR:-branch}" >> "$SIGNALS/order""#;

#[test]
fn forty_pull_requests_get_forty_verdicts_but_only_when_asked_for() {
    let (world, app) = World::with_app(json!({ "check": "true", "branches": [] }));
    world.gh.open_pulls(&(1..=40).map(|number| open(&app, number, &json!({}))).collect::<Vec<_>>());
    world.run(&["poll"]).ok().silent();
    world.run(&["poll", "--prs"]).ok();
    assert_eq!(world.verdicts("app"), ["success"; 40]);
}

#[test]
fn branches_of_all_repos_go_before_pull_requests_and_drafts_go_last() {
    let world = World::new();
    let (app, lib) = (world.repo("app"), world.repo("lib"));
    world.configure(&[
        app.entry(json!({ "check": TRACE, "prs": true })),
        lib.entry(json!({ "check": TRACE })),
    ]);
    world.gh.open_pulls(&[open(&app, 1, &json!({ "isDraft": true })), open(&app, 2, &json!({}))]);
    world.run(&["poll"]).ok();
    assert_eq!(world.trace("order"), ["app branch", "lib branch", "app 2", "app 1"]);
}

#[test]
fn topic_branches_go_after_pull_requests_and_repos_take_turns_in_each_tier() {
    for listing_life in ["1h", "0s"] {
        let world = World::new();
        let (app, lib) = (world.repo("app"), world.repo("lib"));
        let check = r#"echo "$LOCAL_CI_REPO $LOCAL_CI_REF" >> "$SIGNALS/order""#;
        world.configure(&[
            app.entry(json!({ "check": check, "branches": ["**"], "prs": true })),
            lib.entry(json!({ "check": check, "branches": ["**"] })),
        ]);
        for (repo, name) in [(&app, "a"), (&app, "b"), (&app, "c"), (&lib, "a"), (&lib, "b")] {
            repo.branch(name, &[(name, "")]);
        }
        world
            .gh
            .open_pulls(&[open(&app, 1, &json!({ "isDraft": true })), open(&app, 2, &json!({}))]);
        crate::support::Ran::of(
            world.command(&["poll"]).env("LOCAL_CI_LISTING_LIFE", listing_life),
        )
        .ok();
        assert_eq!(
            world.trace("order").join(", "),
            "app main, lib main, app topic-2, app a, lib a, app b, lib b, app c, app topic-1"
        );
    }
}

#[test]
fn five_hundred_topic_branches_hold_up_neither_main_nor_another_repo() {
    let world = World::new();
    let (app, lib) = (world.repo("app"), world.repo("lib"));
    let commits: Vec<String> = (0..500)
        .map(|n| format!("commit refs/heads/a{n}\ncommitter <> 1 +0000\ndata <<END\n{n}\nEND\n"))
        .collect();
    crate::support::write(&world.signal("commits"), &commits.concat());
    let commits = std::fs::File::open(world.signal("commits")).unwrap();
    crate::support::Ran::of(
        world.program("git").arg("fast-import").current_dir(&app.origin).stdin(commits),
    )
    .ok();
    lib.branch("topic", &[]);
    let settings = json!({ "check": "true", "branches": ["**"] });
    world.configure(&[app.entry(settings.clone()), lib.entry(settings)]);
    world.run(&["poll", "--limit", "4"]).ok();
    let refs = |repo| world.rows(repo).iter().map(|row| row[4].clone()).collect::<Vec<_>>();
    assert_eq!([refs("app"), refs("lib")], [["main", "a0"], ["main", "topic"]]);
}

#[test]
fn forks_are_never_checked_and_bots_only_when_listed() {
    let settings =
        json!({ "check": TRACE, "branches": [], "pr_authors": ["member", "Renovate[bot]"] });
    let (world, app) = World::with_app(settings);
    let bot = |login: &str| json!({ "author": { "login": login, "is_bot": true } });
    world.gh.open_pulls(&[
        open(&app, 1, &json!({ "isCrossRepository": true, "headRefName": "main" })),
        open(&app, 2, &bot("app/dependabot")),
        open(&app, 3, &bot("app/renovate")),
        open(&app, 4, &bot("app/")),
        open(&app, 5, &json!({ "author": { "login": "colleague" } })),
    ]);
    world.run(&["poll", "--prs"]).ok();
    assert_eq!(world.trace("order"), ["app 3", "app 5"]);
    world
        .run(&["status"])
        .stdout("passed over #1: from a fork")
        .stdout("passed over #2: by the bot app/dependabot");
}

#[test]
fn on_a_public_repo_only_listed_authors_are_checked_and_in_doubt_nobody() {
    let (world, app) =
        World::with_app(json!({ "check": TRACE, "prs": true, "pr_authors": ["member"] }));
    world.gh.open_pulls(&[
        open(&app, 1, &json!({})),
        open(&app, 2, &json!({ "author": { "login": "other" } })),
    ]);
    world.gh.fail("500 api repos/owner/app");
    world.run(&["poll"]).code(1).stderr("cannot say whether the repo is public");
    assert_eq!(world.trace("order"), ["app branch"]);

    world.gh.recover();
    world.gh.set("repo.json", r#"{"private":false}"#);
    world.run(&["poll"]).ok();
    assert_eq!(world.trace("order"), ["app branch", "app 1"]);
    world
        .run(&["status"])
        .stdout("passed over #2: the repo is public, and other is not in pr_authors");
}

#[test]
fn add_and_doctor_name_the_authors_who_are_passed_over() {
    let (world, app) = World::with_app(json!({ "check": "true" }));
    let both_say = |words: &str| {
        let added = world.run_in(&app.clone, &["add", "--slug", "owner/app", "--prs"]).ok();
        [added.stderr, world.run(&["doctor"]).stdout].map(|said| said.contains(words))
    };
    assert_eq!(both_say("pr_authors"), [false; 2]);
    world.gh.set("repo.json", r#"{"private":false}"#);
    assert_eq!(both_say("no pull request gets a status yet"), [true; 2]);
    world.gh.open_pulls(&[
        open(&app, 1, &json!({})),
        open(&app, 2, &json!({ "author": { "login": "app/renovate", "is_bot": true } })),
        open(&app, 3, &json!({ "author": { "login": "a-stranger" }, "isCrossRepository": true })),
    ]);
    assert_eq!(both_say("pull requests by app/renovate, member get no status"), [true; 2]);
    world.gh.set("repo.json", r#"{"private":true}"#);
    assert_eq!(both_say("pull requests by app/renovate get no status"), [true; 2]);
    assert_eq!(both_say("`pr_authors`"), [true; 2]);
}

#[test]
fn a_number_stands_for_a_pull_request_wherever_a_branch_does() {
    let hold = crate::support::HOLD;
    let check = format!(
        r#"echo "as $LOCAL_CI_PR $LOCAL_CI_REF" | tee "$LOCALCI_TASK_OUTPUT_DIR/report-$LOCAL_CI_PR"; [ ! -e "$SIGNALS/hold" ] || {{ {hold}; }}"#
    );
    let (world, app) = World::with_app(json!({ "check": check }));
    let fork = open(&app, 13, &json!({ "isCrossRepository": true }));
    world.gh.open_pulls(&[open(&app, 1, &json!({})), open(&app, 12, &json!({})), fork]);
    world.run(&["wait", "app", "#12", "--timeout", "1ms"]).code(75);
    world.run(&["run", "app", "#12"]).ok().stdout("#12 topic-12");
    world.run(&["run", "app", "#1"]).ok();
    world.run(&["wait", "app", "#12"]).ok().stdout("#12 topic-12");
    world.run(&["log", "app", "#12"]).ok().stdout("as 12 topic-12");
    world.run(&["artifacts", "app", "#12"]).ok().stdout("report-12");
    world.run(&["log", "app", "#2"]).code(1).stderr("no run of `#2`");
    world.run(&["run", "app", "#2"]).code(2).stderr("no open pull request #2");
    world.run(&["run", "app", "#13"]).code(2).stderr("from a fork");

    app.branch("#1", &[]);
    world.run(&["run", "app", "#1"]).ok().omits("topic-1");

    world.give_signal("hold");
    let run = world.spawn(&["run", "app", "#12"]);
    world.await_signal("ready");
    world.run(&["cancel", "app", "#1"]).ok().stdout("nothing is running");
    world.run(&["cancel", "app", "#12"]).ok().stdout("cancelled");
    run.finish().code(1);
}
