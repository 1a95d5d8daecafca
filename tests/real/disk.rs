//! A really full disk, and files kept in Git LFS.

use serde_json::json;

use crate::support::{BINARY, Ran, World, manifest};
use crate::tools;

/// Runs `script` with the state folder and the workspaces on a disk of 4 MiB that only the script can see.
#[cfg(target_os = "linux")]
fn on_a_small_disk(world: &World, script: &str) -> Ran {
    std::fs::create_dir_all(world.state()).unwrap();
    let mount = r#"mount -t tmpfs -o size=4m small "$STATE" && mkdir -p "$STATE/.work" ~/local-ci-work &&
        mount --bind "$STATE/.work" ~/local-ci-work"#;
    let script = format!("{mount} || exit; {script}");
    let mut unshare = world.program(tools::find("unshare").to_str().unwrap());
    unshare.args(["--map-root-user", "--mount", "sh", "-c", &script, BINARY]);
    Ran::of(unshare.env("STATE", world.state()))
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_is_an_error_that_is_tried_again_and_never_a_failure_or_green() {
    let flood = "head -c 9000000 /dev/zero";
    let nothing = "true";
    let fill_first = r#""$0" run app earlier; cat /dev/zero > "$STATE/filler" 2>&-"#;
    for (before, hog) in [
        (nothing, flood.to_owned()),
        (nothing, format!("{flood} > cache")),
        (nothing, format!("{flood} > cache; rm cache; false")),
        (nothing, format!("{flood} > cache; true")),
        (nothing, "head -c 2000000 /dev/zero".to_owned()),
        (fill_first, "true".to_owned()),
    ] {
        let check = format!(r#"[ -e "$SIGNALS/fixed" ] || {{ {hog}; }}"#);
        let (world, app) = World::with_app(json!({}));
        app.branch("earlier", &[]);
        let sha = app.land(&[
            (".local-ci.json", &manifest(&json!([{ "run": check }]))),
            (".gitignore", "cache\n"),
        ]);
        let fix = r#"touch "$SIGNALS/fixed"; rm -rf "$STATE/filler" "$STATE/.work/app/workspaces/named/app/cache" "$STATE"/app/runs/*/steps"#;
        let ran =
            on_a_small_disk(&world, &format!(r#"{before}; "$0" poll; {fix}; "$0" poll"#)).ok();
        let mut statuses = world.gh.statuses();
        statuses.retain(|status| status.sha == sha);
        assert_eq!(
            world.gh.states(&sha),
            ["pending", "error", "pending", "success"],
            "{hog}: {ran:?}"
        );
        assert!(statuses[1].description.starts_with("disk full"), "{hog}: {statuses:?}");
    }
}

#[test]
fn lfs_files_are_brought_to_the_commit() {
    let world = World::new();
    tools::provide(&world, &["git-lfs"]);
    let app = world.repo("app");
    app.git(&["remote", "set-url", "origin", &format!("file://{}", app.origin.display())]);
    app.git(&["lfs", "install", "--local"]);
    app.git(&["lfs", "track", "*.bin"]);
    let check = "grep -x one old.bin && grep -x two new.bin";
    app.land(&[("old.bin", "one\n"), (".local-ci.json", &manifest(&json!([{ "run": check }])))]);
    let workdir = world.root.join("pointers");
    Ran::of(
        world
            .program("git")
            .arg("clone")
            .args([app.git(&["remote", "get-url", "origin"]), workdir.display().to_string()]),
    )
    .ok();
    assert!(crate::support::read(&workdir.join("old.bin")).contains("git-lfs"));
    app.land(&[("new.bin", "two\n")]);

    let remote = format!("file://{}", app.origin.display());
    world.configure(&[
        app.entry(json!({ "name": "in-workdir", "workdir": workdir })),
        app.entry(json!({ "name": "owned", "context": "owned", "remote": remote })),
    ]);
    for repo in ["in-workdir", "owned", "in-workdir"] {
        Ran::of(world.command(&["run", repo]).env("GIT_LFS_SKIP_SMUDGE", "1")).ok();
    }
    app.commit(&[("unpushed.bin", "three\n")]);
    world.run_in(&app.clone, &["run"]).ok();

    // A check that writes over its LFS objects reaches neither the user's, origin's nor a later run's.
    let spoil = "for f in .git/lfs/objects/*/*/*; do chmod u+w $f; echo bad > $f; done";
    app.commit(&[(".local-ci.json", &manifest(&json!([{ "run": spoil }])))]);
    world.run_in(&app.clone, &["run"]).ok();
    app.git(&["lfs", "fsck"]);
    world.run_in(&app.clone, &["run", "--commit", "HEAD~", "--fresh"]).ok();
    app.git(&["reset", "-q", "--hard", "HEAD~"]);

    // What was downloaded once is kept, and a file that is only touched is no edit.
    let touch = format!("{check} && git lfs fsck && touch *.bin");
    app.git(&["reset", "-q", "--hard", "HEAD~"]);
    app.land(&[(".local-ci.json", &manifest(&json!([{ "run": touch }])))]);
    std::fs::remove_dir_all(app.origin.join("lfs")).unwrap();
    world.run(&["run", "owned", "--fresh"]).ok();
}
