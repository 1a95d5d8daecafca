//! `install cron` and `uninstall cron`, against a fake `crontab`.

use std::fs;

use serde_json::json;

use crate::support::{BINARY, Ran, World, read, write};

const CRONTAB: &str = r#"case $1 in
-l) [ -e "$HOME/table" ] || { echo "no crontab for test" >&2; exit 1; }; cat "$HOME/table" ;;
*) cat "$1" > "$HOME/table" ;;
esac"#;

fn world() -> World {
    let world = World::new();
    world.tool("crontab", CRONTAB);
    world
}

fn table(world: &World) -> String {
    read(&world.home().join("table"))
}

#[test]
fn a_first_crontab_gets_one_line_however_often_it_is_installed() {
    let world = world();
    world.run(&["install", "cron"]).ok().stdout("now polls every 1m").stdout("next: `local-ci add");
    world.run(&["install", "cron"]).ok().stdout("already polls");

    let table = table(&world);
    assert!(table.starts_with("* * * * * ") && table.contains("/local-ci"), "{table}");
    assert_eq!(table.lines().count(), 1);
}

#[test]
fn other_lines_stay_byte_for_byte_and_ours_keeps_its_place() {
    let world = world();
    let file = world.home().join("table");
    let (above, below) = (&b"# caf\xe9\r\n\n@daily  backup \n"[..], &b"MAILTO=\"\"\n"[..]);
    fs::write(&file, above).unwrap();
    world.run(&["install", "cron"]).ok();
    fs::write(&file, [&fs::read(&file).unwrap(), below].concat()).unwrap();

    world.run(&["install", "cron", "--every", "2h"]).ok();
    let installed = fs::read(&file).unwrap();
    assert!(installed.starts_with(&[above, b"0 */2 * * * "].concat()));
    assert!(installed.ends_with(below));

    world.run(&["uninstall", "cron"]).ok().stdout("removed");
    world.run(&["uninstall", "cron"]).ok().stdout("has no line");
    assert_eq!(fs::read(&file).unwrap(), [above, below].concat());
}

#[test]
fn a_line_of_the_users_own_stays_even_with_no_line_break() {
    let world = world();
    write(&world.home().join("table"), "@hourly local-ci poll");
    world.run(&["install", "cron"]).ok().stdout("a line of your own");
    world.run(&["uninstall", "cron"]).ok().stdout("a line of your own");
    assert_eq!(table(&world), "@hourly local-ci poll\n");
}

#[test]
fn a_table_that_cannot_be_read_is_never_written() {
    let world = World::new();
    world.tool("crontab", r#"[ "$1" = -l ] || touch "$HOME/table"; echo denied >&2; exit 1"#);
    for command in ["install", "uninstall"] {
        world.run(&[command, "cron"]).code(1).stderr("denied").stderr("nothing was changed");
    }
    assert!(!world.home().join("table").exists());
}

#[test]
fn an_interval_that_cron_cannot_keep_is_refused_with_the_nearest() {
    let world = world();
    for (every, nearest) in [("7m", "`6m`"), ("30s", "`1m`"), ("0", "`1m`"), ("100m", "`2h`")] {
        world.run(&["install", "cron", "--every", every]).code(2).stderr(nearest);
    }
    assert!(!world.home().join("table").exists());
}

#[test]
fn the_line_polls_with_the_users_config_whatever_its_paths_hold() {
    let world = world();
    let app = world.repo("app");
    let odd = world.root.join(r"it's 100% \\ $odd \% é");
    write(
        &odd.join("ci.json"),
        &json!({ "repos": [app.entry(json!({ "check": "true" }))] }).to_string(),
    );
    Ran::of(world.program("cp").arg(BINARY).arg(&odd)).ok();
    let mut install = world.program(odd.join("local-ci").to_str().unwrap());
    install
        .current_dir(&odd)
        .env("LOCAL_CI_CONFIG", "ci.json")
        .env("XDG_STATE_HOME", odd.join("state"));
    Ran::of(install.args(["install", "cron"])).ok().stdout("next: `local-ci doctor`");

    let table = table(&world);
    let command = table.strip_prefix("* * * * * ").unwrap();
    assert!(!command.replace(r"\%", "").contains('%') && !command.contains(r"\\"), "{command}");
    Ran::of(world.program("sh").args(["-c", &command.replace(r"\%", "%")])).ok().stdout("success");
    assert!(odd.join("state/local-ci/app/results.tsv").exists());
}
