//! Artifacts, and `actions/cache`.

use serde_json::json;

use super::{CI, one_job, run_jobs, said, workflow, world_with};
use crate::pulls::pull;
use crate::support::{Repo, World};

#[test]
fn artifacts_go_from_job_to_job_as_on_github_and_are_shown() {
    let (world, _app, ran) = run_jobs(
        r"
  build:
    ON
    strategy: { matrix: { v: [a, b] } }
    steps:
    - run: mkdir -p out/sub; ln -s sub out/link; touch out/${{ matrix.v }} out/sub/deep out/.hidden out/junk.tmp; chmod +x out/${{ matrix.v }}
    - uses: actions/upload-artifact@v4
      with:
        name: part-${{ matrix.v }}
        path: |
          out
          !**/*.tmp
  use:
    needs: build
    ON
    steps:
    - { uses: actions/download-artifact@v4, with: { name: part-a, path: one } }
    - { uses: actions/download-artifact@v4, with: { path: each } }
    - { uses: actions/download-artifact@v4, with: { pattern: 'part-*', path: all, merge-multiple: true } }
    - run: for dir in one each all; do say $(cd $dir; find . -type f | sort); done; test ! -x one/a",
    );
    ran.ok();
    assert_eq!(
        said(&world),
        [
            "./a ./link/deep ./sub/deep",
            "./part-a/a ./part-a/link/deep ./part-a/sub/deep ./part-b/b ./part-b/link/deep ./part-b/sub/deep",
            "./a ./b ./link/deep ./sub/deep"
        ]
    );
    world.run(&["artifacts", "app"]).ok().stdout("part-b/sub/deep").stdout("ci/build (b)");
}

#[test]
fn an_artifact_fails_its_step_where_it_would_on_github() {
    let upload = "- { uses: actions/upload-artifact@v4, with: { name: a, path: file, MORE } }";
    for (steps, words) in [
        (upload.replace("MORE", "if-no-files-found: error"), Some("no file matches")),
        (upload.replace("MORE", ""), None),
        (
            format!("- run: touch file\n{upload}\n{upload}").replace("MORE", ""),
            Some("already has an artifact named `a`"),
        ),
        (format!("- run: touch file\n{upload}\n{upload}").replace("MORE", "overwrite: true"), None),
        (upload.replace("name: a", "name: ../a").replace("MORE", ""), Some("no valid name")),
        (
            "- { uses: actions/download-artifact@v4, with: { name: a } }".to_owned(),
            Some("no job has uploaded"),
        ),
    ] {
        let (_world, _app, ran) = run_jobs(&one_job(&steps));
        ran.code(i32::from(words.is_some())).stdout(words.unwrap_or("1 job passed"));
    }
}

#[test]
fn under_a_wrapper_no_stand_in_reaches_outside_the_jobs_folders() {
    let (world, app) = world_with(json!({ "wrapper": ["env"] }));
    let steps = "- run: ln -s \"$SIGNALS\" out\n- { uses: actions/upload-artifact@v4, with: { path: out/ } }";
    app.land(&[(CI, &workflow("push", &one_job(steps)))]);
    world.run(&["run", "app"]).code(1).stdout("a path outside the job's folders");
}

/// The key is in the file `key`. Each run says what it found, and leaves its own name and `more`.
fn caching(more: &str) -> (World, Repo) {
    let steps = format!(
        r#"
- uses: actions/checkout@v5
- {{ id: key, run: 'echo "it=$(cat key)" >> $GITHUB_OUTPUT' }}
- id: cache
  uses: actions/cache@v4
  with: {{ path: "dir\n~/dir\n~/.npm", key: 'deps-${{{{ steps.key.outputs.it }}}}', restore-keys: deps- }}
- run: |
    say "${{{{ steps.cache.outputs.cache-hit }}}}" $(cat dir/by ~/dir/by 2>/dev/null)
    [ ! -e dir/by ] || [ dir/by -ot README ]
    mkdir -p dir ~/dir; echo $(cat name) | tee dir/by > ~/dir/by; {more}
    test ! -e red"#
    );
    let (world, app) = world_with(json!({ "prs": true }));
    app.write(&[(CI, &workflow("[push, pull_request]", &one_job(&steps)))]);
    (world, app)
}

fn found(world: &World) -> String {
    world.run(&["poll"]).ok();
    said(world).concat().trim().to_owned()
}

#[test]
fn a_cache_is_found_by_its_key_or_the_newest_prefix_and_is_saved_once_by_a_job_that_passes() {
    let (world, app) = caching("");
    for (key, name, is_red, expected) in [
        ("1", "a", false, ""),
        ("1", "b", false, "true a a"),
        ("2", "c", true, "false a a"),
        ("2", "d", false, "false a a"),
        ("3", "e", false, "false d d"),
        ("1", "f", false, "true a a"),
    ] {
        app.git(&["rm", "-q", "--ignore-unmatch", "red"]);
        app.land(&[("key", key), ("name", name), (if is_red { "red" } else { "green" }, "")]);
        assert_eq!(found(&world), expected, "{name}");
    }
    world.set("keep", json!({ "size": 1 }));
    world.run(&["prune"]).ok();
    app.land(&[("name", "g")]);
    assert_eq!(found(&world), "");
}

#[test]
fn a_pull_request_reads_its_bases_entries_and_never_writes_them() {
    let (world, app) = caching("");
    app.land(&[("key", "1"), ("name", "main")]);
    found(&world);
    for (number, name, expected) in
        [(1, "one", "false main main"), (1, "again", "true one one"), (2, "two", "false main main")]
    {
        world.gh.open_pulls(&[pull(
            number,
            &app.branch(&format!("topic-{number}"), &[("key", "2"), ("name", name)]),
        )]);
        assert_eq!(found(&world), expected, "{name}");
    }
    app.land(&[("key", "2")]);
    assert_eq!(found(&world), "false main main");
}

#[test]
fn an_entry_that_names_its_own_workspace_is_a_miss_in_any_other() {
    let (world, app) = caching("pwd > dir/editable.pth");
    app.land(&[("key", "1"), ("name", "main")]);
    found(&world);
    world.gh.open_pulls(&[pull(1, &app.branch("topic-1", &[("name", "pull")]))]);
    assert_eq!(found(&world), "");
    app.land(&[("name", "next")]);
    assert_eq!(found(&world), "true main main");
}

#[test]
fn the_halves_of_cache_and_rust_cache_use_the_same_store() {
    let steps = r"
- { id: r, uses: actions/cache/restore@v4, with: { path: dir, key: k } }
- { id: rust, uses: Swatinem/rust-cache@v2 }
- run: say ${{ steps.r.outputs.cache-matched-key }} ${{ steps.rust.outputs.cache-hit }} $(ls); mkdir -p dir target; touch dir/a target/a
- { uses: actions/cache/save@v4, with: { path: dir, key: '${{ steps.r.outputs.cache-primary-key }}' } }";
    let (world, _app, ran) = run_jobs(&one_job(steps));
    ran.ok();
    world.run(&["run", "app"]).ok();
    assert_eq!(said(&world), ["false", "k true dir target"]);
    let missing = "- { uses: actions/cache/restore@v4, with: { path: dir, key: k, fail-on-cache-miss: true } }";
    run_jobs(&one_job(missing)).2.code(1).stdout("there is no such cache");
}
