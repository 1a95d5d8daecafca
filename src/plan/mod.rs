//! From a project's files to the steps that check it.

mod builder;
mod custom;
mod detect;
mod listing;
pub mod manifest;
mod mise;
mod scope;
mod venv;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::Result;

use self::builder::PlanBuilder;
use self::detect::Detector;
use self::listing::Listings;
use crate::model::{Action, Command, Step};
use crate::sys::Cmd;

pub use venv::shut_out_foreign;

/// Which of a project's possible steps are wanted.
#[derive(Debug, Clone, Copy, Default)]
pub struct Options {
    /// The plan is for a verdict: nothing may fix, and nothing installed earlier may be trusted.
    pub for_verdict: bool,
    pub no_fix: bool,
    pub no_build: bool,
    pub fresh_deps: bool,
    pub with_behat: bool,
    pub with_shellcheck: bool,
}

impl Options {
    fn may_fix(self) -> bool {
        !self.for_verdict && !self.no_fix
    }
}

/// Prepares a command that runs the project's own code, as a step would be run.
pub type Launch<'a> = &'a dyn Fn(&Command) -> Cmd;

pub struct Request<'a> {
    /// The folder that labels count from: absolute, with no links in it.
    pub root: &'a Path,
    /// The folders to scan, in the same form. With none, the root and its usual sub-packages.
    pub dirs: &'a [PathBuf],
    pub options: Options,
    /// `None` for a dry run, which must execute nothing of the project's.
    pub launch: Option<Launch<'a>>,
}

/// The plan for a config's `check`.
pub fn single_command(check: &str, root: &Path) -> Vec<Step> {
    let command = Command::new(["sh", "-c", check], root);
    vec![Step::new("check".to_owned(), None, root.to_owned(), Action::Run(command))]
}

/// The project's own steps, in the order to run them.
///
/// Labels are unique, also when case is ignored, and each step's `needs` name earlier steps. A
/// fault of the project's is a step with a known outcome; an error is a fault of the machine's.
pub fn discover(request: &Request<'_>) -> Result<Vec<Step>> {
    let root = [request.root.to_owned()];
    let starts = if request.dirs.is_empty() { &root } else { request.dirs };
    let mut seen = HashSet::new();
    let listings = Listings::new(request.options);
    let scan = |start: &PathBuf| scope::scan(start, request.dirs.is_empty(), &listings, &mut seen);
    let scans: Vec<_> = starts.iter().map(scan).collect();

    let mut builder = PlanBuilder::default();
    let detector = Detector::new(request.root, scans.iter().flatten(), request.options, &listings);
    let mut tasks = mise::Tasks::new(request, &listings);
    for folders in &scans {
        // A folder's tasks take the place of detection there and in the folders below it.
        let mut replaced = Vec::new();
        for folder in folders {
            if tasks.plan(&folder.path, &mut builder)? {
                replaced.push(&folder.path);
            }
            if folder.detects && !replaced.iter().any(|above| folder.path.starts_with(above)) {
                detector.plan(folder, &mut builder);
            }
        }
    }
    // These come last, since they may rely on what any folder's install leaves.
    for folder in scans.iter().flatten() {
        let mut section =
            builder.section(scope::prefix("custom", &folder.path, request.root), &folder.path);
        match &folder.manifest {
            Ok(manifest) => custom::plan(manifest, &folder.path, request.options, &mut section),
            Err(cause) => section.broken(manifest::FILE, cause),
        }
    }
    let mut steps = builder.finish();
    if request.options.for_verdict {
        shut_out_foreign(&mut steps, request.root);
    }
    Ok(steps)
}
