//! Applying the config's `keep`.

use std::time::Duration;

use anyhow::Result;

use super::Engine;
use crate::model::{Event, RunId};
use crate::store::prune::Bulk;

impl Engine<'_> {
    /// Gives what was removed, or in a dry run what would be.
    pub fn prune(&self, dry_run: bool) -> Result<Vec<Bulk>> {
        let bulks = self.store.prunable(&self.config.keep)?;
        if dry_run {
            return Ok(bulks);
        }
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
        Ok(bulks)
    }

    pub(super) fn prune_daily(&self) {
        let stamp = self.store.last_prune();
        let age = stamp.time().and_then(|time| time.elapsed().ok());
        if age.is_none_or(|age| age >= Duration::from_hours(24)) {
            // On a full disk the stamp may fail, and that is when pruning matters most.
            let _ = stamp.touch();
            self.or_warn("could not prune", self.prune(false));
        }
    }
}
