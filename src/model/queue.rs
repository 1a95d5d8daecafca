//! The heads that wait for a slot, in the order of their turns.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};

use super::{Occasion, Sha, Subject};

/// So that no pull request that is pushed to without end holds up a younger one for ever.
const MOST_OVERTAKEN: usize = 20;

/// Earlier tiers go first, across all repos.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Tier {
    Deploy,
    NamedBranch,
    PullRequest,
    TopicBranch,
    Draft,
    /// A green pull request whose base has moved.
    Follow,
}

/// The head of a branch or pull request that polls look at.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Head {
    pub repo: String,
    #[serde(flatten)]
    pub subject: Subject,
    pub tier: Tier,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Queue(Vec<Place>);

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
struct Place {
    head: Head,
    /// How many heads that came later have gone before it.
    overtaken: usize,
    /// In each round of a tier, every repo has one turn.
    round: usize,
}

impl Head {
    pub fn sha(&self) -> &Sha {
        self.subject.commit().expect("a head is a commit")
    }

    /// A repo's heads with the same key need one run between them.
    pub fn key(&self) -> (Sha, Occasion) {
        (self.sha().clone(), Occasion::of(&self.subject))
    }

    /// Whether a run of `subject` in `repo` is the one that this waits for.
    pub fn waits_for(&self, repo: &str, subject: &Subject) -> bool {
        self.repo == repo && self.subject.needs_same_run_as(subject)
    }

    /// What stays the same when its branch gets a new commit.
    fn line(&self) -> (String, Tier, String) {
        (self.repo.clone(), self.tier, self.subject.name())
    }
}

impl Queue {
    /// First is next.
    pub fn heads(&self) -> impl Iterator<Item = &Head> {
        self.0.iter().map(|place| &place.head)
    }

    pub fn retain(&mut self, stays: impl Fn(&Head) -> bool) {
        self.0.retain(|place| stays(&place.head));
    }

    /// Makes it hold just the heads in `due`. A branch that was waiting keeps its place, even with a
    /// new commit. Any other takes its repo's next turn,
    /// which comes after one of each other repo.
    pub fn refill(&mut self, due: Vec<Head>) {
        let waiting: HashSet<_> = self.heads().map(Head::line).collect();
        let (kept, new): (Vec<_>, Vec<_>) =
            due.into_iter().partition(|head| waiting.contains(&head.line()));
        let mut kept: HashMap<_, _> = kept.into_iter().map(|head| (head.line(), head)).collect();
        self.0.retain_mut(|place| {
            kept.remove(&place.head.line()).map(|it| place.head = it).is_some()
        });

        let (mut current, mut next) = (HashMap::new(), HashMap::new());
        for Place { head, round, .. } in &self.0 {
            current.entry(head.tier).or_insert(*round);
            next.insert((head.tier, head.repo.clone()), round + 1);
        }
        for head in new {
            let current = current.get(&head.tier).copied().unwrap_or(0);
            let next = next.entry((head.tier, head.repo.clone())).or_insert(current);
            self.0.push(Place { head, overtaken: 0, round: *next });
            self.move_last_up();
            *next += 1;
        }
        self.0.sort_by_key(|place| (place.head.tier, place.round));
    }

    /// Puts a pull request before its repo's younger ones, since it is likelier to be ready to merge.
    fn move_last_up(&mut self) {
        let Some((mut own, earlier)) = self.0.split_last_mut() else { return };
        let Some(number) = own.head.subject.pull_request() else { return };
        for other in earlier.iter_mut().rev() {
            if (other.head.tier, &other.head.repo) != (own.head.tier, &own.head.repo) {
                continue;
            }
            if other.head.subject.pull_request() < Some(number) || other.overtaken >= MOST_OVERTAKEN
            {
                break;
            }
            std::mem::swap(&mut own.head, &mut other.head);
            (own.overtaken, other.overtaken) = (other.overtaken + 1, 0);
            own = other;
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::model::Trigger;

    fn head(repo: &str, branch: &str) -> Head {
        let subject =
            Subject::of_ref("a".repeat(40).parse().unwrap(), branch, Trigger::TopicBranch);
        Head { repo: repo.to_owned(), subject, tier: Tier::TopicBranch }
    }

    #[test]
    fn an_older_pull_request_goes_first_but_not_for_ever() {
        let pull = |number| Head {
            subject: Subject::of_ref(
                "a".repeat(40).parse().unwrap(),
                "x",
                Trigger::PullRequest(number),
            ),
            ..head("app", "x")
        };
        let (mut queue, mut turns) = (Queue::default(), 0);
        queue.refill(vec![pull(2)]);
        queue.refill(vec![pull(1), pull(2)]);
        while queue.heads().next() == Some(&pull(1)) {
            turns += 1;
            queue.retain(|head| *head != pull(1));
            queue.refill(vec![pull(1), pull(2)]);
        }
        assert_eq!(turns, MOST_OVERTAKEN);
    }

    proptest! {
        #![proptest_config(crate::seeded(256))]

        /// Between any two turns, `busy` gets up to three new heads.
        #[test]
        fn no_flow_of_new_heads_starves_another_repo_nor_waits_for_its_backlog(
            arrivals in prop::collection::vec(0..4_usize, 20),
        ) {
            let (mut queue, mut turns) = (Queue::default(), Vec::new());
            let mut due: Vec<Head> = (0..50).map(|n| head("backlog", &n.to_string())).collect();
            for (turn, count) in arrivals.into_iter().enumerate() {
                due.splice(..0, (0..count).map(|n| head("busy", &format!("{turn}.{n}"))));
                queue.refill(due.clone());
                prop_assert_eq!(queue.heads().count(), due.len());
                let next = queue.heads().next().unwrap().clone();
                turns.push((next.repo.clone(), due.iter().any(|head| head.repo == "busy")));
                due.retain(|head| *head != next);
                queue.retain(|head| *head != next);
            }
            for three in turns.windows(3) {
                let is_one_repo = three.iter().all(|(repo, _)| *repo == three[0].0);
                prop_assert!(!(is_one_repo && three.iter().all(|(_, both_wait)| *both_wait)), "{turns:?}");
            }
        }
    }
}
