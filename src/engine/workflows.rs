//! `local-ci check --workflows --dry-run`: the jobs of the user's checkout.

use std::path::Path;

use anyhow::Result;

use super::LocalProject;
use crate::config::Config;
use crate::git::Checkout;
use crate::store::Store;
use crate::workflow::{self, FoundJob, PullRequest};

/// As for a pull request from the checkout's branch into origin's default branch. Nothing is run.
pub fn jobs_in(config: &Config, dir: &Path) -> Result<Vec<FoundJob>> {
    let LocalProject { project, checkout, top, .. } =
        LocalProject::find(config, &Store::at(config.state()), dir)?;
    let refs = checkout.as_ref().map(Checkout::last_seen_refs).transpose()?.unwrap_or_default();
    let branch = checkout.and_then(|checkout| checkout.branch);
    let base = refs.default_branch().or(branch.as_deref()).unwrap_or("main").to_owned();
    let repository = project.slug.map(|slug| slug.path()).unwrap_or_default();
    let secrets: Vec<&str> =
        project.repo.iter().flat_map(|it| it.secrets.keys()).map(String::as_str).collect();
    Ok(workflow::find_jobs(&top, &PullRequest { repository, base, branch }, &secrets))
}
