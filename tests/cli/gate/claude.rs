//! The gate as Claude Code's hook.

use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use super::{failed, stdin};
use crate::support::{Ran, World, read, write};

const SETTINGS: &str = r#"{
    "zebra": "é",
    "hooks": {
        "Stop": [],
        "PreToolUse": [
            {
                "matcher": "Bash",
                "hooks": [
                    {
                        "type": "command",
                        "command": "other gate"
                    }
                ]
            }
        ]
    },
    "apple": 1.5
}
"#;

#[test]
fn the_gates_own_errors_never_block() {
    let world = World::new();
    for args in [&["gate", "--bogus"][..], &["gate", "stray"]] {
        world.run(args).code(1).stderr("error");
    }
    for input in ["", "git push", "[]", r#"{"tool_input": {"command": 1}}"#] {
        Ran::of(world.command(&["gate"]).stdin(stdin(input)))
            .code(1)
            .stderr("not a PreToolUse event");
    }
    let other_tool = stdin(r#"{"tool_input": {"content": "git push"}}"#);
    Ran::of(world.command(&["gate"]).stdin(other_tool)).ok().silent();
    world.run(&["gate", "--help"]).ok().stdout("Usage: local-ci gate").stdout("Example:");
}

#[test]
fn the_installed_command_blocks_a_push() {
    let (world, app) = failed();
    let file = world.home().join(".claude/settings.json");
    world.run(&["install", "claude"]).ok().stdout("is now in");

    let settings: Value = serde_json::from_str(&read(&file)).unwrap();
    let group = &settings["hooks"]["PreToolUse"][0];
    assert_eq!(
        (&group["matcher"], &group["hooks"][0]["type"]),
        (&json!("Bash"), &json!("command"))
    );
    let mut hook = world.program("sh");
    hook.args(["-c", group["hooks"][0]["command"].as_str().unwrap()]).current_dir(&app.clone);
    Ran::of(hook.stdin(stdin(r#"{"tool_input": {"command": "git push"}}"#))).code(2);

    world.run(&["uninstall", "claude"]).ok().stdout("no longer");
    assert_eq!(read(&file), "{}\n");
}

#[test]
fn installing_twice_and_uninstalling_leaves_linked_settings_as_they_were() {
    for settings in [SETTINGS.to_owned(), SETTINGS.replace('\n', "\r\n")] {
        let world = World::new();
        let real = world.home().join(".claude/dotfiles.json");
        write(&real, &settings);
        symlink(&real, real.with_file_name("settings.json")).unwrap();

        world.run(&["install", "claude"]).ok();
        world.run(&["install", "claude"]).ok().stdout("already");
        assert_eq!(read(&real).matches(" gate\"").count(), 2);

        world.run(&["uninstall", "claude"]).ok();
        world.run(&["uninstall", "claude"]).ok().stdout("is not in");
        assert_eq!(read(&real), settings);
    }
}

#[test]
fn an_entry_for_a_binary_that_has_moved_is_fixed() {
    let world = World::new();
    let file = world.home().join(".claude/settings.json");
    write(&file, &format!("\u{feff}{}", SETTINGS.replace("other gate", "/gone/local-ci gate")));
    world.run(&["install", "claude"]).ok();
    assert!(!read(&file).contains("/gone/") && read(&file).matches(" gate\"").count() == 1);
}

#[test]
fn settings_that_make_no_sense_are_left_alone() {
    let world = World::new();
    let file = world.home().join(".claude/settings.json");
    for settings in ["{,}", "[]", r#"{"hooks": []}"#, r#"{"hooks": {"PreToolUse": {}}}"#] {
        write(&file, settings);
        world.run(&["install", "claude"]).code(2).stderr("settings.json").stderr("hint:");
        assert_eq!(read(&file), settings);
    }
}
