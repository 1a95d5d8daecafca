//! `secrets`: who gets them, and that nothing stores them.

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::pulls::pull;
use crate::support::{Ran, Repo, World, manifest, read, write};

const VALUE: &str = "s3cr3t/Va+lue?&= é~*!";

/// `TOKEN` has `value`, and there is a published site.
fn with_secret(value: &str, mut settings: Value) -> (World, Repo) {
    settings["secrets"] = json!({ "TOKEN": "~/my token" });
    let (world, app) = World::with_app(settings);
    write(&world.home().join("my token"), value);
    world.set("site", json!({ "dir": "~/site", "url": "https://ci.example" }));
    (world, app)
}

/// The files below the home folder that hold `words`, in their name or inside.
fn files_with(world: &World, words: &str) -> Vec<String> {
    let all = walkdir::WalkDir::new(world.home()).into_iter().flatten();
    let files = all.filter(|it| it.file_type().is_file()).map(walkdir::DirEntry::into_path);
    let holds = |file: &std::path::PathBuf| {
        file.to_string_lossy().contains(words)
            || String::from_utf8_lossy(&std::fs::read(file).unwrap()).contains(words)
    };
    files
        .filter(holds)
        .map(|it| it.strip_prefix(world.home()).unwrap().display().to_string())
        .collect()
}

#[test]
fn each_goes_only_to_the_runs_that_its_for_allows() {
    let note = r#"echo "${FOR_DEPLOY:+deploy }${FOR_BRANCHES:+branches }${FOR_ALL:+all}" >> "$SIGNALS/had""#;
    let secrets = json!({
        "FOR_DEPLOY": { "file": "key", "for": "deploy" }, "FOR_BRANCHES": "key",
        "FOR_ALL": { "file": "key", "for": "all" },
    });
    let settings = json!({ "check": note, "deploy": note, "secrets": secrets, "prs": true, "branches": ["**"], "reuse": true });
    let (world, app) = World::with_app(settings);
    write(&world.config_file().with_file_name("key"), VALUE);
    app.branch("topic", &[("a", "")]);
    let pr = app.branch("topic-1", &[("b", "")]);
    world.gh.open_pulls(&[pull(1, &pr)]);
    let had = |args: &[&str]| {
        write(&world.signal("had"), "");
        Ran::of(world.command(args).current_dir(&app.clone).env("FOR_DEPLOY", "inherited")).ok();
        world.trace("had").join(", ")
    };
    assert_eq!(had(&["poll"]), "branches all, deploy branches all, all, all");
    for args in [&["run", "app", &app.head()][..], &["run", "--no-clone"], &["run", "app", "#1"]] {
        assert_eq!(had(args), "all");
    }

    // Neither the pull request's pass nor one by hand stands for a run that has the secrets.
    world.gh.open_pulls(&[]);
    app.land(&[("b", "")]);
    assert_eq!(had(&["run", "--no-reuse"]), "all");
    assert_eq!(had(&["poll"]), "branches all, deploy branches all");
}

#[test]
fn no_form_of_a_value_is_stored_or_shown() {
    let check = r#"echo "plain $TOKEN."; printf 'split %.9s' "$TOKEN"; sleep 0.1; echo "${TOKEN#?????????}."
        printf %s "$TOKEN" | base64; echo "$TOKEN" | base64; printf 'user:%s' "$TOKEN" | base64 | cut -c8-36
        printf %s "$TOKEN" | perl -pe 's/([^\w.~-])/sprintf "%%%02X", ord $1/ge'; echo
        printf %s "$TOKEN" >&2; printf ' s3c'"#;
    let (world, app) = with_secret(VALUE, json!({ "check": check }));
    Ran::on_terminal(world.command(&["run", "app"])).ok().stdout("plain ***.").omits("s3cr3t");
    assert_eq!(
        world.log("app", &app.head()),
        "plain ***.\nsplit ***.\n***\n***\n***\n***\n*** s3c"
    );
    assert_eq!(files_with(&world, "s3cr3t"), ["my token"]);
}

#[test]
fn no_value_is_on_the_command_line_of_a_step_a_worker_or_the_poll() {
    let check = r#"pid=$$; for _ in step worker poll; do
        ps -ww -o args= -p $pid >> "$SIGNALS/args"; pid=$(ps -o ppid= -p $pid); done"#;
    let (world, _app) = with_secret("plain-value", json!({ "check": check }));
    world.set("slots", json!(2));
    world.run(&["poll"]).ok();
    let args = read(&world.signal("args"));
    assert!(args.contains("local-ci worker") && args.contains("local-ci poll"), "{args}");
    assert!(!args.contains("plain-value"), "{args}");
}

#[test]
fn each_line_of_a_long_value_is_masked_however_its_file_was_saved() {
    let lines: Vec<String> =
        (0..40).map(|n| format!("line-{n:02}-of-the-key-{}", "k".repeat(n))).collect();
    let check = r#"printf %s "$TOKEN" | wc -c; echo "$TOKEN" | sed -n 's/^/> /; 3p; 39p'; echo "$TOKEN" | base64 | sed -n '2p;9p'"#;
    for saved in [lines.join("\n"), format!("\u{feff}{}\r\n", lines.join("\r\n"))] {
        let (world, app) = with_secret(&saved, json!({ "check": check }));
        world.run(&["poll"]).ok();
        assert_eq!(
            world.log("app", &app.head()),
            format!("{}\n> ***\n> ***\n***\n***\n", lines.join("\n").len())
        );
    }
}

#[test]
fn variables_with_telling_names_are_masked_unless_very_short() {
    let env = json!({ "api_key": "from-env", "SECRET_MODE": "on", "KEYBOARD": "yellowish" });
    let check = r#"echo "$api_key $SECRET_MODE $KEYBOARD $GH_TOKEN" # from-env"#;
    let (world, app) =
        World::with_app(json!({ "check": check, "env": env, "pass_env": ["GH_TOKEN"] }));
    Ran::of(world.command(&["poll"]).env("GH_TOKEN", "passed-through")).ok();
    assert_eq!(world.log("app", &app.head()), "*** on yellowish ***\n");
    assert_eq!(files_with(&world, "from-env"), [".config/local-ci/config.json"]);
}

#[test]
fn a_pull_request_that_reads_the_file_or_a_step_that_names_a_file_after_it_stores_none() {
    let (world, app) = with_secret("plain-value", json!({ "prs": true }));
    let manifest_of_step = r#"printf '{"version":1,"artifacts":[{"name":"x","path":"%s","action":"view"}]}' "$(cat ~/'my token')" > "$LOCALCI_TASK_ARTIFACTS_FILE""#;
    let checks = manifest(
        &json!([{ "run": "cat ~/'my token'" }, { "label": "named", "run": manifest_of_step }]),
    );
    world.gh.open_pulls(&[pull(1, &app.branch("topic-1", &[(".local-ci.json", &checks)]))]);
    world.run(&["poll"]).ok().stdout("failure").omits("plain-value");
    let own_file = ".local/state/local-ci/app/runs/2/steps/2/localci.artifacts.json";
    let mut found = files_with(&world, "plain-value");
    found.sort();
    assert_eq!(found, [own_file, "my token"]);
}

#[test]
fn an_artifact_that_holds_one_stays_off_the_site_even_once_it_is_rotated_and_the_step_reused() {
    let check = r#"cd "$LOCALCI_TASK_OUTPUT_DIR"; echo fine > report; touch "$TOKEN.txt"
        { head -c 262140 /dev/zero; echo "$TOKEN"; } > dump"#;
    let (world, app) = with_secret("first-value", json!({ "check": check, "reuse": true }));
    world.run(&["poll"]).ok();
    write(&world.home().join("my token"), "second-value");
    app.land(&[]);
    world.run(&["poll"]).ok().stdout("reused");
    std::fs::remove_dir_all(world.home().join("site")).unwrap();
    world.run(&["web", "--publish", "--no-open"]).ok();

    assert!(files_with(&world, "first-value").iter().all(|file| !file.starts_with("site")));
    for run in [1, 2] {
        let page = read(&world.home().join(format!("site/app/runs/{run}/index.html")));
        assert!(
            page.contains("a secret may be in there: 2 files") && page.contains("report"),
            "{page}"
        );
    }
    world.run(&["artifacts", "app"]).stdout("dump");
}

#[test]
fn a_file_that_is_missing_or_unfit_is_an_error_that_names_the_secret_until_it_is_mended() {
    let (world, app) = with_secret("short\n", json!({ "check": "true" }));
    let file = world.home().join("my token");
    world.run(&["doctor"]).code(1).stdout("too few to mask");
    std::fs::remove_file(&file).unwrap();
    world.run(&["poll"]).ok().stderr("my token does not exist");
    world.run(&["poll"]).ok().silent();
    let said = world.gh.latest(&app.head()).description;
    assert!(
        said.starts_with("the secret TOKEN is missing") && !said.contains("my token"),
        "{said}"
    );

    write(&file, VALUE);
    world.run(&["poll"]).ok();
    assert_eq!(world.verdicts("app"), ["error", "success"]);
    for (mode, words) in [(0o640, "chmod 600"), (0o600, "app: TOKEN")] {
        std::fs::set_permissions(&file, std::fs::Permissions::from_mode(mode)).unwrap();
        let report = world.run(&["doctor"]).stdout(words).omits("s3cr3t");
        assert_eq!(report.stdout.contains("chmod"), mode != 0o600);
    }
}

#[test]
fn neither_a_steps_own_combined_log_nor_a_local_ci_inside_it_gets_past_the_mask() {
    let check = format!(
        r#"echo "$TOKEN" > "$LOCALCI_TASK_OUTPUT_DIR/combined.log"; '{}' check -v"#,
        crate::support::BINARY
    );
    let (world, app) = with_secret("plain-value", json!({ "check": check }));
    let sha =
        app.land(&[(".local-ci.json", &manifest(&json!([{ "run": r#"echo "inner $TOKEN""# }])))]);
    world.run(&["poll"]).ok();
    assert!(world.log("app", &sha).contains("inner ***"));
    let found = files_with(&world, "plain-value");
    assert!(
        found.len() == 2 && found.iter().any(|it| it.contains("runs/1/steps/1/combined")),
        "{found:?}"
    );
    assert!(read(&world.run_folder("app", 1).join("steps/1/combined.log")).contains("inner ***"));
}

#[test]
fn a_slip_in_the_config_is_named() {
    let (world, app) = World::with_app(json!({}));
    for (settings, words) in [
        (
            json!({ "secrets": { "A": { "file": "x", "for": "deploys" } } }),
            "did you mean `deploy`?",
        ),
        (json!({ "secrets": { "A-B": "x" } }), "secrets.A-B: it cannot be a variable"),
        (json!({ "secrets": { "A": "x" }, "env": { "A": "y" } }), "is in `env` or `pass_env` too"),
        (json!({ "deploy": { "run": "x", "branch": [] } }), "did you mean `branches`?"),
        (json!({ "deploy": true }), "write text in double quotes, or an object"),
    ] {
        world.configure(&[app.entry(settings)]);
        world.run(&["poll"]).code(2).stderr(words);
    }
}

#[test]
fn a_working_directory_does_not_go_by_its_branchs_name() {
    let (world, app) =
        World::with_checks(&json!([{ "run": r#"echo "$LOCAL_CI_REF" >> "$SIGNALS/refs""# }]));
    world.run_in(&app.clone, &["check"]).ok();
    world.run_in(&app.clone, &["run", "--no-clone"]).ok();
    assert_eq!(world.trace("refs"), [app.head(), app.head()]);
}
