//! `local-ci poll` on branches.

use serde_json::json;

use crate::support::World;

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
