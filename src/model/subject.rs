//! What a run checks, and why.

use serde::{Deserialize, Serialize};

use super::Sha;
use super::sha::or_empty;

/// Why a commit is checked.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Trigger {
    /// It is the head of origin's default branch, or of one that `branches` spells out.
    NamedBranch,
    /// It is the head of any other branch.
    TopicBranch,
    PullRequest(u64),
    /// Someone asked for a tag, a sha, or a commit of their own checkout.
    ByHand,
    /// It is a branch's green head, and this run deploys it. That is no verdict on the commit.
    Deploy,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "StoredSubject", into = "StoredSubject")]
pub struct Subject {
    kind: SubjectKind,
    /// A branch, a tag, or the sha again.
    pub reference: String,
    /// The first line of the commit message, once known.
    pub title: String,
    /// Set for a pull request that is checked as it would be merged.
    pub base: Option<Base>,
}

/// The branch that a pull request is to be merged into.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Base {
    #[serde(rename = "ref")]
    pub branch: String,
    /// Its head when origin was last asked. In a finished run, the one that was merged.
    pub sha: Option<Sha>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
enum SubjectKind {
    Commit(Sha, Trigger),
    /// The user's files as they are, on top of this HEAD if there is one.
    WorkingDir(Option<Sha>),
}

impl Subject {
    pub fn of_ref(sha: Sha, reference: &str, trigger: Trigger) -> Self {
        let kind = SubjectKind::Commit(sha, trigger);
        Self { kind, reference: reference.to_owned(), title: String::new(), base: None }
    }

    /// A commit that is asked for by its sha.
    pub fn of_sha(sha: &Sha) -> Self {
        Self::of_ref(sha.clone(), sha.as_str(), Trigger::ByHand)
    }

    pub fn of_working_dir(head: Option<Sha>, branch: Option<&str>) -> Self {
        let reference = branch.or(head.as_ref().map(Sha::as_str)).unwrap_or_default().to_owned();
        Self { kind: SubjectKind::WorkingDir(head), reference, title: String::new(), base: None }
    }

    /// The commit that the run is a verdict on. A working directory is no commit.
    pub fn commit(&self) -> Option<&Sha> {
        self.sha().filter(|_| self.trigger().is_some())
    }

    /// The commit, or the working directory's HEAD.
    pub fn sha(&self) -> Option<&Sha> {
        match &self.kind {
            SubjectKind::Commit(sha, _) => Some(sha),
            SubjectKind::WorkingDir(head) => head.as_ref(),
        }
    }

    pub fn trigger(&self) -> Option<Trigger> {
        match self.kind {
            SubjectKind::Commit(_, trigger) => Some(trigger),
            SubjectKind::WorkingDir(_) => None,
        }
    }

    pub fn pull_request(&self) -> Option<u64> {
        match self.trigger()? {
            Trigger::PullRequest(number) => Some(number),
            _ => None,
        }
    }

    pub fn base_sha(&self) -> Option<&Sha> {
        self.base.as_ref()?.sha.as_ref()
    }

    pub fn is_deploy(&self) -> bool {
        self.trigger() == Some(Trigger::Deploy)
    }

    /// The deploy of this branch's head.
    pub fn deploy(&self) -> Option<Self> {
        Some(Self::of_ref(self.commit()?.clone(), &self.reference, Trigger::Deploy))
    }

    /// The link to the run's whole log, in its repo's folder.
    pub fn log_name(&self) -> Option<String> {
        Some(format!("{}{}.log", self.commit()?, if self.is_deploy() { ".deploy" } else { "" }))
    }

    /// Whether it was asked for by its sha.
    pub fn is_bare_commit(&self) -> bool {
        self.sha().is_some_and(|sha| self.reference == sha.as_str())
    }

    /// Whether a user who types `name` means this.
    pub fn is_named(&self, name: &str) -> bool {
        name == self.reference
            || self.sha().is_some_and(|sha| sha.is_abbreviated_by(name))
            || self.pull_request().is_some_and(|own| Self::pull_request_named(name) == Some(own))
    }

    /// The number in `#12`.
    pub fn pull_request_named(name: &str) -> Option<u64> {
        name.strip_prefix('#')?.parse().ok()
    }

    /// The ref as views show it: a pull request with its number, a bare commit by its short sha.
    pub fn name(&self) -> String {
        match (self.pull_request(), self.sha()) {
            (Some(number), _) => format!("#{number} {}", self.reference),
            (_, Some(sha)) if self.is_bare_commit() => sha.short().to_owned(),
            _ if self.is_deploy() => format!("deploy of {}", self.reference),
            _ => self.reference.clone(),
        }
    }

    /// `the check of 1a2b3c4`.
    pub fn work(&self) -> String {
        format!("the {} of {}", if self.is_deploy() { "deploy" } else { "check" }, self.short())
    }

    /// What marks a working directory in every view.
    pub fn star(&self) -> &'static str {
        if self.commit().is_some() { "" } else { "*" }
    }

    /// The short sha, with any star.
    pub fn short(&self) -> String {
        format!("{}{}", self.sha().map_or("", Sha::short), self.star())
    }
}

/// The fields of a record, which `--json` shows too.
#[derive(Serialize, Deserialize)]
struct StoredSubject {
    #[serde(with = "or_empty")]
    sha: Option<Sha>,
    #[serde(rename = "ref")]
    reference: String,
    pr: Option<u64>,
    title: String,
    working_dir: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    branch: Option<BranchKind>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    base: Option<Base>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum BranchKind {
    Named,
    Topic,
    Deploy,
}

impl From<StoredSubject> for Subject {
    fn from(stored: StoredSubject) -> Self {
        let trigger = match (stored.pr, stored.branch) {
            (Some(number), _) => Trigger::PullRequest(number),
            (None, Some(BranchKind::Named)) => Trigger::NamedBranch,
            (None, Some(BranchKind::Topic)) => Trigger::TopicBranch,
            (None, Some(BranchKind::Deploy)) => Trigger::Deploy,
            (None, None) => Trigger::ByHand,
        };
        let kind = match stored.sha {
            Some(sha) if !stored.working_dir => SubjectKind::Commit(sha, trigger),
            head => SubjectKind::WorkingDir(head),
        };
        Self { kind, reference: stored.reference, title: stored.title, base: stored.base }
    }
}

impl From<Subject> for StoredSubject {
    fn from(subject: Subject) -> Self {
        Self {
            sha: subject.sha().cloned(),
            pr: subject.pull_request(),
            working_dir: subject.commit().is_none(),
            branch: match subject.trigger() {
                Some(Trigger::NamedBranch) => Some(BranchKind::Named),
                Some(Trigger::TopicBranch) => Some(BranchKind::Topic),
                Some(Trigger::Deploy) => Some(BranchKind::Deploy),
                _ => None,
            },
            reference: subject.reference,
            title: subject.title,
            base: subject.base,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kind_of_subject_reads_back_as_it_was_stored() {
        let sha: Sha = "a".repeat(40).parse().unwrap();
        let triggers = [
            Trigger::NamedBranch,
            Trigger::TopicBranch,
            Trigger::PullRequest(7),
            Trigger::ByHand,
            Trigger::Deploy,
        ];
        let commits = triggers.map(|trigger| Subject::of_ref(sha.clone(), "x", trigger));
        let folders = [Some(sha), None].map(|head| Subject::of_working_dir(head, None));
        for subject in commits.into_iter().chain(folders) {
            let read: Subject = serde_json::from_value(serde_json::json!(subject)).unwrap();
            assert_eq!((read.sha(), read.trigger()), (subject.sha(), subject.trigger()));
        }
    }
}
