//! What the config's `notify` command is told.

use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::time::utc;
use super::{Run, RunId, Sha, State};
use crate::text;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NoticeKind {
    Broken,
    Fixed,
    DeployFailed,
    Problem,
}

/// The command gets this as JSON.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Notice {
    pub event: NoticeKind,
    /// One line.
    pub message: String,
    pub repo: String,
    #[serde(with = "utc")]
    pub time: SystemTime,
    /// `None` for a problem.
    #[serde(flatten)]
    pub run: Option<NoticedRun>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct NoticedRun {
    pub branch: String,
    pub sha: Sha,
    pub title: String,
    #[serde(rename = "run")]
    pub id: RunId,
    pub verdict: State,
    pub summary: String,
    /// The run's page on the published site.
    pub url: Option<String>,
}

impl NoticeKind {
    pub fn word(self) -> &'static str {
        match self {
            Self::Broken => "broken",
            Self::Fixed => "fixed",
            Self::DeployFailed => "deploy_failed",
            Self::Problem => "problem",
        }
    }
}

impl Notice {
    /// What a finished run means for `branch`, if it is news there.
    pub fn of_run(run: &Run, branch: &str, url: Option<String>) -> Option<Self> {
        let (verdict, sha) = (run.verdict.as_ref()?, run.subject.commit()?);
        let (event, news) = match (run.subject.is_deploy(), verdict.state) {
            (true, State::Success) => return None,
            (true, _) => (NoticeKind::DeployFailed, format!("the deploy of {branch} failed")),
            (false, State::Success) => (NoticeKind::Fixed, format!("{branch} is fixed")),
            (false, _) => (NoticeKind::Broken, format!("{branch} is broken")),
        };
        let (title, summary) = (run.subject.title.clone(), verdict.summary.clone());
        let named = format!("{} {}", sha.short(), text::shorten(&title, 72));
        let link = url.as_ref().map(|url| format!(" {url}")).unwrap_or_default();
        let words = format!("{news} at {}: {summary}{link}", named.trim_end());
        let (branch, sha, id, verdict) = (branch.to_owned(), sha.clone(), run.id, verdict.state);
        let noticed = NoticedRun { branch, sha, title, id, verdict, summary, url };
        Some(Self::new(event, &run.repo, &words, Some(noticed)))
    }

    pub fn of_problem(repo: &str, words: &str) -> Self {
        Self::new(NoticeKind::Problem, repo, words, None)
    }

    fn new(event: NoticeKind, repo: &str, words: &str, run: Option<NoticedRun>) -> Self {
        let message = text::printable(&format!("{repo}: {words}")).into_owned();
        Self { event, message, repo: repo.to_owned(), time: SystemTime::now(), run }
    }

    /// Notices on one matter are sent in order.
    pub fn matter(&self) -> (String, Option<String>) {
        (self.repo.clone(), self.run.as_ref().map(|run| run.branch.clone()))
    }
}
