//! What each language provides.

use super::scanned_dir::ScannedDir;
use crate::error::{self, Problem};
use crate::plan::builder::Section;

pub struct Driver {
    /// What its labels start with.
    pub name: &'static str,
    pub recognises: fn(&ScannedDir<'_>, &Section<'_>) -> bool,
    /// Adds a step, or says why there is none. An error is a broken set-up.
    pub plan: fn(&ScannedDir<'_>, &mut Section<'_>) -> Result<(), Problem>,
}

impl Driver {
    pub fn fill(&self, scanned: &ScannedDir<'_>, section: &mut Section<'_>) {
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
    use crate::plan::builder::PlanBuilder;
    use crate::plan::detect::Scan;
    use crate::plan::listing::Listings;
    use crate::plan::manifest::Manifest;
    use crate::plan::scope::Folder;
    use crate::plan::{Options, Request};

    #[test]
    fn a_driver_that_recognises_a_folder_and_adds_nothing_gets_a_note() {
        let silent = Driver { name: "X", recognises: |_, _| true, plan: |_, _| Ok(()) };
        let folder = Folder { path: "/".into(), manifest: Ok(Manifest::default()), detects: true };
        let (environment, options) = (&crate::sys::Environment::default(), Options::default());
        let request = Request { root: &folder.path, dirs: &[], options, environment, launch: None };
        let (mut builder, listings) = (PlanBuilder::default(), Listings::default());
        let scan = Scan::new(&request, [&folder].into_iter(), &listings);

        silent.fill(&ScannedDir::new(&folder, &scan), &mut builder.section(None, &folder.path));

        let plan = builder.finish();
        assert!(
            matches!(&plan.steps()[0].action, Action::Known(Outcome::Note { text }) if text.contains("nothing was recorded"))
        );
    }
}
