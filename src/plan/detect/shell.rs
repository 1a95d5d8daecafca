//! shellcheck, where a project has adopted it.

use super::site::{Site, has_extension};
use super::{Driver, tool};
use crate::model::Kind;

pub const DRIVER: Driver = Driver {
    name: "shell",
    recognises: |site, _| scripts(site).next().is_some(),
    plan: |site, row| {
        let has_config = |name| site.upwards().any(|dir| site.has_in(dir, name));
        if !(site.options.with_shellcheck || has_config(".shellcheckrc")) {
            row.skip("shellcheck", "no .shellcheckrc; --with-shellcheck runs it anyway");
            return Ok(());
        }
        // With -x a script's verdict does not depend on which others share its batch.
        let shellcheck = tool::command("shellcheck -x --", site.path, INSTALL);
        for batch in shellcheck.over(scripts(site)) {
            row.run("shellcheck", Kind::Lint, batch);
        }
        Ok(())
    },
};

const INSTALL: &str = "`apt install shellcheck` or `brew install shellcheck`";

/// A script belongs to the nearest scanned folder.
fn scripts<'s>(site: &'s Site<'_>) -> impl Iterator<Item = &'s str> {
    site.files(|path| has_extension(path, "sh") && site.scanned_on_way_to(path).next().is_none())
}
