//! Which of a commit's runs answer for which head.

use serde::{Deserialize, Serialize};

use super::{Run, Subject, Trigger};

/// What a commit is the head of. It may need a run for each, since a check can go by the branch.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Occasion {
    NamedBranch(String),
    PullRequest,
    /// A topic branch, or nothing at all. Any run will do.
    Other,
}

impl Occasion {
    pub fn of(subject: &Subject) -> Self {
        match subject.trigger() {
            Some(Trigger::NamedBranch) => Self::NamedBranch(subject.reference.clone()),
            Some(Trigger::PullRequest(_)) => Self::PullRequest,
            _ => Self::Other,
        }
    }

    pub fn is_answered_by(&self, run: &Run) -> bool {
        match (self, run.subject.trigger()) {
            // Such a record does not say why it ran, and an upgrade must not deploy again.
            _ if run.context.is_none() => true,
            (Self::NamedBranch(branch), Some(Trigger::NamedBranch | Trigger::ByHand)) => {
                *branch == run.subject.reference
            }
            (Self::NamedBranch(_), _) | (Self::PullRequest, Some(Trigger::TopicBranch)) => false,
            (Self::PullRequest | Self::Other, _) => true,
        }
    }

    /// A run by sha cannot be a named branch's first, but it can be a second try at any.
    pub fn is_repeated_by(&self, run: &Run) -> bool {
        self.is_answered_by(run) || run.subject.is_bare_commit()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Policy, Sha};

    #[test]
    fn a_named_branch_takes_only_its_own_runs_and_a_pull_request_any_but_a_topics() {
        let sha: Sha = "a".repeat(40).parse().unwrap();
        let occasions =
            [Occasion::NamedBranch("main".to_owned()), Occasion::PullRequest, Occasion::Other];
        for (reference, trigger, expected) in [
            ("main", Trigger::NamedBranch, [true, true, true]),
            ("stable", Trigger::NamedBranch, [false, true, true]),
            ("main", Trigger::PullRequest(1), [false, true, true]),
            ("topic", Trigger::TopicBranch, [false, false, true]),
            ("topic", Trigger::ByHand, [false, true, true]),
            ("main", Trigger::ByHand, [true, true, true]),
            (sha.as_str(), Trigger::ByHand, [false, true, true]),
        ] {
            let old =
                Run::new("app", Subject::of_ref(sha.clone(), reference, trigger), Policy::Commit);
            assert!(occasions.iter().all(|occasion| occasion.is_answered_by(&old)));
            let run = Run { context: Some("ci".to_owned()), ..old };
            assert_eq!(occasions.each_ref().map(|it| it.is_answered_by(&run)), expected, "{run:?}");
        }
    }
}
