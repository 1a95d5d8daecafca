//! The static web report: the user's own copy, and the one published to the config's `site`.
//!
//! A page links only to pages that are there, so any part of the history makes a whole site.

mod artifacts;
mod excerpt;
mod frame;
mod history_page;
mod listing;
mod overview_page;
mod publisher;
mod repo_page;
mod run_page;
mod site;
mod step;
mod step_place;
mod trends;

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use self::site::{Audience, ReportFolder};
use crate::config::Config;
use crate::error::Problem;
use crate::store::{RepoStore, Store};
use crate::sys::paths;

pub use publisher::Publisher;

/// Where the report goes unless the user says otherwise. It is as private as the records.
pub fn own_folder(config: &Config) -> PathBuf {
    config.state().join(".web")
}

/// Brings every page under `root` up to date, and gives the first.
pub fn build(config: &Config, root: &Path) -> Result<PathBuf> {
    Store::create(config.state())?;
    let mut site = ReportFolder::open(config, root, audience_at(config, root)?)?;
    for repo in &site.store.shown_repos(config)? {
        if site.shows(repo) {
            site = build_repo(site, repo)?;
        }
    }
    overview_page::write(&mut site)?;
    Ok(root.join(site::OVERVIEW))
}

fn build_repo<'a>(mut site: ReportFolder<'a>, repo: &RepoStore) -> Result<ReportFolder<'a>> {
    site.claim(repo)?;
    // Oldest first, so that a reused step finds the page of the run that it came from.
    for folder in repo.runs().rev() {
        if run_page::refresh(&site, repo, folder.id)? {
            site = site.give_way()?;
        }
    }
    history_page::write_all(&site, repo)?;

    repo_page::write(&site, repo)?;
    Ok(site)
}

fn audience_at(config: &Config, root: &Path) -> Result<Audience> {
    let Some(site) = &config.site else { return Ok(Audience::Owner) };
    match paths::real(root).strip_prefix(paths::real(&site.dir)) {
        Err(_) => Ok(Audience::Owner),
        Ok(rest) if rest.as_os_str().is_empty() => Ok(Audience::Public),
        Ok(_) => bail!(Problem::refused(
            format!("{} is inside the published site, and this report is private", root.display()),
            "choose a folder outside `site.dir`, or use --publish",
        )),
    }
}
