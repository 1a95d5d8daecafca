//! Help, completions, man pages, schemas and the command reference.

use crate::support::{Ran, World, project_file, read};

#[test]
fn the_generated_pages_are_current() {
    let world = World::new();
    for (what, file) in [
        ("reference", "docs/commands.md"),
        ("config-schema", "docs/schemas/config.schema.json"),
        ("checks-schema", "docs/schemas/local-ci.schema.json"),
    ] {
        assert!(
            world.run(&["generate", what]).ok().stdout == read(&project_file(file)),
            "{file} is stale: run `make docs`"
        );
    }
}

#[test]
fn every_command_has_an_example_in_its_help_and_a_man_page() {
    let world = World::new();
    world.run(&["generate", "man", "signals"]).ok();
    let reference = read(&project_file("docs/commands.md"));
    let commands: Vec<&str> =
        reference.lines().filter_map(|line| line.strip_prefix("## local-ci ")).collect();
    assert!(commands.len() > 20);
    for command in commands {
        let words: Vec<&str> = command.split(' ').chain(["--help"]).collect();
        world.run(&words).ok().stdout("Example").stdout(&format!("local-ci {command}"));
        assert!(
            read(&world.signal(&format!("local-ci-{}.1", command.replace(' ', "-"))))
                .contains(".SH NAME")
        );
    }
}

#[test]
fn bash_completes_a_flag() {
    let world = World::new();
    let script = world.run(&["completions", "bash"]).ok().stdout;
    crate::support::write(&world.signal("completions"), &script);
    let complete = r#". "$SIGNALS/completions"; COMP_WORDS=(local-ci poll --li) COMP_CWORD=2
        $(complete -p local-ci | sed 's/.*-F \([^ ]*\).*/\1/') local-ci --li poll; echo "${COMPREPLY[@]}""#;
    Ran::of(world.program("bash").args(["-c", complete])).ok().stdout("--limit");
    world.run(&["completions", "zsh"]).ok().stdout("#compdef local-ci");
}
