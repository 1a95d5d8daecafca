//! Workflows as a plan source: whether they decide, and running their jobs.
//!
//! `dispatch.rs` starts each job on a thread of its own, and keeps the record for all of them.

mod dispatch;
mod machine;
mod particulars;

use std::path::Path;

use anyhow::Result;

use super::Project;
use crate::config::{Config, JobChoice, Repo};
use crate::exec::Inherited;
use crate::git::refs::Refs;
use crate::github::PullDetails;
use crate::model::{Slug, Subject};
use crate::plan::manifest::Manifest;
use crate::text;
use crate::workflow::{Board, Change, Forecast, Particulars, Started, Supplies, Terms, Workflows};

pub(super) use dispatch::Dispatcher;
pub(super) use machine::Workshop;

/// The workflows that start for a change, and which of their jobs are wanted.
pub struct Chosen {
    pub(super) started: Started,
    pub(super) choice: JobChoice,
    /// What `--only` names.
    pub(super) picks: Vec<String>,
}

/// What a checkout's workflows mean for its plan.
pub(super) enum WorkflowRole {
    /// They have no say.
    Silent,
    /// They would have a say, but none starts, for this reason. Unless they were asked for, the next
    /// source decides.
    Idle {
        reason: String,
        were_asked_for: bool,
    },
    Chosen(Box<Chosen>),
}

/// `change` is asked for only if there are workflows. With `are_asked_for`, nothing else is wanted.
pub(super) fn find(
    repo: Option<&Repo>,
    top: &Path,
    are_asked_for: bool,
    change: impl FnOnce() -> Result<Change>,
) -> Result<WorkflowRole> {
    // One that cannot be read may have said anything. The plan says what is wrong with it.
    let manifest = Manifest::load(top);
    let decides_itself = manifest.as_ref().map_or(true, Manifest::makes_a_plan);
    let setting =
        repo.and_then(|repo| repo.workflows.clone()).or(manifest.ok().and_then(|it| it.workflows));
    let (choice, were_asked_for) = match setting.map(|it| it.0) {
        Some(Some(choice)) => (choice, true),
        None if !decides_itself => (JobChoice::default(), are_asked_for),
        _ if are_asked_for => (JobChoice::default(), true),
        _ => return Ok(WorkflowRole::Silent),
    };
    let workflows = Workflows::read(top);
    if !were_asked_for && !workflows.may_check_commits() {
        return Ok(WorkflowRole::Silent);
    }
    let change = change()?;
    Ok(match workflows.start(&change) {
        Some(started) => {
            WorkflowRole::Chosen(Box::new(Chosen { started, choice, picks: Vec::new() }))
        }
        None => WorkflowRole::Idle { reason: change.why_none_starts(), were_asked_for },
    })
}

/// `refs` are origin's.
pub(super) fn change(subject: Subject, slug: Option<Slug>, refs: &Refs) -> Change {
    // A clone that was not made by `git clone` does not know.
    let usual = ["main", "master"].into_iter().find(|name| refs.branch(name).is_some());
    let default_branch = refs.default_branch().or(usual).unwrap_or("main").to_owned();
    Change { subject, slug, default_branch, pull: PullDetails::default() }
}

impl Chosen {
    /// Changes with the choice of jobs.
    pub(super) fn digest(&self) -> String {
        text::digest([serde_json::json!(self.choice).to_string()])
    }

    /// Whatever files have changed. `top` has the repo's files.
    pub fn forecast(&self, config: &Config, project: &Project<'_>, top: &Path) -> Result<Forecast> {
        let environment = Inherited::new(project.repo).finish();
        let supplies = Supplies::new(
            config,
            &project.records,
            project.repo,
            &self.started.change,
            &environment,
        );
        Ok(self
            .board(
                project.repo,
                &[],
                Particulars::default(),
                supplies.for_forecast_of(top.to_owned()),
            )?
            .forecast())
    }

    /// `given` are those of the repo's secrets that the run gets.
    pub(super) fn board(
        &self,
        repo: Option<&Repo>,
        given: &[(String, String)],
        particulars: Particulars,
        supplies: Supplies,
    ) -> Result<Board> {
        let value = |name: &String| {
            given.iter().find(|(own, _)| own == name).map(|(_, value)| value.clone())
        };
        let names = repo.iter().flat_map(|repo| repo.secrets.keys());
        let secrets = names.map(|name| (name.clone(), value(name).unwrap_or_default())).collect();
        let mut board = Board::new(
            &self.started,
            Terms { choice: self.choice.clone(), secrets, particulars, supplies: supplies.into() },
        );
        if !self.picks.is_empty() {
            board.pick(&self.picks)?;
        }
        Ok(board)
    }
}
