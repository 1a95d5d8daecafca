//! shellcheck, where a project has configured it.

use super::driver::Driver;
use super::scanned_dir::{ScannedDir, has_extension};
use super::tool;
use crate::model::Kind;

pub const DRIVER: Driver = Driver {
    name: "shell",
    recognises: |scanned, _| scripts(scanned).next().is_some(),
    plan: |scanned, section| {
        let has_config = |name| scanned.upwards().any(|dir| dir.join(name).is_file());
        if !(scanned.options.with_shellcheck || has_config(".shellcheckrc")) {
            section.skip("shellcheck", "no .shellcheckrc; --with-shellcheck runs it anyway");
            return Ok(());
        }
        // With -x a script's verdict does not depend on which others share its batch.
        let shellcheck = tool::command("shellcheck -x --", scanned.path, INSTALL);
        for batch in shellcheck.over(scripts(scanned)) {
            section.run("shellcheck", Kind::Lint, batch);
        }
        Ok(())
    },
};

const INSTALL: &str = "`apt install shellcheck` or `brew install shellcheck`";

/// A script belongs to the nearest scanned folder.
fn scripts<'s>(scanned: &'s ScannedDir<'_>) -> impl Iterator<Item = &'s str> {
    scanned
        .files(|path| has_extension(path, "sh") && scanned.scanned_on_way_to(path).next().is_none())
}
