//! When each host will take calls again.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::Result;
use fs_err as fs;

use super::Store;
use crate::github::{Rejection, Trouble};
use crate::sys::files;
use crate::text;

const FIRST_WAIT: Duration = Duration::from_mins(1);
/// No limit lasts longer, so a later time comes from a wrong clock.
const LONGEST_WAIT: Duration = Duration::from_hours(1);

/// GitHub counts the two kinds of call apart.
#[derive(Debug, Clone, Copy)]
pub enum Quota {
    /// Statuses, and questions about a repo.
    Rest,
    /// The list of pull requests.
    GraphQl,
}

#[derive(Clone)]
pub struct RateLimit {
    own: PathBuf,
    /// A limit that REST meets may be the secondary one, which covers every call.
    rest: PathBuf,
}

/// A file holds the two numbers.
#[derive(Default)]
struct Hold {
    /// In seconds since 1970.
    until: u64,
    /// How many calls in a row have met the limit.
    times: u64,
}

impl Store {
    pub fn rate_limit(&self, host: &str, quota: Quota) -> RateLimit {
        let file = |ending: &str| self.journal().dir().join(format!("{host}.{ending}"));
        let own = match quota {
            Quota::Rest => "limit",
            Quota::GraphQl => "graphql-limit",
        };
        RateLimit { own: file(own), rest: file("limit") }
    }
}

impl RateLimit {
    /// Makes the call unless the host has told us to wait, and takes note if it does so now.
    pub fn allow<T>(&self, call: impl FnOnce() -> Result<T, Rejection>) -> Result<T, Rejection> {
        let last = Hold::read(&self.own);
        if let Some(rejection) = last.rejection().or_else(|| Hold::read(&self.rest).rejection()) {
            return Err(rejection);
        }
        // If a note is lost, the next call is refused in the same way.
        match call() {
            Err(rejection @ Rejection { trouble: Trouble::RateLimited(told), .. }) => {
                let hold = last.extended(told, now());
                let _ = hold.save(&self.own);
                Err(hold.rejection().unwrap_or(rejection))
            }
            Ok(answer) if last.times > 0 => {
                let _ = fs::remove_file(&self.own);
                Ok(answer)
            }
            answer => answer,
        }
    }
}

impl Hold {
    fn read(file: &Path) -> Self {
        let words = std::fs::read_to_string(file).unwrap_or_default();
        let mut numbers = words.split_whitespace().map(|word| word.parse().unwrap_or(0));
        Self { until: numbers.next().unwrap_or(0), times: numbers.next().unwrap_or(0) }
    }

    fn save(&self, file: &Path) -> Result<()> {
        files::create_parent(file)?;
        Ok(fs::write(file, format!("{} {}\n", self.until, self.times))?)
    }

    /// Where GitHub names no time, each wait is twice the last.
    fn extended(&self, told: Option<Duration>, now: u64) -> Self {
        let doubled = FIRST_WAIT * (1 << self.times.min(16));
        // Both times are rounded down.
        let wait = told.map_or(doubled, |told| told.saturating_add(Duration::from_secs(1)));
        Self { until: now + wait.min(LONGEST_WAIT).as_secs(), times: self.times.saturating_add(1) }
    }

    fn time_left(&self, now: u64) -> Option<Duration> {
        let left = Duration::from_secs(self.until.saturating_sub(now));
        Some(left).filter(|left| !left.is_zero() && *left <= LONGEST_WAIT)
    }

    fn rejection(&self) -> Option<Rejection> {
        let left = self.time_left(now())?;
        let until = text::timestamp(SystemTime::UNIX_EPOCH + Duration::from_secs(self.until));
        let cause = format!("GitHub's rate limit holds until {until}");
        Some(Rejection { trouble: Trouble::RateLimited(Some(left)), cause })
    }
}

fn now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_wait_doubles_up_to_an_hour_unless_github_names_a_shorter_one() {
        let mut hold = Hold::default();
        for minutes in [1, 2, 4, 8, 16, 32].into_iter().chain([60; 80]) {
            hold = hold.extended(None, 1000);
            assert_eq!(hold.time_left(1000), Some(Duration::from_mins(minutes)));
        }
        assert_eq!(hold.extended(Some(Duration::from_secs(9)), 1000).until, 1010);
        assert_eq!(hold.extended(Some(Duration::MAX), 1000).until, 4600);
        assert_eq!(hold.time_left(4600), None);
        assert_eq!(hold.time_left(999), None, "the clock was set back");
    }
}
