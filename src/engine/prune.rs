//! Applying the config's `keep`.

use std::time::Duration;

use anyhow::Result;

use super::Engine;
use crate::model::{Event, RunId};
use crate::store::prune::{Bulk, IdleCache};

const DAY: Duration = Duration::from_hours(24);

/// What was removed, or in a dry run what would be.
pub struct Pruned {
    pub runs: Vec<Bulk>,
    pub caches: Vec<IdleCache>,
    /// The idle caches that are within `keep`.
    pub caches_left: Vec<IdleCache>,
}

impl Engine<'_> {
    /// A workspace or cache counts once no run has used it for `idle_for`.
    pub fn prune(&self, idle_for: Duration, dry_run: bool) -> Result<Pruned> {
        let runs = self.store.prunable(&self.config.keep)?;
        let (mut caches, caches_left) = self.store.idle_caches(&self.config.keep, idle_for)?;
        if !dry_run {
            self.prune_runs(&runs)?;
            caches.retain(|cache| {
                let what = format!("could not prune {}", cache.path.display());
                self.or_warn(&what, cache.folder.remove_if_idle()) == Some(true)
            });
        }
        Ok(Pruned { runs, caches, caches_left })
    }

    fn prune_runs(&self, bulks: &[Bulk]) -> Result<()> {
        for repo in self.store.repos()? {
            let own: Vec<&Bulk> = bulks.iter().filter(|bulk| bulk.repo == repo.name).collect();
            if !own.is_empty() {
                // A folder that we may not remove, such as a container's, must not shield the rest.
                for bulk in &own {
                    self.or_warn(
                        &format!("could not prune run {} of {}", bulk.run, repo.name),
                        repo.prune(bulk),
                    );
                }
                repo.forget_pruned()?;
                let runs: Vec<RunId> = own.iter().map(|bulk| bulk.run).collect();
                self.listener.hear(Event::Pruned(&repo.name, &runs));
            }
        }
        Ok(())
    }

    pub(super) fn prune_daily(&self) {
        let stamp = self.store.last_prune();
        let age = stamp.time().and_then(|time| time.elapsed().ok());
        if age.is_none_or(|age| age >= DAY) {
            // On a full disk the stamp may fail, and that is when pruning matters most.
            let _ = stamp.touch();
            self.or_warn("could not prune", self.prune(DAY, false));
        }
    }
}
