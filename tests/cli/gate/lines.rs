//! Finding the pushes in a command line.

use std::os::unix::fs::symlink;

use super::{ask, assert_rulings, failed, mark};
use crate::support::{World, write};

#[test]
fn every_line_in_the_table_gets_its_ruling() {
    let world = World::new();
    for (name, result) in [("bad", "FAIL"), ("my répo", "FAIL"), ("good", "PASS")] {
        let repo = world.repo(name);
        mark(&repo, &repo.head(), result, 0);
        std::fs::rename(&repo.clone, world.home().join(name)).unwrap();
    }
    write(&world.home().join("bad/sub/file"), "");
    symlink("bad/sub", world.home().join("link")).unwrap();

    assert_rulings(&world, &world.home().join("bad"), include_str!("lines.txt"));
}

#[test]
fn no_part_of_the_line_is_run() {
    let (world, app) = failed();
    let line = "cd $(touch $SIGNALS/ran) `touch $SIGNALS/ran`; git push $(touch $SIGNALS/ran)";
    ask(&world, &app.clone, line).code(2);
    assert!(!world.signal("ran").exists());
}

#[test]
fn a_long_line_within_the_limits_is_read_to_its_end() {
    let (world, app) = failed();
    let script = "echo one\r\n".repeat(500) + "git push\r\n";
    let chain = "cd / | true && ".repeat(1000) + "git push";
    let document = format!("cat <<EOF\n{}EOF\ngit push", "it's a \"line\"\n".repeat(5000));
    let nest = format!("{}git push{}", "echo $(".repeat(60), ")".repeat(60));
    let pipeline = format!("git push; {}", "cat | ".repeat(20_000));
    for line in [script, chain, document, nest, pipeline] {
        ask(&world, &app.clone, &line).code(2);
    }
}

#[test]
fn a_line_past_a_limit_is_allowed_with_a_note() {
    let (world, app) = failed();
    let lines = [
        (format!("git push # {}", "x".repeat(300_000)), "longer than"),
        (format!("git push # {}", "x".repeat(3_000_000)), "longer than"),
        (format!("a=aaaa; {}git push", "a=$a$a; ".repeat(40)), "longer than"),
        (format!("{}git push{}", "echo $(".repeat(5000), ")".repeat(5000)), "nested more"),
        (format!("{}git push", "env ".repeat(100)), "nested more"),
        ("f() { f; }; f; git push".to_owned(), "nested more"),
    ];
    for (line, limit) in lines {
        let note = ask(&world, &app.clone, &line).ok().json();
        assert!(note["systemMessage"].as_str().unwrap().contains(limit), "{note}");
    }
}
