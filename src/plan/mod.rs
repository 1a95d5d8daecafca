//! From a project's files to the steps that check it.

mod builder;
mod custom;
mod detect;
mod listing;
pub mod manifest;
mod mise;
pub mod order;
mod request;
mod scope;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::Result;

use self::builder::PlanBuilder;
use self::listing::Listings;
use crate::model::{Command, Label, Plan, PlanSource, Step};

pub use request::{Launch, Options, Request};

/// The plan for a config's `check`.
pub fn of_config(key: &str, script: &str, root: &Path) -> Plan {
    let command = Command::new(["sh", "-c", script], root);
    Plan::new(vec![Step::new(Label::bare(key), None, root.to_owned(), command.into())])
        .made_by(PlanSource::Config)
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
    let (mut tasks, mut detected) = (mise::Tasks::new(request), Vec::new());
    let mut has_tasks = false;
    for folders in &scans {
        // A folder's tasks take the place of detection there and in the folders below it.
        let mut replaced = Vec::new();
        for folder in folders {
            if tasks.plan(&folder.path, &mut builder)? {
                replaced.push(&folder.path);
            }
            if folder.detects && !replaced.iter().any(|above| folder.path.starts_with(above)) {
                detected.push(folder);
            }
        }
        has_tasks |= !replaced.is_empty();
    }
    let source = match (has_tasks, request.options.has_workflows, &detected[..]) {
        (true, ..) => PlanSource::Mise,
        (_, true, _) => PlanSource::Workflows,
        (.., []) => PlanSource::Checks,
        _ => PlanSource::Detection,
    };
    if source != PlanSource::Workflows {
        let scan = detect::Scan::new(request, scans.iter().flatten(), &listings);
        for folder in detected {
            detect::plan(&scan, folder, &mut builder);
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
    Ok(builder.finish().made_by(source))
}
