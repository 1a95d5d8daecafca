//! Whether a workflow starts, and by which event.

use super::Mistake;
use super::file::Workflow;
use super::files::Workflows;
use super::filter::Filter;
use super::yaml::Node;
use crate::github::PullDetails;
use crate::model::{Slug, Subject, Trigger};

const MERGE_QUEUE: &str = "gh-readonly-queue/";

/// What is to be checked, as far as it decides which workflows start.
#[derive(Debug, Clone)]
pub struct Change {
    pub subject: Subject,
    pub slug: Option<Slug>,
    pub default_branch: String,
    pub pull: PullDetails,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum GitHubEvent {
    Push,
    PullRequest,
    MergeGroup,
}

/// Workflows of which at least one starts, or is invalid.
#[derive(Clone)]
pub struct Started {
    pub change: Change,
    pub(super) workflows: Workflows,
    /// Each workflow starts by the first of these that it answers, and so none runs twice.
    events: &'static [GitHubEvent],
}

pub(super) enum Start {
    /// By the first of these, though the others would do too.
    By(Vec<GitHubEvent>),
    /// Only its `paths` keep it from starting.
    Unaffected,
    Never,
}

impl Change {
    /// The branch that it is to be merged into, if it counts as a pull request.
    pub fn base(&self) -> &str {
        let queued =
            self.subject.reference.strip_prefix(MERGE_QUEUE).and_then(|it| it.rsplit_once('/'));
        let own = self.subject.base.as_ref().map(|base| &*base.branch);
        own.or(self.pull.base_ref_name.as_deref())
            .or(queued.map(|(base, _)| base))
            .unwrap_or(&self.default_branch)
    }

    /// What it may count as. The first for which any workflow starts is the one.
    fn readings(&self) -> &'static [&'static [GitHubEvent]] {
        const AS_PULL_REQUEST: &[GitHubEvent] = &[GitHubEvent::PullRequest, GitHubEvent::Push];
        match self.subject.trigger() {
            Some(Trigger::NamedBranch | Trigger::TopicBranch)
                if self.subject.reference.starts_with(MERGE_QUEUE) =>
            {
                &[&[GitHubEvent::MergeGroup], &[GitHubEvent::PullRequest]]
            }
            Some(Trigger::NamedBranch) => &[&[GitHubEvent::Push]],
            Some(Trigger::TopicBranch) => &[&[GitHubEvent::Push], AS_PULL_REQUEST],
            _ => &[AS_PULL_REQUEST],
        }
    }

    /// Why there is nothing to do, if no workflow starts.
    pub fn why_none_starts(&self) -> String {
        let push = format!("a push of {}", self.subject.name());
        match self.readings() {
            [[GitHubEvent::Push]] => format!("no workflow starts on {push}"),
            _ => format!("no workflow starts on a pull request into {}, or on {push}", self.base()),
        }
    }

    /// What `on` says of the event, if that starts the workflow whatever files have changed.
    fn filters<'a>(
        &self,
        workflow: &'a Workflow,
        event: GitHubEvent,
    ) -> Result<Option<&'a Node>, Mistake> {
        let Some(filters) = workflow.event(event.name()) else { return Ok(None) };
        let branch = if event == GitHubEvent::Push { &self.subject.reference } else { self.base() };
        let starts = is_for_commits(filters) && passes(filters, "branches", &[branch])?;
        Ok(starts.then_some(filters))
    }
}

impl GitHubEvent {
    pub fn name(self) -> &'static str {
        match self {
            Self::Push => "push",
            Self::PullRequest => "pull_request",
            Self::MergeGroup => "merge_group",
        }
    }
}

impl Workflows {
    /// Whether any is for the commits of some branch or pull request, or is invalid.
    pub fn may_check_commits(&self) -> bool {
        let events = [GitHubEvent::Push, GitHubEvent::PullRequest, GitHubEvent::MergeGroup];
        let answers =
            |it: &Workflow| events.iter().filter_map(|on| it.event(on.name())).any(is_for_commits);
        self.has_invalid() || self.valid().any(answers)
    }

    pub fn start(self, change: &Change) -> Option<Started> {
        let starts =
            |it: &Workflow, event: &GitHubEvent| !matches!(change.filters(it, *event), Ok(None));
        let starts_any =
            |events: &&[GitHubEvent]| self.valid().any(|it| events.iter().any(|on| starts(it, on)));
        let mut readings = change.readings().iter().copied();
        let events =
            readings.clone().find(starts_any).or(readings.next().filter(|_| self.has_invalid()))?;
        Some(Started { change: change.clone(), workflows: self, events })
    }
}

impl Started {
    /// False if it counts as a pull request or a merge group.
    pub fn is_push(&self) -> bool {
        self.events == [GitHubEvent::Push]
    }

    pub fn goes_by_paths(&self) -> bool {
        let has_paths = |it: &Node| it.given("paths").or(it.given("paths-ignore")).is_some();
        let all = self.workflows.valid();
        all.flat_map(|it| self.events.iter().filter_map(|on| it.event(on.name()))).any(has_paths)
    }

    /// With no list of `changed` files, any may have changed.
    pub(super) fn start_of(
        &self,
        workflow: &Workflow,
        changed: Option<&[String]>,
    ) -> Result<Start, Mistake> {
        let (mut start, mut events) = (Start::Never, Vec::new());
        for &event in self.events {
            let Some(filters) = self.change.filters(workflow, event)? else { continue };
            if passes(filters, "paths", changed.unwrap_or_default())? || changed.is_none() {
                events.push(event);
            }
            start = Start::Unaffected;
        }
        Ok(if events.is_empty() { start } else { Start::By(events) })
    }
}

/// Whether any of the names gets past `key` or its `-ignore` form, which never stand together.
fn passes(filters: &Node, key: &str, names: &[impl AsRef<str>]) -> Result<bool, Mistake> {
    let any_is = |is_in: bool, patterns: &Node| {
        let filter = Filter::new(patterns.items().iter().map(Node::text));
        let filter = filter.or_else(|what| Mistake::at(patterns.line, what))?;
        Ok(names.iter().any(|name| filter.takes_in(name.as_ref()) == is_in))
    };
    match (filters.given(key), filters.given(&format!("{key}-ignore"))) {
        (Some(_), Some(both)) => {
            Mistake::at(both.line, format!("`{key}` and `{key}-ignore` cannot stand together"))
        }
        (Some(wanted), None) => any_is(true, wanted),
        (None, Some(ignored)) => any_is(false, ignored),
        (None, None) => Ok(true),
    }
}

/// False for a workflow that answers only tags, say, or a label.
fn is_for_commits(filters: &Node) -> bool {
    let names = |kind: &str| filters.entries().iter().any(|(key, _)| key.text().starts_with(kind));
    let is_new_commit =
        |kind: &Node| matches!(&*kind.text(), "opened" | "synchronize" | "checks_requested");
    (names("branches") || !names("tags"))
        && filters.given("types").is_none_or(|types| types.items().iter().any(is_new_commit))
}
