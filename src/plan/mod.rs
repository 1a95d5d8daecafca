//! From a project's files to the steps that check it.

mod builder;
mod custom;
mod detect;
mod listing;
pub mod manifest;
mod mise;
mod request;
mod scope;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::Result;

use self::builder::PlanBuilder;
use self::listing::Listings;
use crate::model::{Command, Label, Plan, Step};

pub use request::{Launch, Options, Request};

/// The plan for a config's `check`.
pub fn of_config(key: &str, script: &str, root: &Path) -> Plan {
    let command = Command::new(["sh", "-c", script], root);
    Plan::of_one_job(vec![Step::new(Label::bare(key), None, root.to_owned(), command.into())])
}

/// The project's own steps, in the order to run them.
///
/// Labels are unique, also when case is ignored, and each step's `needs` name earlier steps. A
/// fault of the project's is a step with a known outcome; an error is a fault of the machine's.
pub fn discover(request: &Request<'_>) -> Result<Plan> {
    let root = [request.root.to_owned()];
    let starts = if request.dirs.is_empty() { &root } else { request.dirs };
    let mut seen = HashSet::new();
    let listings = Listings::default();
    let folders_from = |start: &PathBuf| scope::scan(start, request.dirs.is_empty(), &mut seen);
    let scans: Vec<_> = starts.iter().map(folders_from).collect();

    let mut builder = PlanBuilder::default();
    let scan = detect::Scan::new(request, scans.iter().flatten(), &listings);
    let mut tasks = mise::Tasks::new(request);
    for folders in &scans {
        // A folder's tasks take the place of detection there and in the folders below it.
        let mut replaced = Vec::new();
        for folder in folders {
            if tasks.plan(&folder.path, &mut builder)? {
                replaced.push(&folder.path);
            }
            if folder.detects && !replaced.iter().any(|above| folder.path.starts_with(above)) {
                detect::plan(&scan, folder, &mut builder);
            }
        }
    }
    // These come last, since they may rely on what any folder's install leaves.
    for folder in scans.iter().flatten() {
        let mut section =
            builder.section(Some(scope::group("custom", &folder.path, request.root)), &folder.path);
        match &folder.manifest {
            Ok(manifest) => custom::plan(manifest, &folder.path, request.options, &mut section),
            Err(cause) => section.broken(manifest::FILE, cause),
        }
    }
    Ok(builder.finish())
}
