//! Keeps the published site in step with what the engine does.

use std::path::Path;

use anyhow::Result;

use super::site::{Audience, ReportFolder};
use super::{history_page, overview_page, own_folder, repo_page, run_page};
use crate::config::{self, Config};
use crate::error;
use crate::model::{Event, Listener, Run, RunId};

/// Passes every event on to `next`, which also hears of what could not be published.
pub struct Publisher<'a> {
    pub config: &'a Config,
    pub next: &'a dyn Listener,
}

impl Listener for Publisher<'_> {
    fn hear(&self, event: Event<'_>) {
        self.next.hear(event);
        let (what, result) = match event {
            Event::Opened(run) | Event::Recorded(run) if run.subject.commit().is_some() => {
                let Some(site) = self.config.site_of(&run.repo) else { return };
                ("publish", publish(self.config, site, run))
            }
            Event::Pruned(repo, runs) => ("prune", prune(self.config, repo, runs)),
            _ => return,
        };
        if let Err(error) = result {
            let warning = format!("could not {what} the site: {}", error::explain(&error));
            self.next.hear(Event::Warning(&warning));
        }
    }
}

/// Updates the pages of the published site that `run` touches, as it opens and as it is recorded.
fn publish(config: &Config, published: &config::Site, run: &Run) -> Result<()> {
    let mut site = ReportFolder::open(config, &published.dir, Audience::Public)?;
    let repo = site.store.repo(&run.repo);
    site.claim(&repo)?;
    let written = run_page::write(&site, &repo, run);
    // The status of a rerun that was cut short links to the verdict that still stands.
    if !run.running
        && run.was_cut_short()
        && let Some(sha) = run.subject.commit()
        && let Some(row) = repo.results().latest_of(sha)?
        && let Some(id) = row.run
    {
        run_page::refresh(&site, &repo, id)?;
    }
    history_page::write_for(&site, &repo, run.id)?;
    repo_page::write(&site, &repo)?;
    overview_page::write(&mut site)?;
    written
}

/// Takes the logs and artifacts of these runs off the published site and the user's own report.
fn prune(config: &Config, repo: &str, runs: &[RunId]) -> Result<()> {
    let prune_at = |root: &Path, audience| -> Result<()> {
        let is_shown =
            |&&id: &&RunId| ReportFolder::is_at(root) && root.join(Run::page(repo, id)).exists();
        runs.iter().filter(is_shown).try_for_each(|&id| {
            let mut site = ReportFolder::open(config, root, audience)?;
            let repo = site.store.repo(repo);
            site.claim(&repo)?;
            run_page::refresh(&site, &repo, id).map(drop)
        })
    };
    let own = prune_at(&own_folder(config), Audience::Owner);
    config.site.iter().try_for_each(|site| prune_at(&site.dir, Audience::Public)).and(own)
}
