//! Ignored files that an earlier commit left have no say in a verdict.

use super::{calls, lend, project, record_calls_of};
use crate::support::write;

/// What a commit run of `own` starts, less Composer, with `leftovers` lying beside it.
fn calls_beside(own: &[(&str, &str)], leftovers: &[(&str, &str)]) -> Vec<String> {
    let ignored: Vec<&str> = leftovers.iter().map(|(name, _)| *name).collect();
    let (world, app) = project(&[own, &[(".gitignore", &ignored.join("\n"))]].concat());
    let workdir = lend(&world, &app);
    for (name, content) in leftovers {
        write(&workdir.join(name), content);
    }
    world.tool("composer", "");
    record_calls_of(&world, &["phpunit", "phpcs", "phpstan", "make", "mise", "ruff", "pytest"]);

    world.run(&["run", "app"]).ok();

    let mut calls = calls(&world);
    calls.sort();
    calls
}

#[test]
fn they_neither_add_steps_nor_take_any_away() {
    let leftovers = [
        (".local-ci.json", r#"{"detect": false, "checks": [{"run": "true"}]}"#),
        ("mise.local.toml", "tasks.'localci:test' = 'true'"),
        ("mise-tasks/localci/test", ""),
        ("package.json", r#"{"scripts": {"test": "true"}}"#),
        ("app/ruff.toml", ""),
        ("app/a.sh", ""),
        ("GNUmakefile", "check:"),
    ];
    assert_eq!(calls_beside(&[("Makefile", "test:")], &leftovers), ["make --file=Makefile test"]);
}

#[test]
fn each_tool_is_held_to_the_commits_own_config() {
    let own = [
        ("composer.json", "{}"),
        ("phpunit.xml.dist", ""),
        ("phpcs.xml.dist", "<file"),
        ("phpstan.neon.dist", ""),
        ("pyproject.toml", "[tool.ruff]\n[tool.pytest]"),
    ];
    let leftovers = ["phpunit.xml", "phpcs.xml", "phpstan.neon", "ruff.toml", "pytest.ini"];
    assert_eq!(
        calls_beside(&own, &leftovers.map(|name| (name, ""))),
        [
            "phpcs --standard=phpcs.xml.dist",
            "phpstan analyse --no-progress --configuration=phpstan.neon.dist",
            "phpunit -c phpunit.xml.dist",
            "pytest -c pyproject.toml --rootdir=. -q",
            "ruff check --no-fix --no-fix-only --config=pyproject.toml .",
        ]
    );
}
