//! Which of a commit's runs answer for which head.

use serde::{Deserialize, Serialize};

use super::{PlanSource, Run, Subject, Trigger};

/// What a commit is the head of. It may need a run for each, since a check can go by the branch.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Occasion {
    NamedBranch(String),
    /// With the branch that it is merged into, unless its head is checked alone.
    PullRequest(Option<String>),
    /// Of this branch. No check answers for it.
    Deploy(String),
    /// A topic branch, or nothing at all. Any run will do.
    Other,
}

impl Subject {
    /// Whether one run does for both.
    pub fn needs_same_run_as(&self, other: &Self) -> bool {
        self.commit() == other.commit() && Occasion::of(self) == Occasion::of(other)
    }
}

impl Occasion {
    pub fn of(subject: &Subject) -> Self {
        match subject.trigger() {
            Some(Trigger::NamedBranch) => Self::NamedBranch(subject.reference.clone()),
            Some(Trigger::PullRequest(_)) => {
                Self::PullRequest(subject.base.as_ref().map(|base| base.branch.clone()))
            }
            Some(Trigger::Deploy) => Self::Deploy(subject.reference.clone()),
            _ => Self::Other,
        }
    }

    pub fn is_answered_by(&self, run: &Run) -> bool {
        match (self, run.subject.trigger()) {
            (Self::Deploy(_), _) => false,
            // Such a record does not say why it ran, and an upgrade must not deploy again.
            _ if run.context.is_none() => true,
            (Self::NamedBranch(branch), Some(Trigger::NamedBranch | Trigger::ByHand)) => {
                *branch == run.subject.reference && is_as_full_as_a_named_branchs(run)
            }
            (Self::PullRequest(Some(branch)), Some(Trigger::PullRequest(_))) => {
                run.subject.base.as_ref().is_some_and(|base| base.branch == *branch)
            }
            (Self::NamedBranch(_), _)
            | (Self::PullRequest(_), Some(Trigger::TopicBranch))
            | (Self::PullRequest(Some(_)), Some(Trigger::NamedBranch | Trigger::ByHand)) => false,
            (Self::PullRequest(_) | Self::Other, _) => true,
        }
    }

    /// A run by sha cannot be a named branch's first, but it can be a second try.
    pub fn is_repeated_by(&self, run: &Run) -> bool {
        self.is_answered_by(run)
            || matches!(self, Self::NamedBranch(_))
                && run.subject.is_bare_commit()
                && is_as_full_as_a_named_branchs(run)
    }
}

/// By hand a commit may get fewer secrets, and its workflows start as for a pull request.
fn is_as_full_as_a_named_branchs(run: &Run) -> bool {
    let is_push = run.subject.trigger() == Some(Trigger::NamedBranch);
    !run.lacks_secrets && (is_push || run.source != PlanSource::Workflows)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Base, Policy, Sha};

    #[test]
    fn a_named_branch_takes_only_its_own_runs_and_a_merge_only_those_of_its_base() {
        let sha: Sha = "a".repeat(40).parse().unwrap();
        let occasions = [
            Occasion::NamedBranch("main".to_owned()),
            Occasion::PullRequest(Some("main".to_owned())),
            Occasion::PullRequest(None),
            Occasion::Other,
        ];
        for (reference, trigger, base, expected) in [
            ("main", Trigger::NamedBranch, None, [true, false, true, true]),
            ("stable", Trigger::NamedBranch, None, [false, false, true, true]),
            ("main", Trigger::PullRequest(1), None, [false, false, true, true]),
            ("topic", Trigger::PullRequest(1), Some("main"), [false, true, true, true]),
            ("topic", Trigger::PullRequest(1), Some("stable"), [false, false, true, true]),
            ("topic", Trigger::TopicBranch, None, [false, false, false, true]),
            ("topic", Trigger::ByHand, None, [false, false, true, true]),
            ("main", Trigger::ByHand, None, [true, false, true, true]),
            (sha.as_str(), Trigger::ByHand, None, [false, false, true, true]),
        ] {
            let mut old =
                Run::new("app", Subject::of_ref(sha.clone(), reference, trigger), Policy::Commit);
            old.subject.base = base.map(|branch| Base { branch: branch.to_owned(), sha: None });
            assert!(occasions.iter().all(|occasion| occasion.is_answered_by(&old)));
            let run = Run { context: Some("ci".to_owned()), ..old };
            assert_eq!(occasions.each_ref().map(|it| it.is_answered_by(&run)), expected, "{run:?}");
        }
    }
}
