//! Checking one head of the queue, in the poll's own process or in a worker.

use std::process::ExitStatus;

use anyhow::Result;

use crate::config::Repo;
use crate::engine::admission::claims_of;
use crate::engine::history::{self, Need};
use crate::engine::target::Target;
use crate::engine::{Engine, Project};
use crate::error::{self, Exit};
use crate::model::{Head, Tier};
use crate::sys::interrupt;
use crate::sys::slots::Slot;
use crate::workspace::CommitSource;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Turn {
    Checked,
    /// Another run has its commit, branch or workdir, or has checked it since the queue was made.
    Skipped,
    /// No run of the repo can begin, or be recorded.
    Refused,
    /// Its worker died.
    CutOff,
}

impl Turn {
    /// How a worker tells its poll.
    pub fn exit(self) -> Exit {
        match self {
            Self::Checked => Exit::Ok,
            Self::Skipped => Exit::Busy,
            Self::Refused | Self::CutOff => Exit::Red,
        }
    }

    pub(super) fn of_worker(status: ExitStatus) -> Self {
        let told = [Self::Checked, Self::Skipped, Self::Refused];
        let is_meant = |turn: &Self| status.code() == Some(turn.exit().code().into());
        told.into_iter().find(is_meant).unwrap_or(Self::CutOff)
    }
}

/// The command that has a new process call [`Engine::take_turn`].
pub(super) fn worker_args(head: &Head, slot: &Slot, posts: bool) -> Vec<String> {
    let args = ["worker".to_owned(), slot.number.to_string(), serde_json::json!(head).to_string()];
    args.into_iter().chain((!posts).then(|| "--no-status".to_owned())).collect()
}

impl Engine<'_> {
    /// It calls `once_claimed` when other polls can see that the head does not wait any more.
    pub fn take_turn(&self, head: &Head, slot: &Slot, once_claimed: impl FnOnce()) -> Turn {
        let Some(repo) = self.config.find(&head.repo) else { return Turn::Skipped };
        let project = Project::configured(&self.store, repo);
        let claimed = self.store.claim(claims_of(&project, &head.subject), false);
        let turn = claimed.and_then(|claimed| {
            let Some(_claimed) = claimed else { return Ok(Turn::Skipped) };
            once_claimed();
            self.check_head(&project, repo, head, slot)
        });
        match turn {
            Ok(turn) => turn,
            Err(_) if interrupt::signal().is_some() => Turn::Skipped,
            Err(error) => {
                let fault = error::explain(&error);
                self.warn(&format!("{}: {fault}", head.repo));
                self.or_warn(
                    "could not note the problem",
                    project.records.note_refusal(Some(&fault)),
                );
                self.outdate_queue();
                Turn::Refused
            }
        }
    }

    fn check_head(
        &self,
        project: &Project<'_>,
        repo: &Repo,
        head: &Head,
        slot: &Slot,
    ) -> Result<Turn> {
        // The last run in this slot or workdir may have died since the look.
        self.recover()?;
        let recheck = match history::need_now(repo, &project.records, head)? {
            Need::Check => None,
            Need::Recheck(recheck) => Some(recheck),
            Need::Nothing | Need::NotYet | Need::Tools(_) => {
                self.store.leave_queue(&head.repo, &head.subject)?;
                return Ok(Turn::Skipped);
            }
        };
        let has_news = if head.subject.is_deploy() {
            self.deploy(project, repo, slot, head.subject.clone())?;
            true
        } else {
            let source = CommitSource::of_repo(self.config, repo, project.records.clone());
            let target = Target::of_commit(slot, project, head.subject.clone(), source);
            let run = self.run_target(Target { must_be_head: true, recheck, ..target })?.run;
            run.was_superseded() || head.tier == Tier::NamedBranch && repo.deploy.is_some()
        };
        // There may be a newer head now, or one to deploy.
        if has_news {
            self.outdate_queue();
        }
        Ok(Turn::Checked)
    }

    /// Has the poll look again before its next run.
    fn outdate_queue(&self) {
        // If this cannot be saved, the next poll looks in any case.
        let _ = self.store.edit_queue(|saved| saved.listed = None);
    }
}
