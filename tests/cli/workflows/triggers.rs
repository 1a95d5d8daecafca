//! Which workflows start, and which source makes the plan.

use serde_json::json;

use super::{CI, said, verdict, workflow, world_with};
use crate::pulls::pull;
use crate::support::{Repo, World};

/// A workflow that says its name, its event and its ref.
fn add(app: &Repo, name: &str, on: &str) {
    let job = format!("  a: {{ ON, steps: [run: say {name} $GITHUB_EVENT_NAME $GITHUB_REF] }}");
    app.write(&[(&format!(".github/workflows/{name}.yml"), &workflow(on, &job))]);
}

fn poll(world: &World) -> Vec<String> {
    world.run(&["poll"]).ok();
    said(world)
}

#[test]
fn each_kind_of_head_starts_the_workflows_of_its_own_event_and_none_twice() {
    let branches = ["main", "feature/*", "fix/*", "gh-readonly-queue/**"];
    let (world, app) = world_with(json!({ "branches": branches, "prs": true }));
    add(&app, "both", "{ push: { branches: [main, 'feature/*', 'topic-*'] }, pull_request: }");
    add(&app, "pull", "{ pull_request: { branches: [main] } }");
    add(&app, "push", "{ push: { branches-ignore: ['fix/*'] } }");
    add(&app, "queue", "merge_group");
    add(&app, "never", "{ release: , workflow_dispatch: , push: { tags: ['*'] } }");
    app.land(&[]);
    assert_eq!(poll(&world), ["both push refs/heads/main", "push push refs/heads/main"]);

    app.branch("feature/a", &[("a", "")]);
    assert_eq!(poll(&world), ["both push refs/heads/feature/a", "push push refs/heads/feature/a"]);

    app.branch("fix/b", &[("b", "")]);
    assert_eq!(
        poll(&world),
        ["both pull_request refs/pull/0/merge", "pull pull_request refs/pull/0/merge"]
    );

    app.branch("gh-readonly-queue/main/pr-1-abc", &[("c", "")]);
    assert_eq!(poll(&world), ["queue merge_group refs/heads/gh-readonly-queue/main/pr-1-abc"]);

    world.gh.open_pulls(&[pull(7, &app.branch("topic-7", &[("d", "")]))]);
    let as_pull = ["both pull_request refs/pull/7/merge", "pull pull_request refs/pull/7/merge"];
    assert_eq!(poll(&world), [&as_pull[..], &["push push refs/heads/topic-7"]].concat());
}

#[test]
fn a_run_by_hand_is_a_pull_request_and_does_not_stand_for_the_branchs_own() {
    let (world, app) = world_with(json!({}));
    add(&app, "ci", "{ push: { branches: [main] }, pull_request: { paths: ['src/**'] } }");
    app.land(&[]);
    world.run_in(&app.clone, &["run"]).ok();
    assert_eq!(said(&world), ["ci pull_request refs/pull/0/merge"], "no change means all files");
    assert_eq!(poll(&world), ["ci push refs/heads/main"]);
}

#[test]
fn paths_go_by_the_last_green_commit_so_a_docs_commit_hides_no_red() {
    let (world, app) = world_with(json!({}));
    let job = "  a: { ON, steps: [uses: actions/checkout@v5, run: 'say ran; sh src/test'] }";
    app.write(&[(CI, &workflow("{ push: { paths: ['src/**', '!**.md'] } }", job))]);
    let idle = "success: nothing to run: no changed file matches the workflows' `paths`";
    let (green, red) = ("success: 1 job passed", "failure: 1 of 1 failed: ci/a");
    for (file, content, expected) in [
        ("src/test", "false", red),
        ("docs/a", "there is no green commit yet", red),
        ("src/test", "true", green),
        ("docs/a", "1", idle),
        ("src/notes.md", "1", idle),
        ("src/test", "exit 1", red),
        ("docs/a", "2", red),
    ] {
        let sha = app.land(&[(file, content)]);
        assert_eq!(poll(&world).is_empty(), expected == idle, "{file}: {content}");
        assert_eq!(verdict(&world, &sha), expected, "{file}: {content}");
    }
}

#[test]
fn a_commit_that_has_gone_red_since_and_one_that_another_source_passed_are_not_the_last_green() {
    let (world, app) = world_with(json!({ "check": "true" }));
    let job = r#"  a: { ON, steps: [run: 'say ran; test ! -e "$SIGNALS/broken"'] }"#;
    app.land(&[(CI, &workflow("{ push: { paths-ignore: ['docs/**'] } }", job))]);
    assert!(poll(&world).is_empty());
    world.configure(&[app.entry(json!({}))]);
    app.land(&[("docs/a", "1")]);
    assert_eq!(poll(&world), ["ran"]);

    world.give_signal("broken");
    world.run(&["run", "app"]).code(1);
    let sha = app.land(&[("docs/a", "2")]);
    assert_eq!(poll(&world), ["ran", "ran"]);
    assert_eq!(verdict(&world, &sha), "failure: 1 of 1 failed: ci/a");
}

#[test]
fn a_pull_requests_paths_go_by_its_merge_base_and_a_moved_file_counts_under_both_names() {
    let (world, app) = world_with(json!({ "prs": true, "branches": [] }));
    add(&app, "code", "{ pull_request: { paths: ['src/**'] } }");
    add(&app, "docs", "{ pull_request: { paths: ['docs/**'] } }");
    app.land(&[("src/a", "some text")]);
    let docs = app.branch("topic-1", &[("docs/a", "")]);
    app.land(&[("src/b", "")]);
    world.gh.open_pulls(&[pull(1, &docs)]);
    assert_eq!(poll(&world), ["docs pull_request refs/pull/1/merge"]);
    assert_eq!(verdict(&world, &docs), "success: 1 job passed, 1 workflow unaffected");

    app.git(&["mv", "src/a", "moved"]);
    world.gh.open_pulls(&[pull(2, &app.branch("topic-2", &[]))]);
    assert_eq!(poll(&world), ["code pull_request refs/pull/2/merge"]);
}

#[test]
fn the_event_has_what_workflows_commonly_read() {
    let (world, app) = world_with(json!({ "prs": true }));
    let job = r#"
  a:
    ON
    steps:
    - run: cp "$GITHUB_EVENT_PATH" "$SIGNALS/$GITHUB_EVENT_NAME"
    - uses: actions/checkout@v5
    - run: say "${{ github.repository }} $GITHUB_ACTOR [${{ github.token }}${{ secrets.GITHUB_TOKEN }}] $GITHUB_HEAD_REF>$GITHUB_BASE_REF"
    - run: test "$GITHUB_SHA" = "$(git rev-parse HEAD)""#;
    let first = app.land(&[(CI, &workflow("[push, pull_request]", job))]);
    assert_eq!(poll(&world), ["owner/app local-ci [] >"]);
    let (head, base) = (app.branch("topic-3", &[("a", "")]), app.land(&[("b", "")]));
    let mut open = pull(3, &head);
    (open["title"], open["labels"]) = (json!("Add a"), json!([{ "name": "slow" }]));
    world.gh.open_pulls(&[open]);
    assert_eq!(poll(&world)[1], "owner/app member [] topic-3>main");
    assert_eq!(world.verdicts("app"), ["success"; 3]);

    let event =
        |name| serde_json::from_str::<serde_json::Value>(&world.trace(name).concat()).unwrap();
    let (push, pull) = (event("push"), &event("pull_request")["pull_request"]);
    assert_eq!(
        json!([push["before"], push["after"], push["head_commit"]["message"]]),
        json!([first, base, "Change b"])
    );
    assert_eq!(push["repository"]["default_branch"], "main");
    let seen = json!([
        pull["number"],
        pull["title"],
        pull["labels"][0]["name"],
        pull["head"]["sha"],
        pull["base"]["sha"]
    ]);
    assert_eq!(seen, json!([3, "Add a", "slow", head, base]));
}

#[test]
fn the_first_source_that_matches_makes_the_plan_and_the_record_names_it() {
    let checks = json!([{ "run": "say own" }]);
    for (settings, manifest, on, source, expected) in [
        (json!({}), json!({}), "push", "workflows", "ci push refs/heads/main"),
        (json!({}), json!({ "cache": ["x"] }), "push", "workflows", "ci push refs/heads/main"),
        (
            json!({ "check": "say config", "workflows": true }),
            json!({}),
            "push",
            "config",
            "config",
        ),
        (json!({}), json!({ "checks": checks }), "push", "detection", "own"),
        (json!({}), json!({ "checks": checks, "detect": false }), "push", "checks", "own"),
        (
            json!({}),
            json!({ "checks": checks, "workflows": true }),
            "push",
            "workflows",
            "own, ci push refs/heads/main",
        ),
        (json!({ "workflows": false }), json!({ "workflows": true }), "push", "detection", "make"),
        (json!({}), json!({}), "release", "detection", "make"),
        (json!({}), json!({}), "pull_request", "detection", "make"),
        (json!({ "workflows": true }), json!({}), "pull_request", "workflows", ""),
    ] {
        let (world, app) = world_with(settings);
        add(&app, "ci", on);
        app.land(&[
            (".local-ci.json", &manifest.to_string()),
            ("Makefile", "test:\n\t@say make\n"),
        ]);
        let run = world.run(&["run", "app", "--json"]).code(i32::from(expected.is_empty())).json();
        assert_eq!(
            (&run["source"], &*said(&world).join(", ")),
            (&json!(source), expected),
            "{manifest}"
        );
        assert_eq!(
            run.to_string().contains("no workflow starts on a push of main"),
            on == "pull_request"
        );
    }
}

#[test]
fn a_tree_is_reused_only_whole_and_only_for_the_same_head() {
    let (world, app) = world_with(json!({ "reuse": true, "branches": ["main", "stable"] }));
    add(&app, "ci", "push");
    let first = app.land(&[]);
    app.git(&["push", "-q", "origin", "HEAD:refs/heads/stable"]);
    assert_eq!(poll(&world), ["ci push refs/heads/main", "ci push refs/heads/stable"]);
    let same = app.land(&[]);
    assert!(poll(&world).is_empty());
    assert_eq!(
        verdict(&world, &same),
        format!("success: 1 job passed, reused from {}", &first[..7])
    );

    let job = "  a: { ON, steps: [run: 'say ${{ github.event.head_commit.message }}'] }";
    app.land(&[(CI, &workflow("push", job))]);
    poll(&world);
    app.land(&[]);
    assert_eq!(poll(&world), ["Change nothing"], "it goes by more than the files");
}

#[test]
fn a_job_that_leaves_its_own_repos_pull_requests_to_the_push_still_runs() {
    let (world, app) = world_with(json!({ "prs": true, "branches": [] }));
    let jobs = r"
  once:
    if: github.event_name == 'push' || github.event.pull_request.head.repo.full_name != github.repository
    ON
    steps: [run: say once $GITHUB_REF]
  ship: { if: github.event_name == 'push', ON, steps: [run: say ship] }";
    app.land(&[(CI, &workflow("[push, pull_request]", jobs))]);
    world.gh.open_pulls(&[pull(1, &app.branch("topic-1", &[("a", "")]))]);
    assert_eq!(poll(&world), ["once refs/heads/topic-1"]);
}

#[test]
fn a_pull_requests_own_base_counts_even_if_its_head_is_checked_alone() {
    let (world, app) = world_with(json!({ "prs": true, "branches": [], "pr_check": "head" }));
    add(&app, "ci", "{ pull_request: { branches: [release] } }");
    let mut open = pull(1, &app.branch("topic-1", &[]));
    open["baseRefName"] = json!("release");
    world.gh.open_pulls(&[open]);
    assert_eq!(poll(&world), ["ci pull_request refs/pull/1/merge"]);
}

#[test]
fn a_green_that_went_without_a_job_is_no_base_for_paths() {
    let (world, app) = world_with(json!({ "workflows": { "skip": ["ci/b"] } }));
    let jobs = r#"
  a: { ON, steps: [run: say a] }
  b: { if: "!contains(github.event.head_commit.message, 'wip')", ON, steps: [run: say b] }"#;
    app.land(&[(CI, &workflow("{ push: { paths: ['src/**'] } }", jobs))]);
    assert_eq!(poll(&world), ["a"]);
    world.configure(&[app.entry(json!({}))]);
    for (file, expected) in [("docs/1", "a b"), ("src/wip", "a"), ("docs/2", "a b"), ("docs/3", "")]
    {
        app.land(&[(file, "")]);
        assert_eq!(poll(&world).join(" "), expected, "{file}");
    }
    world.run(&["run", "app"]).ok();
    assert_eq!(said(&world), ["a", "b"], "whoever asks again wants it run");
}
