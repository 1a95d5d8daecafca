//! Go modules.

use super::driver::Driver;
use super::scanned_dir::has_extension;
use super::tool;
use crate::model::{Kind, Reading};

pub const DRIVER: Driver = Driver {
    name: "Go",
    recognises: |scanned, _| scanned.has("go.mod"),
    plan: |scanned, section| {
        let go = |line| tool::command(line, scanned.path, "install Go from https://go.dev/dl");
        // Given a folder, gofmt would walk vendor and testdata too.
        let batches = go("gofmt -l --").read_as(Reading::Silence).over(scanned.files(is_source));
        if batches.is_empty() {
            section.skip("checks", "no Go files");
            return Ok(());
        }
        for batch in batches {
            section.run("gofmt", Kind::Lint, batch);
        }
        section.run("vet", Kind::Lint, go("go vet ./..."));
        // Go's cache of results does not see what a test's child processes read.
        let uncached = scanned.options.fresh_deps.then_some("-count=1");
        section.run("test", Kind::Test, go("go test").args(uncached).args(["./..."]));
        Ok(())
    },
};

/// The go tool's own rule for which files belong to packages.
fn is_source(path: &str) -> bool {
    has_extension(path, "go")
        && !path.split('/').any(|part| part == "testdata" || part.starts_with(['.', '_']))
}
