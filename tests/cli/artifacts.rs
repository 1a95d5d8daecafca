//! The output folder, its manifest, and `local-ci artifacts`.

use serde_json::{Value, json};

use crate::support::{Ran, World, read, wait_until};

/// Shell that fills the output folder and writes a manifest with `artifacts`.
fn leaving(artifacts: &Value) -> String {
    format!(
        r#"cd "$LOCALCI_TASK_OUTPUT_DIR"; mkdir site; touch a.txt site/index.html z.zip
        ln -s /etc/passwd leak; ln -s /etc out; ln -s site inside
        echo '{}' > "$LOCALCI_TASK_ARTIFACTS_FILE""#,
        json!({ "version": 1, "artifacts": artifacts })
    )
}

fn marked(name: &str, path: &str, action: &str) -> Value {
    json!({ "name": name, "path": path, "action": action })
}

#[test]
fn each_step_has_a_new_output_folder_and_caches_that_last() {
    let run = r#"echo said; test "$(ls "$LOCALCI_TASK_OUTPUT_DIR")" = combined.log || exit; touch "$LOCALCI_TASK_OUTPUT_DIR/x"
        echo >> "$LOCALCI_TASK_CACHE_DIR/n"; echo >> "$LOCALCI_CACHE_DIR/n"
        echo $(wc -l < "$LOCALCI_TASK_CACHE_DIR/n") $(wc -l < "$LOCALCI_CACHE_DIR/n") >> "$SIGNALS/counts""#;
    let (world, app) =
        World::with_checks(&json!([{ "label": "a", "run": run }, { "label": "b", "run": run }]));
    world.run_in(&app.clone, &["run"]).ok();
    world.run_in(&app.clone, &["run"]).ok();
    world.run_in(&app.clone, &["check", "--strict"]).ok();
    assert_eq!(world.trace("counts"), ["1 1", "1 2", "2 3", "2 4", "1 5", "1 6"]);
    let paths = world.run_in(&app.clone, &["artifacts", "--step", "b", "--paths"]).ok().stdout;
    assert_eq!(read(paths.lines().next().unwrap().as_ref()), "said\n");
}

#[test]
fn marked_artifacts_are_listed_first_and_links_are_not_followed() {
    let (world, app) = World::with_checks(&json!([
        { "label": "bad", "run": "false" },
        { "label": "docs", "run": leaving(&json!([marked(" bundle ", "z.zip", "download"), marked("docs", "./inside/index.html", "open")])) },
    ]));
    world.run_in(&app.clone, &["run"]).code(1);
    let listed = world.run(&["artifacts", "app", "main", "--json"]).ok().json();
    let line = |entry: &Value| {
        ["step", "name", "path", "action"].map(|key| entry[key].as_str().unwrap()).join(" | ")
    };
    assert_eq!(
        listed.as_array().unwrap().iter().map(line).collect::<Vec<_>>(),
        [
            "custom[.]: docs | bundle | z.zip | download",
            "custom[.]: docs | docs | site/index.html | open",
            "custom[.]: bad | combined.log | combined.log | view",
            "custom[.]: docs | a.txt | a.txt | view",
            "custom[.]: docs | combined.log | combined.log | view",
        ]
    );
    assert_eq!(world.run(&["artifacts", "app", "--failed"]).stdout.lines().count(), 1);
    world.run(&["artifacts", "app", "--open", "docs"]).ok().stdout("/steps/2/site/index.html\n");
    world.run(&["artifacts", "app", "--open", "combined.log"]).code(2).stderr("--step");
    world.run(&["artifacts", "app", "--open", "leak"]).code(2);
}

#[test]
#[cfg(target_os = "linux")]
fn with_a_desktop_open_does_the_artifacts_action() {
    let actions = [
        marked("site", "site", "open"),
        marked("zip", "z.zip", "download"),
        marked("page", "site/index.html", "reveal"),
        marked("text", "a.txt", "view"),
    ];
    let (world, _app) = World::with_app(json!({ "check": leaving(&json!(actions)) }));
    world.tool("xdg-open", r#"echo "${1#*/steps/}" >> "$SIGNALS/opened""#);
    world.run(&["poll"]).ok();
    for (name, opened) in [("site", 1), ("zip", 1), ("zip", 1), ("page", 2), ("text", 3)] {
        Ran::of(world.command(&["artifacts", "--open", name]).env("DISPLAY", ":none")).ok();
        wait_until("the opener", || world.trace("opened").len() == opened);
    }
    assert_eq!(world.trace("opened"), ["1/site/index.html", "1/site", "1/a.txt"]);
    assert!(world.root.join("z.zip").exists() && world.root.join("z.zip.2").exists());
}

#[test]
fn a_bad_manifest_fails_its_step_and_names_the_fault() {
    let one = |path: &str| leaving(&json!([marked("x", path, "open")]));
    let raw = |text: &str| format!(r#"{text} > "$LOCALCI_TASK_ARTIFACTS_FILE""#);
    let cases = [
        (one("../../run.json"), "does not exist"),
        (one("../../progress.jsonl"), "leads outside"),
        (one("leak"), "leads outside"),
        (one("out/passwd"), "leads outside"),
        (one("/etc/passwd"), "must be relative"),
        (leaving(&json!([marked(" ", "a.txt", "open")])), "name is blank"),
        (
            leaving(&json!([marked("x", "a.txt", "open"), marked("x", "z.zip", "open")])),
            "name `x` is used twice",
        ),
        (
            leaving(&json!([marked("x", "a.txt", "open"), marked("y", "./a.txt", "open")])),
            "path `a.txt` is used twice",
        ),
        (leaving(&json!([marked("x", "a.txt", "opn")])), "did you mean `open`"),
        (leaving(&json!([{ "name": "x", "path": "a.txt" }])), "`action` is missing"),
        (raw(r#"echo '{"version": 2}'"#), "version 2 is unknown"),
        (raw("echo '{,}'"), "not valid JSON"),
        (raw("head -c 2000000 /dev/zero"), "limit of 1 MiB"),
        (r#"mkfifo "$LOCALCI_TASK_ARTIFACTS_FILE""#.to_owned(), "not a regular file"),
    ];
    let checks: Vec<Value> = cases
        .iter()
        .zip(1..)
        .map(|((run, _), label)| json!({ "label": format!("{label}"), "run": run }))
        .collect();
    let (world, app) = World::with_checks(&json!(checks));
    let ran = world.run_in(&app.clone, &["run"]).code(1).stdout("14 of 14 failed");
    for (row, (_, fault)) in ran.stdout.lines().zip(&cases) {
        assert!(
            row.starts_with("FAIL")
                && row.contains("localci.artifacts.json")
                && row.contains(fault),
            "{row}"
        );
    }
}
