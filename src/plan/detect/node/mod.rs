//! Projects with a `package.json`.

mod manager;
mod package;

use self::manager::Installation;
use self::package::Package;
use super::site::Site;
use super::{Driver, tool};
use crate::error::Problem;
use crate::model::{Command, Kind, Reading};
use crate::plan::draft::Row;

pub const DRIVER: Driver =
    Driver { name: "JS", recognises: |site, _| site.has(package::FILE), plan };

fn plan(site: &Site<'_>, row: &mut Row<'_>) -> Result<(), Problem> {
    let package = Package::load(site.path)?;
    let installation = Installation::of(site, &package)?;
    let [lint, build, test] = ["lint", "build", "test"].map(|name| package.script(name));
    let is_placeholder = test.is_some_and(|test| test.contains("no test specified"));
    let test = test.filter(|_| !is_placeholder);
    let has_eslint = has_eslint_config(site, &package);
    if !has_eslint && lint.or(build).or(test).is_none() && !is_placeholder {
        row.skip("checks", "no lint, build or test script, and no eslint config");
        return Ok(());
    }

    if (has_eslint || lint.or(build).or(test).is_some()) && !installation.is_current(&package) {
        row.install("install", installation.install());
    }
    if has_eslint && site.options.may_fix() {
        let fix = installation.eslint().args(["--fix", "."]);
        row.run("eslint --fix", Kind::Fix, fix.read_as(Reading::AnyExit));
    }
    if let Some(script) = lint {
        let command = match without_fixing(script) {
            Some(script) => {
                installation.with_programs(Command::new(["sh", "-c", &script], site.path))
            }
            None => installation.script("lint"),
        };
        row.run("lint", Kind::Lint, as_script("lint", command));
    } else if has_eslint {
        row.run("eslint", Kind::Lint, installation.eslint().args(["."]));
    }
    for (name, kind, script) in [("build", Kind::Build, build), ("test", Kind::Test, test)] {
        if script.is_some() {
            row.run(name, kind, as_script(name, installation.script(name)));
        }
    }
    if is_placeholder {
        row.skip("test", "the script is npm's placeholder");
    }
    Ok(())
}

fn has_eslint_config(site: &Site<'_>, package: &Package) -> bool {
    let flat = ["js", "mjs", "cjs", "ts", "mts", "cts"].map(|end| format!("eslint.config.{end}"));
    let old = ["", ".js", ".cjs", ".json", ".yaml", ".yml"].map(|end| format!(".eslintrc{end}"));
    package.has_key("eslintConfig") || flat.iter().chain(&old).any(|name| site.has(name))
}

/// A lint that mends what it finds would pass code that is at fault as it stands.
fn without_fixing(script: &str) -> Option<String> {
    let words = || script.split(' ');
    let is_fix = |word: &&str| *word == "--fix";
    words()
        .any(|word| is_fix(&word))
        .then(|| words().filter(|word| !is_fix(word)).collect::<Vec<_>>().join(" "))
}

fn as_script(name: &str, command: Command) -> Command {
    let missing = tool::missing(
        &format!("a program that the {name} script runs"),
        "add it to devDependencies; the step's log names it",
    );
    command.read_as(Reading::Special(tool::NOT_FOUND, missing))
}
