//! Which head is checked next.

use std::collections::HashMap;

use super::listing::{Head, Tier};

/// Who has had a turn in this poll.
#[derive(Default)]
pub struct Turns {
    of_ref: HashMap<(usize, String), usize>,
    /// When each repo last had one in each tier, counted in turns from 1.
    latest: HashMap<(Tier, usize), usize>,
    count: usize,
}

impl Turns {
    pub fn note(&mut self, head: &Head) {
        self.count += 1;
        *self.of_ref.entry((head.repo, head.subject.reference.clone())).or_default() += 1;
        self.latest.insert((head.tier, head.repo), self.count);
    }

    /// Tier by tier, and in each one head of every repo in turn. A repo's own heads keep their order,
    /// except that a ref that has had its turn goes last, so that a busy one starves no other.
    pub fn in_order(&self, mut heads: Vec<Head>) -> Vec<Head> {
        heads.sort_by_cached_key(|head| {
            self.of_ref.get(&(head.repo, head.subject.reference.clone()))
        });
        let mut rounds: HashMap<(Tier, usize), usize> = HashMap::new();
        let mut place = |head: &Head| {
            let line = (head.tier, head.repo);
            let round = rounds.entry(line).and_modify(|round| *round += 1).or_default();
            (head.tier, *round, self.latest.get(&line), head.repo)
        };
        let mut placed: Vec<_> = heads.into_iter().map(|head| (place(&head), head)).collect();
        placed.sort_by_key(|(place, _)| *place);
        placed.into_iter().map(|(_, head)| head).collect()
    }
}
