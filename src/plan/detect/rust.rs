//! Cargo packages and workspaces.

use std::path::Path;

use super::site::{Site, toml_at, toml_strings};
use super::{Driver, tool};
use crate::error::Problem;
use crate::model::Kind;
use crate::plan::draft::Row;

pub const DRIVER: Driver =
    Driver { name: "Rust", recognises: |site, _| site.has("Cargo.toml"), plan };

fn plan(site: &Site<'_>, row: &mut Row<'_>) -> Result<(), Problem> {
    site.toml_in(site.path, "Cargo.toml")?;
    let root = workspace_root(site).unwrap_or(site.path);
    if root != site.path && site.is_detected(root) {
        row.skip("checks", "its workspace's steps cover it");
        return Ok(());
    }
    let locked = site.is_listed(root, "Cargo.lock").then_some("--locked");
    let cargo = |line, install| tool::command(line, site.path, install);
    // cargo exits 101 for a missing subcommand and for findings alike, so these two start directly.
    let fmt = cargo("cargo-fmt --all --check", "`rustup component add rustfmt`");
    let clippy =
        cargo("cargo-clippy clippy --workspace --all-targets", "`rustup component add clippy`");
    let test = cargo("cargo test --workspace", "install Rust from https://rustup.rs");
    row.run("fmt", Kind::Lint, fmt);
    row.run("clippy", Kind::Lint, clippy.args(locked).args(["--", "-D", "warnings"]));
    row.run("test", Kind::Test, test.args(locked));
    Ok(())
}

/// The nearest workspace, if it lists this folder as a member.
fn workspace_root<'a>(site: &Site<'a>) -> Option<&'a Path> {
    let manifests =
        site.upwards().filter_map(|dir| Some((dir, site.toml_in(dir, "Cargo.toml").ok()?)));
    let (root, cargo) = { manifests }.find(|(_, cargo)| cargo.contains_key("workspace"))?;
    let is_in = |key| site.is_member(root, toml_strings(toml_at(&cargo, key)));
    (is_in("workspace.members") && !is_in("workspace.exclude")).then_some(root)
}
