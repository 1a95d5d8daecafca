//! A pull request is checked as it would be merged.

use serde_json::{Value, json};

use crate::pulls::pull;
use crate::support::{Repo, World};

/// Fails where `a` meets `b`.
const CHECK: &str = r#"echo "$LOCAL_CI_SHA ${LOCAL_CI_BASE_SHA:-none} $(git rev-parse HEAD^{tree})" >> "$SIGNALS/ran"
    test ! -e a || test ! -e b"#;

/// Pull request 1 has `own`, and main has had `landed` since it forked.
fn forked(
    own: (&str, &str),
    landed: (&str, &str),
    more: impl Fn(&Repo) -> Value,
) -> (World, Repo, String) {
    let world = World::new();
    let app = world.repo("app");
    let mut settings = more(&app);
    (settings["check"], settings["prs"]) = (json!(CHECK), json!(true));
    world.configure(&[app.entry(settings)]);
    let sha = app.branch("topic-1", &[own]);
    app.land(&[landed]);
    world.gh.open_pulls(&[pull(1, &sha)]);
    (world, app, sha)
}

fn clashing(more: impl Fn(&Repo) -> Value) -> (World, Repo, String) {
    forked(("a", ""), ("b", ""), more)
}

#[test]
fn it_gets_the_files_of_a_fresh_clone_merged_into_its_base() {
    for in_workdir in [false, true] {
        let (world, app, sha) =
            clashing(
                |app| if in_workdir { json!({ "workdir": app.worktree() }) } else { json!({}) },
            );
        let (base, refs) = (app.head(), app.git(&["for-each-ref"]));
        world.run(&["poll"]).ok();
        assert_eq!(app.git(&["for-each-ref"]), refs);

        app.git(&["merge", "-q", "--no-edit", &sha]);
        let tree = app.git(&["rev-parse", "HEAD^{tree}"]);
        assert_eq!(world.trace("ran")[1], format!("{sha} {base} {tree}"));
        assert!(world.trace("ran")[0].contains(" none "));
        let status = world.gh.latest(&sha);
        assert_eq!(status.state, "failure");
        assert!(status.description.contains(&format!("; base {}; log ", &base[..7])), "{status:?}");
    }
}

#[test]
fn head_checks_it_alone_which_is_no_answer_once_merges_are_wanted() {
    let (world, app, sha) = clashing(|_| json!({ "pr_check": "head" }));
    world.run(&["poll"]).ok();
    assert!(world.trace("ran")[1].starts_with(&format!("{sha} none ")));
    assert_eq!(
        world.gh.latest(&sha).description,
        "passed in 0s".replace('0', &world.rows("app")[1][3])
    );
    world.configure(&[app.entry(json!({ "check": CHECK, "prs": true }))]);
    world.run(&["poll"]).ok();
    assert_eq!(world.gh.latest(&sha).state, "failure");
}

#[test]
fn no_run_of_the_head_alone_answers_for_the_merge_or_covers_its_red() {
    let (world, app, sha) = clashing(|_| json!({}));
    world.run(&["run", "app", &sha]).ok();
    world.run(&["poll"]).ok();
    assert_eq!(world.gh.latest(&sha).state, "failure");
    for name in ["#1", "topic-1", &sha, "--again=3"] {
        world.run(&["run", "app", name]).code(1).stdout("#1 topic-1");
    }
    world.run_in(&app.clone, &["run", "--commit", &sha]).code(1).stdout("#1 topic-1");
    assert_eq!(world.gh.latest(&sha).state, "failure");
    world.run(&["wait", "app", "topic-1"]).code(1);
}

#[test]
fn a_conflict_is_an_error_until_either_side_moves() {
    let (world, app, sha) = forked(("é x", "mine"), ("é x", "theirs"), |_| json!({}));
    world.run(&["poll"]).ok().stderr("merge main into the branch");
    world.run(&["poll"]).ok().silent();
    let said = world.gh.latest(&sha).description;
    assert!(said.starts_with("merge conflict with main: é x; base "), "{said}");

    app.land(&[("other", "")]);
    world.run(&["poll"]).ok();
    app.land(&[("é x", "mine")]);
    world.run(&["poll"]).ok();
    assert_eq!(world.gh.story(&sha), "queued, running, error, error, running, success");

    let unrelated = app.git(&["commit-tree", "-m", "Start again", "HEAD^{tree}"]);
    app.git(&["push", "-qf", "origin", &format!("{unrelated}:refs/heads/topic-1")]);
    world.gh.open_pulls(&[pull(1, &unrelated)]);
    world.run(&["poll"]).ok().stdout("no commit in common");
}

#[test]
fn each_base_gets_its_own_run_and_an_open_pull_requests_red_stands() {
    let (world, app, sha) = clashing(|_| json!({}));
    app.git(&["push", "-q", "origin", "HEAD~:refs/heads/stable"]);
    let mut backport = pull(2, &sha);
    backport["baseRefName"] = json!("stable");
    world.gh.open_pulls(&[pull(1, &sha), backport.clone()]);
    world.run(&["poll"]).ok();
    assert_eq!(world.verdicts("app"), ["success", "failure", "success"]);
    assert_eq!(world.gh.latest(&sha).state, "failure");

    world.gh.open_pulls(std::slice::from_ref(&backport));
    world.run(&["poll"]).ok();
    world.run(&["wait", "app", "#2"]).ok();
    assert_eq!(world.gh.latest(&sha).state, "success");

    world.gh.open_pulls(&[pull(1, &sha), backport]);
    world.run(&["poll"]).ok();
    assert_eq!(world.gh.latest(&sha).state, "failure");
    assert_eq!(world.verdicts("app").len(), 3);
}

#[test]
fn reuse_goes_by_the_merged_tree() {
    let (world, app, sha) = forked(("a", ""), ("c", ""), |_| json!({ "reuse": true }));
    world.run(&["poll"]).ok();
    world.gh.open_pulls(&[]);
    app.git(&["merge", "-q", "--squash", &sha]);
    app.land(&[]);
    world.run(&["poll"]).ok().stdout(&format!("reused from {}", &sha[..7]));
    world.run(&["run", "app", &sha, "--no-status"]).ok().omits("reused");
    assert_eq!(world.trace("ran").len(), 3);
}

#[test]
fn a_git_that_cannot_merge_is_named() {
    let (world, _app, sha) = clashing(|_| json!({}));
    let old =
        "case $* in *merge-tree*) exit 129;; *--version*) echo git version 2.34.1; exit;; esac";
    world.before_git(old);
    world.run(&["poll"]).ok().stderr("set `pr_check` to");
    assert!(world.gh.latest(&sha).description.starts_with("git 2.38 or later is missing"));
    world.run(&["doctor"]).code(1).stdout("upgrade git to 2.38");
}

#[test]
fn an_idle_poll_makes_one_call_to_github() {
    for repo in [r#"{"private":true}"#, r#"{"private":false}"#] {
        let (world, _app, _) = clashing(|_| json!({ "pr_check": "follow" }));
        world.gh.set("repo.json", repo);
        world.run(&["poll"]).ok();
        let before = world.gh.calls().len();
        world.run(&["poll"]).ok().silent();
        assert_eq!(world.gh.calls().len(), before + 1);
    }
}

#[test]
fn a_named_branchs_run_neither_answers_for_the_merge_nor_outlasts_its_time_as_head() {
    for is_merge_red in [true, false] {
        let landed = if is_merge_red { "b" } else { "c" };
        let (world, app, sha) = forked(("a", ""), (landed, ""), |_| json!({}));
        let check = format!(r#"{CHECK} && test "$LOCAL_CI_REF {is_merge_red}" != "staging false""#);
        world.configure(&[
            app.entry(json!({ "check": check, "prs": true, "branches": ["main", "staging"] }))
        ]);
        let stage = |sha: &str| {
            app.git(&["push", "-qf", "origin", &format!("{sha}:refs/heads/staging")]);
            world.run(&["poll"]).ok();
        };
        stage(&sha);
        assert_eq!(world.gh.latest(&sha).state, "failure");
        stage("HEAD~");
        assert_eq!(world.gh.latest(&sha).state, if is_merge_red { "failure" } else { "success" });
        world.run(&["wait", "app", "#1"]).code(is_merge_red.into());
    }
}

#[test]
fn a_pull_request_from_a_named_branch_has_that_branchs_verdict() {
    let (world, _app, sha) = clashing(|_| json!({ "branches": ["main", "topic-1"] }));
    world.run(&["poll"]).ok();
    assert!(
        world.trace("ran").len() == 2 && world.trace("ran")[1].starts_with(&format!("{sha} none"))
    );
    world.run(&["wait", "app", "#1"]).ok();
}

#[test]
fn its_new_head_does_not_pass_as_a_topic_while_github_is_slow_or_silent() {
    for outage in ["", "502 pr list"] {
        let (world, app, _) = clashing(|_| json!({ "branches": ["**"] }));
        world.run(&["poll"]).ok();
        world.gh.fail(outage);
        let new = app.branch("topic-1", &[]);
        for _ in 0..2 {
            world.run(&["poll"]);
        }
        assert_eq!(world.gh.story(&new), "");
        world.run(&["run", "app", "topic-1"]).stdout("#1 topic-1");
    }
}

#[test]
fn a_base_that_is_changed_and_changed_back_has_its_own_verdict_each_time() {
    let (world, app, sha) = clashing(|_| json!({}));
    app.git(&["push", "-q", "origin", "HEAD~:refs/heads/stable"]);
    for (base, state) in [("stable", "success"), ("main", "failure")].repeat(2) {
        let mut pull = pull(1, &sha);
        pull["baseRefName"] = json!(base);
        world.gh.open_pulls(&[pull]);
        world.run(&["poll"]).ok();
        assert_eq!(world.gh.latest(&sha).state, state);
    }
}

#[test]
fn the_machines_git_settings_settle_no_conflict() {
    let (world, app, sha) = forked(("a", "mine"), ("a", "theirs"), |_| json!({}));
    crate::support::write(&world.home().join(".config/git/attributes"), "a merge=union");
    app.git(&["config", "--global", "merge.default", "union"]);
    world.run(&["poll"]).ok();
    assert!(world.gh.latest(&sha).description.starts_with("merge conflict"));
}
