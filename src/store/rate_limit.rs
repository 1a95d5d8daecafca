//! When each host has told us that it will take calls again.

use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use anyhow::Result;
use fs_err as fs;

use super::Store;
use crate::github::{Rejection, Trouble};
use crate::sys::files;

pub struct RateLimit(PathBuf);

impl Store {
    pub fn rate_limit(&self, host: &str) -> RateLimit {
        RateLimit(self.journal().dir().join(format!("{host}.limit")))
    }
}

impl RateLimit {
    /// Makes the call unless the host has told us to wait, and takes note if it does so now.
    pub fn allow<T>(&self, call: impl FnOnce() -> Result<T, Rejection>) -> Result<T, Rejection> {
        if let Some(until) = self.holds_until() {
            return Err(Rejection::rate_limited(until));
        }
        call().inspect_err(|rejection| {
            if let Trouble::RateLimited { until } = rejection.trouble {
                // If this is lost, the next call is refused in the same way.
                let _ = self.note(until);
            }
        })
    }

    fn holds_until(&self) -> Option<SystemTime> {
        let epoch = std::fs::read_to_string(&self.0).ok()?.trim().parse().ok()?;
        let until = SystemTime::UNIX_EPOCH.checked_add(Duration::from_secs(epoch))?;
        (until > SystemTime::now()).then_some(until)
    }

    fn note(&self, until: SystemTime) -> Result<()> {
        let epoch = until.duration_since(SystemTime::UNIX_EPOCH)?.as_secs() + 1;
        files::create_parent(&self.0)?;
        Ok(fs::write(&self.0, format!("{epoch}\n"))?)
    }
}
