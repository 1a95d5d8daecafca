//! Getting the commit that a run checks out: the subject's own, or its merge into its base.

use anyhow::{Context, Result};

use super::{Attempt, Stopped};
use crate::engine::reuse::TreeReuse;
use crate::engine::target::TargetFiles;
use crate::git::merge::{self, Merge};
use crate::git::refs::Refs;
use crate::model::{Outcome, Recheck, Subject};
use crate::sys::interrupt;
use crate::text;
use crate::workspace::{CommitSource, Fetched};

impl Attempt<'_> {
    /// `None` for a folder of the user's.
    pub(super) fn fetch(&mut self) -> Result<Option<(CommitSource, Fetched)>, Stopped> {
        let TargetFiles::OfCommit(source) = &self.target.files else { return Ok(None) };
        let mut source = source.clone().marked(&self.token);
        let mut fetched = self.fetch_head(&mut source)?;
        if let Some(fault) = fetched.origin_fault().filter(|_| interrupt::pending().is_none()) {
            self.engine.warn(&format!(
                "origin is out of reach, so its branches and the tags are as your checkout has them: {fault}"
            ));
        }
        self.recorder.run_mut().subject.title.clone_from(&fetched.commit.title);
        if let Some(obstacle) = self.merge(&source, &mut fetched).map_err(Stopped::InCheckout)? {
            return Err(Stopped::BeforeCheckout(obstacle));
        }
        if let Some(entry) = &self.entry
            && self.target.recheck == Some(Recheck::AfterConflict)
        {
            self.engine.show_as_running(entry);
        }
        self.tree_reuse = TreeReuse::new(&self.target, &fetched.commit.tree);
        Ok(Some((source, fetched)))
    }

    /// Also notes where any base is now, since the queue may be older than that.
    fn fetch_head(&mut self, source: &mut CommitSource) -> Result<Fetched, Stopped> {
        let (subject, must_be_head) = (&self.target.subject, self.target.must_be_head);
        if must_be_head || subject.base.is_some() {
            let refs = source.current_refs().map_err(Stopped::InCheckout)?;
            if let Some(superseded) = refs.supersession_of(subject).filter(|_| must_be_head) {
                return Err(Stopped::BeforeCheckout(superseded));
            }
            refs.update_base(&mut self.recorder.run_mut().subject);
        }
        source.fetch(subject.commit().context("no commit is named")?).map_err(|error| {
            let refs = must_be_head.then(|| source.current_refs().ok()).flatten();
            let superseded = refs.and_then(|refs| forced_away(refs, subject));
            superseded.map_or(Stopped::InCheckout(error), Stopped::BeforeCheckout)
        })
    }

    /// Gives what keeps the merge from being made, if anything does.
    fn merge(&self, source: &CommitSource, fetched: &mut Fetched) -> Result<Option<Outcome>> {
        let Some(base) = &self.recorder.run().subject.base else { return Ok(None) };
        let conflict = |details| Some(Outcome::Conflict { base: base.branch.clone(), details });
        let Some(sha) = &base.sha else {
            return Ok(conflict("there is no such branch".to_owned()));
        };
        Ok(match source.merge(fetched, sha)? {
            Merge::Made(_) => None,
            Merge::Conflict(files) => conflict(text::some_of(&files)),
            Merge::NoCommonHistory => conflict("they have no commit in common".to_owned()),
            Merge::GitIsTooOld => {
                let [major, minor] = merge::OLDEST_GIT;
                Some(Outcome::ToolMissing {
                    tool: format!("git {major}.{minor} or later"),
                    install: "upgrade git, or set `pr_check` to \"head\"".to_owned(),
                })
            }
        })
    }
}

/// Why a commit could not be fetched, if that is because no ref leads to it any more.
fn forced_away(refs: &Refs, subject: &Subject) -> Option<Outcome> {
    let head = refs.head_of(subject);
    (head != subject.commit()).then(|| Outcome::Superseded { by: head.cloned() })
}
