//! Statuses that GitHub has yet to accept, and when to try them again.

use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::Status;
use super::time::utc;

const FIRST_BACK_OFF: Duration = Duration::from_mins(5);
const LONGEST_BACK_OFF: Duration = Duration::from_hours(6);
const GIVE_UP_AFTER: Duration = Duration::from_hours(7 * 24);

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct UnsentStatuses {
    pub statuses: Vec<Status>,
    /// Why the last try failed.
    pub cause: String,
    /// GitHub did not have the commit, so the time to try again is when origin does.
    pub awaits_push: bool,
    refusals: Option<Refusals>,
}

/// A run of 4xx answers.
#[derive(Debug, Clone, Serialize, Deserialize)]
struct Refusals {
    count: u32,
    #[serde(with = "utc")]
    first: SystemTime,
    #[serde(with = "utc")]
    last: SystemTime,
}

impl UnsentStatuses {
    pub fn new(statuses: Vec<Status>) -> Self {
        Self::because("posting was switched off", statuses)
    }

    pub fn because(cause: &str, statuses: Vec<Status>) -> Self {
        Self { statuses, cause: cause.to_owned(), awaits_push: false, refusals: None }
    }

    /// GitHub has refused the first status. It goes last, so that it cannot hold up the others.
    pub fn note_refusal(&mut self, now: SystemTime) {
        let refusals = self.refusals.get_or_insert(Refusals { count: 0, first: now, last: now });
        (refusals.count, refusals.last) = (refusals.count + 1, now);
        self.statuses.rotate_left(1);
    }

    /// A refusal that says nothing of the status, which is worth sending however long that lasts.
    pub fn note_sign_out(&mut self, now: SystemTime) {
        let count = self.refusals.as_ref().map_or(0, |refusals| refusals.count);
        self.refusals = Some(Refusals { count: count + 1, first: now, last: now });
    }

    pub fn is_due(&self, now: SystemTime) -> bool {
        self.refusals.as_ref().is_none_or(|refusals| {
            let doublings = 2_u32.saturating_pow(refusals.count.saturating_sub(1));
            let back_off = FIRST_BACK_OFF.saturating_mul(doublings).min(LONGEST_BACK_OFF);
            // A clock that has been set back makes it due, too.
            !now.duration_since(refusals.last).is_ok_and(|waited| waited < back_off)
        })
    }

    pub fn is_hopeless(&self) -> bool {
        self.refusals.as_ref().is_some_and(|refusals| {
            refusals.last.duration_since(refusals.first).is_ok_and(|span| span >= GIVE_UP_AFTER)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn unsent() -> UnsentStatuses {
        let status = |context: &str| Status {
            context: context.to_owned(),
            state: None,
            description: String::new(),
            target_url: None,
        };
        UnsentStatuses::new(vec![status("a"), status("b")])
    }

    fn minute(number: u64) -> SystemTime {
        SystemTime::UNIX_EPOCH + Duration::from_mins(number)
    }

    #[test]
    fn the_wait_doubles_from_five_minutes_to_six_hours() {
        let mut unsent = unsent();
        assert!(unsent.is_due(minute(0)));
        for wait in [5, 10, 20, 40, 80, 160, 320].into_iter().chain([360; 40]) {
            unsent.note_refusal(minute(1000));
            assert!(!unsent.is_due(minute(999 + wait)) && unsent.is_due(minute(1000 + wait)));
        }
        assert!(unsent.is_due(minute(999)), "the clock was set back");
    }

    #[test]
    fn a_refused_status_goes_last_and_is_given_up_after_seven_days_of_refusals() {
        let mut unsent = unsent();
        unsent.note_refusal(minute(0));
        assert_eq!(unsent.statuses[0].context, "b");
        unsent.note_refusal(minute(7 * 24 * 60 - 1));
        assert!(!unsent.is_hopeless());
        unsent.note_refusal(minute(7 * 24 * 60));
        assert!(unsent.is_hopeless());
    }
}
