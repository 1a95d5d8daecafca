//! Composer projects, on the host or in their DDEV container.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde_json::{Map, Value};

use super::ddev::{self, Ddev};
use super::driver::Driver;
use super::scanned_dir::{ScannedDir, has_extension, text_of};
use super::tool;
use crate::config::json;
use crate::error::Problem;
use crate::model::{Action, Command, Kind, Outcome, Reading};
use crate::plan::builder::Section;

pub const DRIVER: Driver =
    Driver { name: "PHP", recognises: |scanned, _| scanned.has("composer.json"), plan };

// Each list is in the order in which the tool itself looks.
const PHPUNIT: &[&str] = &["phpunit.xml", "phpunit.dist.xml", "phpunit.xml.dist"];
const PHPCS: &[&str] = &[".phpcs.xml", "phpcs.xml", ".phpcs.xml.dist", "phpcs.xml.dist"];
const PHPSTAN: &[&str] = &[
    ".phpstan.neon",
    "phpstan.neon",
    ".phpstan.neon.dist",
    "phpstan.neon.dist",
    ".phpstan.dist.neon",
    "phpstan.dist.neon",
];
const BEHAT: &[&str] = &["behat.yml", "behat.yml.dist", "behat.dist.yml", "behat.php"];

const CODE_SNIFFER: &str = "squizlabs/php_codesniffer";

/// Silverstripe's tests make a database of their own, which only DDEV's root user may do.
const DATABASE: &[&str] = &["SS_DATABASE_USERNAME=root", "SS_DATABASE_PASSWORD=root"];

struct Php<'a> {
    scanned: &'a ScannedDir<'a>,
    ddev: Option<Ddev<'a>>,
    vendor: PathBuf,
    /// Where the tools are, on the host.
    bin: PathBuf,
}

fn plan(scanned: &ScannedDir<'_>, section: &mut Section<'_>) -> Result<(), Problem> {
    let ddev = Ddev::around(scanned);
    let (vendor, own_bin) = composer_folders(scanned.path)?;
    // A nested checkout's own tools would not reach the enclosing project's database.
    let bin = match ddev.as_ref().filter(|ddev| ddev.is_nested) {
        Some(ddev) => composer_folders(ddev.root)?.1,
        None => own_bin,
    };
    let php = Php { scanned, ddev, vendor, bin };
    php.warn_if_nested(section);
    php.validate(section);
    php.install(section);
    let phpcs = scanned.first_of(PHPCS).map(|config| phpcs_arguments(scanned, config));
    if let Some(arguments) = phpcs.as_ref().filter(|_| !scanned.options.no_fix) {
        php.fix(arguments, section);
    }
    php.build(section);
    if let Some(config) = scanned.first_of(PHPUNIT) {
        let phpunit = php.tool("phpunit", "phpunit/phpunit", DATABASE);
        section.run("phpunit", Kind::Test, phpunit.args(["-c", config]));
    }
    if let Some(arguments) = phpcs {
        section.run("phpcs", Kind::Lint, php.tool("phpcs", CODE_SNIFFER, &[]).args(arguments));
    }
    if scanned.first_of(PHPSTAN).is_some() {
        let phpstan = php.tool("phpstan", "phpstan/phpstan", &[]);
        section.run("phpstan", Kind::Lint, phpstan.args(["analyse", "--no-progress"]));
    }
    match scanned.first_of(BEHAT) {
        Some(_) if scanned.options.with_behat => {
            section.run("behat", Kind::Test, php.tool("behat", "behat/behat", &[]));
        }
        Some(_) => section.skip("behat", "--with-behat runs it"),
        None => {}
    }
    Ok(())
}

impl Php<'_> {
    fn warn_if_nested(&self, section: &mut Section<'_>) {
        if !self.ddev.as_ref().is_some_and(|ddev| ddev.is_nested) {
            return;
        }
        if ddev::is_project(self.scanned.path) {
            let text = "possible PHP-version mismatch: it runs in the enclosing project's \
                        container, not in the one of its own .ddev/config.yaml";
            section.note("ddev", text);
        }
        if !self.vendor.is_dir() {
            let text = "a require-dev package may take this module for a project root, and write \
                        files into it; look at `git status` there";
            section.note("first install", text);
        }
    }

    /// `--strict` gives mere advice the same exit code as a real fault.
    fn validate(&self, section: &mut Section<'_>) {
        let lenient = self.composer("validate --no-check-publish");
        let note = "only `composer validate --strict` objects".to_owned();
        let reading = Reading::SecondOpinion { argv: lenient.argv.clone(), note };
        let strict = lenient.args(["--strict"]).read_as(reading);
        section.add_aside("composer validate", Some(Kind::Lint), Action::Run(strict));
    }

    fn install(&self, section: &mut Section<'_>) {
        if self.vendor.is_dir() && !self.scanned.options.fresh_deps {
            section.run("install --dry-run", Kind::Setup, self.composer("install --dry-run"));
        } else {
            section.install("install", self.composer("install --no-progress"));
        }
    }

    /// phpcbf's exit codes differ from version to version, and 1 can mean "all fixed".
    fn fix(&self, arguments: &[String], section: &mut Section<'_>) {
        let phpcbf = self.tool("phpcbf", CODE_SNIFFER, &[]).args(arguments);
        let missing = tool::missing("phpcbf", &how_to_install(CODE_SNIFFER));
        let phpcbf = phpcbf.read_as(Reading::AnyExit);
        // In a container a missing program is only one more exit code.
        let action = match self.ddev {
            Some(_) => phpcbf.only_with(self.bin.join("phpcbf"), missing),
            None => phpcbf.into(),
        };
        section.run("phpcbf", Kind::Fix, action);
    }

    fn build(&self, section: &mut Section<'_>) {
        let sake = self.bin.join("sake");
        let may_get_sake =
            |name| text_of(&self.scanned.path.join(name)).contains("\"silverstripe/");
        if !(sake.exists() || may_get_sake("composer.json") || may_get_sake("composer.lock")) {
            return;
        }
        if self.scanned.options.no_build {
            return section.skip("dev/build", "--no-build");
        }
        let absent = Outcome::Skipped { reason: "sake is not installed".to_owned() };
        let build = self.tool("sake", "silverstripe/framework", &[]).args(["dev/build", "flush=1"]);
        section.run("dev/build", Kind::Build, build.only_with(sake, absent));
    }

    fn composer(&self, line: &str) -> Command {
        let install = "install Composer from https://getcomposer.org";
        let on_host = || tool::command("composer", self.scanned.path, install);
        let composer = self.ddev.as_ref().map_or_else(on_host, Ddev::composer);
        composer.args(line.split(' ')).args(["--no-interaction"])
    }

    /// `variables` apply only in a container.
    fn tool(&self, name: &str, package: &str, variables: &[&str]) -> Command {
        let install = how_to_install(package);
        match &self.ddev {
            Some(ddev) => (ddev.exec(variables).args([ddev.inside(&self.bin.join(name))]))
                .read_as(Reading::Special(tool::NOT_FOUND, tool::missing(name, &install))),
            None => tool::command(name, self.scanned.path, &install)
                .searching("PATH", std::slice::from_ref(&self.bin)),
        }
    }
}

fn how_to_install(package: &str) -> String {
    format!("`composer require --dev {package}`")
}

/// Where Composer puts the packages of the project in `dir`, and where their programs.
fn composer_folders(dir: &Path) -> Result<(PathBuf, PathBuf), Problem> {
    let composer: Option<Map<String, Value>> =
        json::load(&dir.join("composer.json"), "composer.json")?;
    let setting = |key| composer.as_ref()?.get("config")?.get(key)?.as_str();
    let vendor = dir.join(setting("vendor-dir").unwrap_or("vendor"));
    let bin = setting("bin-dir").map_or_else(|| vendor.join("bin"), |bin| dir.join(bin));
    Ok((vendor, bin))
}

/// A ruleset that names no files needs paths, and `.` would take in `vendor`.
fn phpcs_arguments(scanned: &ScannedDir<'_>, config: &str) -> Vec<String> {
    if text_of(&scanned.path.join(config)).contains("<file") {
        return Vec::new();
    }
    let sources = scanned.files(|path| has_extension(path, "php"));
    let outermost: BTreeSet<&str> = sources.filter_map(|path| path.split('/').next()).collect();
    outermost.into_iter().map(|name| format!("./{name}")).collect()
}
