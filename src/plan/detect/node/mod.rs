//! Projects with a `package.json`.

mod manager;
mod package;

use self::manager::Installation;
use self::package::Package;
use super::driver::Driver;
use super::scanned_dir::ScannedDir;
use super::tool;
use crate::error::Problem;
use crate::model::{Command, Kind, Reading};
use crate::plan::builder::Section;

pub const DRIVER: Driver =
    Driver { name: "JS", recognises: |scanned, _| scanned.has(package::FILE), plan };

const ESLINT: &[&str] = &[
    "eslint.config.js",
    "eslint.config.mjs",
    "eslint.config.cjs",
    "eslint.config.ts",
    "eslint.config.mts",
    "eslint.config.cts",
];

fn plan(scanned: &ScannedDir<'_>, section: &mut Section<'_>) -> Result<(), Problem> {
    let package = Package::load(scanned.path)?;
    let installation = Installation::of(scanned, &package)?;
    let [lint, build, test] = ["lint", "build", "test"].map(|name| package.script(name));
    let is_placeholder = test.is_some_and(|test| test.contains("no test specified"));
    let test = test.filter(|_| !is_placeholder);
    let has_eslint = has_eslint_config(scanned, &package);
    let has_checks = has_eslint || lint.or(build).or(test).is_some();

    if has_checks && !installation.is_current(&package) {
        section.install("install", installation.install());
    }
    let report_only = lint.and_then(without_fixing);
    if !scanned.options.no_fix && report_only.is_some() {
        section.run("lint --fix", Kind::Fix, installation.script("lint").read_as(Reading::AnyExit));
    } else if !scanned.options.no_fix && has_eslint {
        let fix = installation.eslint().args(["--fix", "."]);
        section.run("eslint --fix", Kind::Fix, fix.read_as(Reading::AnyExit));
    }
    if let Some(script) = report_only {
        let shell = installation.with_programs(Command::new(["sh", "-c", &script], scanned.path));
        section.run("lint", Kind::Lint, as_script("lint", shell));
    } else if lint.is_some() {
        section.run("lint", Kind::Lint, as_script("lint", installation.script("lint")));
    } else if has_eslint {
        section.run("eslint", Kind::Lint, installation.eslint().args(["."]));
    }
    for (name, kind, script) in [("build", Kind::Build, build), ("test", Kind::Test, test)] {
        if script.is_some() {
            section.run(name, kind, as_script(name, installation.script(name)));
        }
    }
    if is_placeholder {
        section.skip("test", "the script is npm's placeholder");
    } else if !has_checks {
        section.skip("checks", "no lint, build or test script, and no eslint config");
    }
    Ok(())
}

fn has_eslint_config(scanned: &ScannedDir<'_>, package: &Package) -> bool {
    let old = ["", ".js", ".cjs", ".json", ".yaml", ".yml"].map(|end| format!(".eslintrc{end}"));
    package.has_key("eslintConfig")
        || scanned.first_of(ESLINT).is_some()
        || old.iter().any(|name| scanned.has(name))
}

/// The script as one that only reports, if it edits. It would pass code that is at fault as it is.
fn without_fixing(script: &str) -> Option<String> {
    let mut is_prettier = false;
    let reporting = script.split(' ').filter_map(|word| {
        is_prettier = word == "prettier" || (is_prettier && !word.ends_with(['&', ';', '|']));
        match word {
            // With neither flag, prettier prints the files and exits 0.
            "--write" | "-w" if is_prettier => Some("--check"),
            "--fix" | "--write" => None,
            word => Some(word),
        }
    });
    Some(reporting.collect::<Vec<_>>().join(" ")).filter(|reporting| reporting != script)
}

fn as_script(name: &str, command: Command) -> Command {
    let missing = tool::missing(
        &format!("a program that the {name} script runs"),
        "add it to devDependencies; the step's log names it",
    );
    command.read_as(Reading::Special(tool::NOT_FOUND, missing))
}
