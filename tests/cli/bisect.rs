//! `local-ci bisect`.

use serde_json::json;

use crate::support::{Repo, World};

/// A green first commit. The check times out where `slow` says so.
fn green_start() -> (World, Repo) {
    let check = r#"echo "$LOCAL_CI_REF" >> "$SIGNALS/refs"; ! grep -qs yes slow || sleep 600; test ! -e broken"#;
    let (world, app) = World::with_app(json!({ "check": check, "timeout": "3s" }));
    world.run(&["poll"]).ok();
    (world, app)
}

#[test]
fn it_names_the_merge_that_broke_the_branch_in_log_n_checks() {
    let (world, app) = green_start();
    world.run(&["bisect", "app"]).ok().stdout("main is green");
    let merges: Vec<String> = (1..=8)
        .map(|number| {
            let topic = app.branch(
                "topic",
                &[(if number == 6 { "broken" } else { "fine" }, &number.to_string())],
            );
            app.git(&["merge", "-q", "--no-ff", "-m", &format!("Merge {number}"), &topic]);
            app.head()
        })
        .collect();
    app.git(&["push", "-q", "origin", "HEAD"]);
    world.run(&["poll"]).ok();

    let ran = world.run(&["bisect", "app"]).ok();
    let culprit = &merges[5];
    assert_eq!(
        ran.stdout.lines().last().unwrap(),
        format!("{} (Merge 6) broke main; undo it with: git revert -m 1 {culprit}", &culprit[..7])
    );
    let searched = &world.trace("refs")[2..];
    assert!(
        searched.len() == 3 && searched.iter().all(|reference| merges.contains(reference)),
        "{searched:?}"
    );
    assert_eq!(world.gh.states(culprit), ["pending", "failure"]);

    assert_eq!(world.run(&["bisect", "app", "--json"]).ok().json()["suspects"][0]["sha"], *culprit);
    assert_eq!(world.trace("refs").len(), 5);
}

#[test]
fn it_steps_round_errors_and_says_so_when_they_hide_the_culprit() {
    let (world, app) = green_start();
    app.land(&[("a", "")]);
    app.land(&[("slow", "yes")]);
    app.land(&[("slow", "no")]);
    let culprit = app.land(&[("broken", "")]);
    world
        .run(&["bisect", "app"])
        .ok()
        .stdout("error: timed out")
        .stdout(&format!("git revert {culprit}\n"));

    app.git(&["rm", "-q", "broken"]);
    app.land(&[]);
    world.run(&["poll"]).ok();
    app.land(&[("slow", "yes"), ("broken", "")]);
    app.land(&[("slow", "no")]);
    world.run(&["bisect", "app"]).code(1).stdout("one of ").omits("git revert");
}

#[test]
fn with_no_green_commit_it_says_how_to_get_one() {
    let (world, _app) = World::with_app(json!({ "check": "false" }));
    world.run(&["bisect", "app"]).code(1).stderr("local-ci run app SHA");
}

#[test]
fn a_search_that_was_interrupted_goes_on_where_it_stopped() {
    let check = r#"! mkdir "$SIGNALS/once" 2>&- || { kill $PPID; sleep 600; }; test ! -e broken"#;
    let (world, app) = green_start();
    let culprit = app.land(&[("broken", "")]);
    app.land(&[]);
    world.run(&["poll"]).ok();
    world.configure(&[app.entry(json!({ "check": check }))]);
    world.run(&["bisect", "app"]).code(143);
    world.run(&["bisect", "app"]).ok().stdout(&format!("git revert {culprit}"));
}
