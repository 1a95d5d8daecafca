//! The inputs of `actions/checkout`.

use serde_json::json;

use super::{CI, one_job, remote, said, verdict, with_jobs, workflow, world_with};
use crate::pulls::pull;

#[test]
fn submodules_come_only_as_far_as_they_are_asked_for_and_other_sources_still_get_all() {
    let job = |name: &str, with: &str| {
        format!(
            "  {name}: {{ ON, steps: [{{ uses: actions/checkout@v5, with: {{ {with} }} }}, run: say $(find . -name README | sort)] }}\n"
        )
    };
    let jobs = job("a", "")
        + &job("b", "submodules: true")
        + &job("c", "submodules: recursive")
        + &job("d", "submodules: false");
    let (world, app) = with_jobs(json!({}), &jobs);
    let (outer, inner) = (world.repo("outer"), world.repo("inner"));
    outer.git(&["submodule", "add", "-q", inner.origin.to_str().unwrap(), "inner"]);
    outer.land(&[]);
    app.git(&["submodule", "add", "-q", outer.origin.to_str().unwrap(), "outer"]);
    app.land(&[]);
    world.run(&["run", "app"]).ok();
    let all = "./README ./outer/README ./outer/inner/README";
    assert_eq!(said(&world), ["./README", "./README ./outer/README", all, "./README"]);

    app.land(&[(
        ".local-ci.json",
        &json!({ "checks": [{ "run": "say $(find . -name README | sort)" }] }).to_string(),
    )]);
    world.run(&["run", "app"]).ok();
    assert_eq!(said(&world), [all]);
}

#[test]
fn a_submodule_that_no_job_asks_for_need_not_be_within_reach() {
    let (world, app) = with_jobs(
        json!({}),
        &one_job("- uses: actions/checkout@v5\n- run: say $(git branch --show-current)"),
    );
    let gone = world.repo("gone");
    app.git(&["submodule", "add", "-q", gone.origin.to_str().unwrap(), "gone"]);
    app.land(&[]);
    std::fs::remove_dir_all(&gone.origin).unwrap();
    world.run(&["run", "app"]).ok();
    assert_eq!(said(&world), ["main"]);
}

#[test]
fn a_pull_requests_head_another_ref_and_another_repository_are_fetched() {
    let (world, app) = world_with(json!({ "prs": true, "branches": [] }));
    let steps = r"
- { uses: actions/checkout@v5, with: { ref: '${{ github.head_ref }}' } }
- run: say $(ls)
- { uses: actions/checkout@v5, with: { path: base, ref: main } }
- { uses: actions/checkout@v5, with: { path: merged } }
- { uses: actions/checkout@v5, with: { path: far, repository: acme/lib } }
- run: say $(ls base merged far); git -C far rev-parse HEAD";
    app.land(&[(CI, &workflow("pull_request", &one_job(steps)))]);
    remote(&world, "lib", &[("library", "")]);
    let head = app.branch("topic-1", &[("own", "")]);
    app.land(&[("landed", "")]);
    world.gh.open_pulls(&[pull(1, &head)]);
    world.run(&["poll"]).ok();
    assert_eq!(
        said(&world),
        ["README own", "base: README landed far: README library merged: README landed own"]
    );
    assert_eq!(verdict(&world, &head), "success: 1 job passed");
}

#[test]
fn what_cannot_be_checked_out_is_named() {
    for (with, expected) in [
        ("ref: nowhere", "failure: 1 of 1 failed: ci/a"),
        ("path: ../out", "failure: 1 of 1 failed: ci/a"),
        ("repository: acme/private", "error: could not fetch acme/private"),
    ] {
        let (world, app) = with_jobs(
            json!({}),
            &one_job(&format!("- {{ uses: actions/checkout@v5, with: {{ {with} }} }}")),
        );
        world.run(&["run", "app"]).code(1);
        assert_eq!(verdict(&world, &app.head()), expected);
    }
}
