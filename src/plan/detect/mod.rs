//! Checks that a project's files imply. A language is one file here and one line in [`DRIVERS`].

mod ddev;
mod go;
mod make;
mod node;
mod php;
mod python;
mod rust;
mod scanned_dir;
mod shell;
mod tool;

use std::collections::HashMap;
use std::path::Path;

use self::scanned_dir::ScannedDir;
use super::Options;
use super::builder::{PlanBuilder, Section};
use super::listing::Listings;
use super::scope::{self, Folder};
use crate::error::{self, Problem};

/// `make` is last because it steps in only where no other has found a check.
const DRIVERS: &[Driver] = &[
    php::DRIVER,
    node::DRIVER,
    python::DRIVER,
    shell::DRIVER,
    rust::DRIVER,
    go::DRIVER,
    make::DRIVER,
];

struct Driver {
    /// What its labels start with.
    name: &'static str,
    recognises: fn(&ScannedDir<'_>, &Section<'_>) -> bool,
    /// Adds a step, or says why there is none. An error is a broken set-up.
    plan: fn(&ScannedDir<'_>, &mut Section<'_>) -> Result<(), Problem>,
}

pub struct Detector<'a> {
    root: &'a Path,
    /// Every scanned folder, and whether detection is on there.
    detects_in: HashMap<&'a Path, bool>,
    options: Options,
    listings: &'a Listings,
}

impl<'a> Detector<'a> {
    pub fn new(
        root: &'a Path,
        scanned: impl Iterator<Item = &'a Folder>,
        options: Options,
        listings: &'a Listings,
    ) -> Self {
        let detects_in = scanned.map(|folder| (&*folder.path, folder.detects)).collect();
        Self { root, detects_in, options, listings }
    }

    pub fn plan(&self, folder: &Folder, builder: &mut PlanBuilder) {
        let scanned = ScannedDir::new(folder, self);
        for driver in DRIVERS {
            let prefix = scope::prefix(driver.name, &folder.path, self.root);
            driver.fill(&scanned, &mut builder.section(prefix, &folder.path));
        }
    }
}

impl Driver {
    fn fill(&self, scanned: &ScannedDir<'_>, section: &mut Section<'_>) {
        if !(self.recognises)(scanned, section) {
            return;
        }
        match (self.plan)(scanned, section) {
            Err(problem) => section.broken("set-up", error::explain(&problem.into())),
            Ok(()) if section.is_empty() => {
                section
                    .note("checks", "config recognised but nothing was recorded for this driver");
            }
            Ok(()) => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Action, Outcome};
    use crate::plan::manifest::Manifest;

    #[test]
    fn a_driver_that_recognises_a_folder_and_adds_nothing_gets_a_note() {
        let silent = Driver { name: "X", recognises: |_, _| true, plan: |_, _| Ok(()) };
        let folder = Folder { path: "/".into(), manifest: Ok(Manifest::default()), detects: true };
        let mut builder = PlanBuilder::default();
        let (options, listings) = (Options::default(), Listings::new(Options::default()));
        let detector = Detector::new(&folder.path, [&folder].into_iter(), options, &listings);

        silent.fill(
            &ScannedDir::new(&folder, &detector),
            &mut builder.section(String::new(), &folder.path),
        );

        let action = builder.finish().remove(0).action;
        assert!(
            matches!(action, Action::Known(Outcome::Note { text }) if text.contains("nothing was recorded"))
        );
    }
}
