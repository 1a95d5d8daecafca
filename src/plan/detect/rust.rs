//! Cargo packages and workspaces.

use std::path::Path;

use super::driver::Driver;
use super::scanned_dir::{ScannedDir, toml_at, toml_in, toml_strings};
use super::tool;
use crate::error::Problem;
use crate::model::Kind;
use crate::plan::builder::Section;

pub const DRIVER: Driver =
    Driver { name: "Rust", recognises: |scanned, _| scanned.has("Cargo.toml"), plan };

fn plan(scanned: &ScannedDir<'_>, section: &mut Section<'_>) -> Result<(), Problem> {
    toml_in(scanned.path, "Cargo.toml")?;
    let root = workspace_root(scanned).unwrap_or(scanned.path);
    if root != scanned.path && scanned.is_detected(root) {
        section.skip("checks", "its workspace's steps cover it");
        return Ok(());
    }
    let locked = scanned.is_listed(root, "Cargo.lock").then_some("--locked");
    let cargo = |line, install| tool::command(line, scanned.path, install);
    // cargo exits 101 for a missing subcommand and for findings alike, so these two start directly.
    let fmt = cargo("cargo-fmt --all --check", "`rustup component add rustfmt`");
    let clippy =
        cargo("cargo-clippy clippy --workspace --all-targets", "`rustup component add clippy`");
    let test = cargo("cargo test --workspace", "install Rust from https://rustup.rs");
    section.run("fmt", Kind::Lint, fmt);
    section.run("clippy", Kind::Lint, clippy.args(locked).args(["--", "-D", "warnings"]));
    section.run("test", Kind::Test, test.args(locked));
    Ok(())
}

/// The nearest workspace, if it lists this folder as a member.
fn workspace_root<'a>(scanned: &ScannedDir<'a>) -> Option<&'a Path> {
    let manifests =
        scanned.upwards().filter_map(|dir| Some((dir, toml_in(dir, "Cargo.toml").ok()?)));
    let (root, cargo) = { manifests }.find(|(_, cargo)| cargo.contains_key("workspace"))?;
    let is_in = |key| scanned.is_member(root, toml_strings(toml_at(&cargo, key)));
    (is_in("workspace.members") && !is_in("workspace.exclude")).then_some(root)
}
