//! What stands in for the actions that need GitHub's own machines or services.
//!
//! A stand-in never passes for something that it did not do. A step that gives it an input which is
//! not in this table cannot run here.

mod artifacts;
mod cache;
mod checkout;
mod errand;
pub mod hosted;
mod languages;
mod node;
mod python;
mod rust;
mod version_files;

use std::env::consts::ARCH;
use std::path::Path;

use super::advice::Advice;
use super::supplies::Supplies;

pub use errand::{Errand, Inputs, Stop};

pub struct StandIn {
    name: &'static str,
    /// Those that it acts on, or that make no difference here. After `=` come the only values that it takes.
    inputs: &'static str,
    pub work: fn(&mut Errand<'_>) -> Result<(), Stop>,
    wants: Wants,
}

/// The toolchains that a step with these inputs sets up, given the folder with the repo's files.
enum Wants {
    Nothing,
    Versions(fn(&Inputs, &Path) -> Result<Vec<super::toolchains::Wanted>, Stop>),
    Rust,
}

#[rustfmt::skip]
const ALL: [StandIn; 17] = [
    StandIn { name: "actions/checkout", work: checkout::run, wants: Wants::Nothing,
        inputs: "repository ref token path submodules=true|false|recursive lfs clean=true fetch-depth fetch-tags filter persist-credentials set-safe-directory show-progress" },
    StandIn { name: "actions/upload-artifact", work: artifacts::upload, wants: Wants::Nothing,
        inputs: "name path if-no-files-found=warn|error|ignore overwrite include-hidden-files retention-days compression-level archive=true" },
    StandIn { name: "actions/download-artifact", work: artifacts::download, wants: Wants::Nothing,
        inputs: "name path pattern merge-multiple digest-mismatch skip-decompress=false" },
    StandIn { name: "actions/cache", work: cache::restore_and_save, wants: Wants::Nothing,
        inputs: "path key restore-keys fail-on-cache-miss lookup-only enablecrossosarchive upload-chunk-size save-always" },
    StandIn { name: "actions/cache/restore", work: cache::restore, wants: Wants::Nothing,
        inputs: "path key restore-keys fail-on-cache-miss lookup-only enablecrossosarchive" },
    StandIn { name: "actions/cache/save", work: cache::save, wants: Wants::Nothing,
        inputs: "path key enablecrossosarchive upload-chunk-size" },
    StandIn { name: "swatinem/rust-cache", work: rust::cache, wants: Wants::Nothing,
        inputs: "workspaces key shared-key prefix-key save-if lookup-only cache-targets cache-directories cache-on-failure cache-all-crates cache-workspace-crates cache-bin cache-provider env-vars add-job-id-key add-rust-environment-hash-key" },
    StandIn { name: "dtolnay/rust-toolchain", work: rust::set_up, wants: Wants::Rust,
        inputs: "toolchain components targets target" },
    StandIn { name: "actions/setup-python", work: python::set_up, wants: Wants::Versions(python::wanted),
        inputs: "python-version python-version-file freethreaded pip-version pip-install update-environment=true|false architecture=ARCH allow-prereleases check-latest cache cache-dependency-path token" },
    StandIn { name: "astral-sh/setup-uv", work: python::set_up_uv, wants: Wants::Versions(python::wanted_uv),
        inputs: "version version-file python-version activate-environment working-directory resolution-strategy=highest enable-cache cache-dependency-glob cache-suffix cache-python prune-cache restore-cache save-cache ignore-nothing-to-cache ignore-empty-workdir add-problem-matchers checksum github-token" },
    StandIn { name: "actions/setup-node", work: node::set_up, wants: Wants::Versions(node::wanted),
        inputs: "node-version node-version-file registry-url scope always-auth architecture=ARCH check-latest cache cache-dependency-path package-manager-cache token" },
    StandIn { name: "pnpm/action-setup", work: node::set_up_pnpm, wants: Wants::Versions(node::wanted_pnpm),
        inputs: "version package_json_file run_install=true|false|null standalone dest cache cache_dependency_path" },
    StandIn { name: "oven-sh/setup-bun", work: node::set_up_bun, wants: Wants::Versions(node::wanted_bun),
        inputs: "bun-version bun-version-file no-cache token" },
    StandIn { name: "actions/setup-go", work: languages::set_up_go, wants: Wants::Versions(languages::wanted_go),
        inputs: "go-version go-version-file architecture=ARCH stable check-latest cache cache-dependency-path token" },
    StandIn { name: "actions/setup-java", work: languages::set_up_java, wants: Wants::Versions(languages::wanted_java),
        inputs: "java-version java-version-file distribution=temurin|adopt|adopt-hotspot|zulu|corretto|liberica|microsoft|oracle|sapmachine java-package=jdk|jre architecture=ARCH check-latest cache cache-dependency-path token" },
    StandIn { name: "ruby/setup-ruby", work: languages::set_up_ruby, wants: Wants::Versions(languages::wanted_ruby),
        inputs: "ruby-version bundler-cache working-directory cache-version rubygems=default|false bundler=default|gemfile.lock|none self-hosted token" },
    StandIn { name: "shivammathur/setup-php", work: languages::set_up_php, wants: Wants::Versions(languages::wanted_php),
        inputs: "php-version php-version-file extensions coverage=none|xdebug|xdebug3|pcov ini-values tools github-token" },
];

/// `name` is in lower case, with no ref.
pub fn named(name: &str) -> Option<&'static StandIn> {
    ALL.iter().find(|stand_in| stand_in.name == name)
}

impl StandIn {
    /// Each input that it does not understand, in words.
    pub fn lacks(&self, inputs: &Inputs) -> Vec<String> {
        let arch = if ARCH == "aarch64" { "arm64" } else { "x64" };
        let objection = |(input, value): (&str, &str)| {
            let mut known = self.inputs.split(' ').map(|it| it.split_once('=').unwrap_or((it, "")));
            match known.find(|(name, _)| *name == input) {
                None => Some(format!("{} with `{input}`", self.name)),
                Some((_, all))
                    if all.is_empty()
                        || all
                            .replace("ARCH", arch)
                            .split('|')
                            .any(|it| it.eq_ignore_ascii_case(value)) =>
                {
                    None
                }
                Some(_) => Some(format!(
                    "{} with `{input}: {}`",
                    self.name,
                    crate::text::shorten(value, 30)
                )),
            }
        };
        inputs.given().filter_map(objection).collect()
    }

    /// For a forecast: what it would set up that is not on the machine. `top` has the repo's files.
    pub fn advice(&self, inputs: &Inputs, supplies: &Supplies, top: &Path) -> Vec<Advice> {
        let toolchains = &supplies.toolchains;
        match self.wants {
            Wants::Nothing => Vec::new(),
            Wants::Versions(wanted) => wanted(inputs, top)
                .into_iter()
                .flatten()
                .filter_map(|it| toolchains.advice_on(&it))
                .collect(),
            Wants::Rust => rust::wanted(inputs, supplies)
                .into_iter()
                .filter_map(|it| toolchains.advice_on_rust(&it))
                .collect(),
        }
    }
}
