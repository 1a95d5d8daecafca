//! What a remote has: its branches, its tags and its default branch.

use std::collections::BTreeMap;

use crate::model::{Outcome, Sha, Subject};

const BRANCH: &str = "refs/heads/";
const TAG: &str = "refs/tags/";
/// How a listing ends the name under which it gives a tag's commit.
const PEELED: &str = "^{}";

#[derive(Debug, Clone, Default)]
pub struct Refs {
    by_full_name: BTreeMap<String, Sha>,
    default: Option<String>,
}

impl Refs {
    /// Reads what `git ls-remote --symref` prints.
    pub fn parse(listing: &str) -> Self {
        let mut refs = Self::default();
        for (value, name) in listing.lines().filter_map(|line| line.split_once('\t')) {
            match value.strip_prefix("ref: ").and_then(|target| target.strip_prefix(BRANCH)) {
                Some(branch) if name == "HEAD" => refs.default = Some(branch.to_owned()),
                _ => refs.by_full_name.extend(value.parse().map(|sha| (name.to_owned(), sha))),
            }
        }
        refs
    }

    pub fn branches(&self) -> impl Iterator<Item = (&str, &Sha)> {
        self.below(BRANCH)
    }

    pub fn branch_names(&self) -> Vec<&str> {
        self.branches().map(|(name, _)| name).collect()
    }

    pub fn branch(&self, name: &str) -> Option<&Sha> {
        self.by_full_name.get(&format!("{BRANCH}{name}"))
    }

    /// `None` if it was not asked for, or has no commit.
    pub fn default_branch(&self) -> Option<&str> {
        self.default.as_deref().filter(|name| self.branch(name).is_some())
    }

    /// Each with the object that it names, which may be a tag object.
    pub fn tags(&self) -> impl Iterator<Item = (&str, &Sha)> {
        self.below(TAG).filter(|(name, _)| !name.ends_with(PEELED))
    }

    /// All that a clone brings.
    pub fn tips(&self) -> impl Iterator<Item = &Sha> {
        self.branches().chain(self.tags()).map(|(_, sha)| sha)
    }

    /// The commit of the tag with this name, else of the full ref.
    pub fn tag_or_full_ref(&self, name: &str) -> Option<&Sha> {
        let commit_of = |full: &str| {
            self.by_full_name
                .get(&format!("{full}{PEELED}"))
                .or_else(|| self.by_full_name.get(full))
        };
        commit_of(&format!("{TAG}{name}")).or_else(|| commit_of(name))
    }

    /// The head now of the subject's pull request or branch.
    pub fn head_of(&self, subject: &Subject) -> Option<&Sha> {
        let pull = subject.pull_request().map(|number| format!("refs/pull/{number}/head"));
        let pull = pull.and_then(|name| self.by_full_name.get(&name));
        // GitHub moves a pull request's own ref a little after its branch.
        let both = [self.branch(&subject.reference), pull].into_iter().flatten();
        both.min_by_key(|&head| Some(head) != subject.commit())
    }

    /// How a run of `subject` ends if these refs show that it is no longer the head. Only GitHub can
    /// say that a pull request has closed.
    pub fn supersession_of(&self, subject: &Subject) -> Option<Outcome> {
        let head = self.head_of(subject);
        let is_known = head.is_some() || subject.pull_request().is_none();
        (is_known && head != subject.commit()).then(|| Outcome::Superseded { by: head.cloned() })
    }

    pub fn update_base(&self, subject: &mut Subject) {
        if let Some(base) = &mut subject.base {
            base.sha = self.branch(&base.branch).cloned();
        }
    }

    fn below(&self, prefix: &'static str) -> impl Iterator<Item = (&str, &Sha)> {
        let rest = self.by_full_name.range(prefix.to_owned()..);
        rest.map_while(move |(name, sha)| Some((name.strip_prefix(prefix)?, sha)))
    }
}
