//! A time limit that is running.

use std::time::{Duration, Instant};

use crate::model::Outcome;

#[derive(Debug, Clone, Copy)]
pub struct Deadline {
    pub at: Instant,
    limit: Duration,
}

impl Deadline {
    /// Counted from now. A limit of zero is none.
    pub fn after(limit: Option<Duration>) -> Option<Self> {
        let limit = limit.filter(|limit| !limit.is_zero())?;
        Some(Self { at: Instant::now().checked_add(limit)?, limit })
    }

    pub fn first(all: impl IntoIterator<Item = Option<Self>>) -> Option<Self> {
        all.into_iter().flatten().min_by_key(|deadline| deadline.at)
    }

    /// The outcome of what it limits, once it has passed.
    pub fn overrun(self) -> Option<Outcome> {
        (Instant::now() >= self.at).then_some(Outcome::TimedOut { after: self.limit })
    }
}
