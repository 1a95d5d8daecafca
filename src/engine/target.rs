//! What a run is to check, and on which terms. Commands differ in this data, not in their code.

use std::path::PathBuf;

use super::markers::Markers;
use super::planning::Planned;
use super::{Project, ReuseMode};
use crate::config::Repo;
use crate::exec::schedule::Overlap;
use crate::exec::{Detached, Limits};
use crate::model::{PlanSource, Policy, Recheck, Subject, Trigger};
use crate::plan;
use crate::store::caches::{Lane, WorkspaceId};
use crate::sys::slots::Slot;
use crate::workspace::CommitSource;

pub(super) struct Target<'a> {
    pub project: &'a Project<'a>,
    /// The project's entry in the config, if that has a say in the run.
    pub settings: Option<&'a Repo>,
    pub subject: Subject,
    pub files: TargetFiles,
    pub planning: Planning,
    pub policy: Policy,
    pub limits: Limits,
    pub reuse: ReuseMode,
    pub detached: Detached,
    pub markers: Markers,
    /// More variables for every step.
    pub facts: Vec<(&'static str, String)>,
    pub slot: Option<usize>,
    /// Whether the run is superseded if origin has moved on by the time of the fetch.
    pub must_be_head: bool,
    pub recheck: Option<Recheck>,
}

pub(super) enum TargetFiles {
    /// Those of the subject's commit, and no others.
    OfCommit(Box<CommitSource>),
    /// This folder of the user's, as it is.
    InFolder(PathBuf),
}

pub(super) enum Planning {
    Done(Planned),
    OnceFilesAreThere(plan::Options),
    /// The config's command for it.
    Deploy(String),
}

impl<'a> Target<'a> {
    /// A run that ends in a verdict, on the terms of the project's config.
    pub fn for_verdict(
        slot: &Slot,
        project: &'a Project<'a>,
        subject: Subject,
        files: TargetFiles,
    ) -> Self {
        let (settings, is_commit) = (project.repo, matches!(files, TargetFiles::OfCommit(_)));
        let overlap = settings.and_then(|repo| repo.jobs).map_or(Overlap::NONE, Overlap::Jobs);
        let timeout = settings.map_or(Some(Repo::DEFAULT_TIMEOUT), Repo::timeout);
        Self {
            project,
            settings,
            subject,
            files,
            planning: Planning::OnceFilesAreThere(plan::Options::of_verdict(is_commit)),
            policy: Policy::Commit,
            limits: Limits { overlap, timeout, step_timeout: None, fail_fast: false },
            reuse: ReuseMode { everything: settings.is_some_and(|repo| repo.reuse), recalls: true },
            detached: match settings.and_then(Repo::check) {
                _ if !is_commit => Detached::Unseen,
                Some(_) => Detached::Named,
                None => Detached::Stopped,
            },
            markers: Markers::default(),
            facts: slot.variables().into(),
            slot: Some(slot.number),
            must_be_head: false,
            recheck: None,
        }
    }

    pub fn of_commit(
        slot: &Slot,
        project: &'a Project<'a>,
        subject: Subject,
        source: CommitSource,
    ) -> Self {
        Self::for_verdict(slot, project, subject, TargetFiles::OfCommit(Box::new(source)))
    }

    pub fn lane(&self) -> Lane {
        Lane::of(self.subject.trigger())
    }

    pub fn workspace(&self) -> WorkspaceId {
        WorkspaceId { lane: self.lane(), slot: self.slot.unwrap_or(1), seat: 1 }
    }

    pub fn plan_source(&self) -> PlanSource {
        let is_command = self.subject.is_deploy() || self.settings.and_then(Repo::check).is_some();
        if is_command { PlanSource::Config } else { PlanSource::Project }
    }

    /// The names of the secrets that a run with this trigger gets.
    pub fn secrets_for(&self, trigger: Option<Trigger>) -> Vec<&String> {
        let all = self.settings.iter().flat_map(|repo| &repo.secrets);
        all.filter(|(_, secret)| secret.goes_to(trigger)).map(|(name, _)| name).collect()
    }

    /// A wrapper may run a step on another.
    pub fn runs_on_this_machine(&self) -> bool {
        self.settings.is_none_or(|repo| repo.wrapper.is_empty())
    }

    /// What the config adds to every step, as part of a reuse key.
    pub fn fingerprint(&self) -> String {
        // A config that sets none of them gives the same key as no config.
        let env = self.settings.map(|repo| &repo.env.0).filter(|env| !env.is_empty());
        let wrapper = self.settings.map(|repo| &repo.wrapper).filter(|words| !words.is_empty());
        let cache = self.settings.and_then(|repo| Some(&repo.cache.as_ref()?.patterns));
        let edits = self.settings.and_then(|repo| Some(&repo.allow_edits.as_ref()?.patterns));
        // A test that finds no secret may skip itself, so its pass says nothing of a run with one.
        let secrets = self.secrets_for(self.subject.trigger());
        let workflows = self.settings.and_then(|repo| repo.workflows.as_ref());
        serde_json::json!([env, wrapper, cache, edits, secrets, workflows]).to_string()
    }
}
