//! The static web report.

use anyhow::{Result, bail};

use crate::config::{Config, Site};
use crate::model::{Run, RunId};

/// Updates the pages of the published site that `run` touches, as it opens and as it is recorded.
pub fn publish(_config: &Config, _site: &Site, _run: &Run) -> Result<()> {
    bail!("the web report is not built yet")
}

/// Takes the logs and artifacts of these runs off the site.
pub fn prune(_config: &Config, _repo: &str, _runs: &[RunId]) -> Result<()> {
    Ok(())
}
