//! The state of every repo at a glance, as `status`, `dash` and `web` show it.
//!
//! Reading it takes no lock, and its cost does not grow with the history.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use anyhow::Result;
use serde::Serialize;

use super::deploys::BranchDeploys;
use super::health::PassedOver;
use super::journal::Entry;
use super::results::Row;
use super::{RepoStore, Store};
use crate::config::{self, Config};
use crate::error;
use crate::error::ProblemKind;
use crate::model::time::{millis, utc};
use crate::model::{Head, Run, RunId, RunStatus, Sha, Subject, Trigger};

const RECENT: usize = 5;

#[derive(Debug, Clone)]
pub struct Overview {
    pub repos: Vec<RepoOverview>,
    /// The heads of these repos that wait for a slot. First is next.
    pub queue: Vec<Head>,
    pub last_poll: Option<SystemTime>,
    /// Troubles that belong to no one repo. They may name local paths.
    pub problems: Vec<String>,
}

#[derive(Debug, Clone, Serialize)]
pub struct RepoOverview {
    pub name: String,
    /// The last five verdicts and any working-directory runs since, oldest first.
    pub recent: Vec<Brief>,
    pub running: Vec<Brief>,
    pub deploys: Vec<Deployed>,
    pub unposted: Vec<Unposted>,
    pub passed_over: Vec<PassedOver>,
    /// These may name local paths.
    pub problems: Vec<String>,
    /// The head of each watched branch at the last poll.
    pub watched: BTreeMap<String, Sha>,
}

/// One check in a line, from a run's record or from a bare row of `results.tsv`.
#[derive(Debug, Clone, Serialize)]
pub struct Brief {
    pub run: Option<RunId>,
    /// When it ended, or began if it is running.
    #[serde(with = "utc")]
    pub time: SystemTime,
    #[serde(flatten)]
    pub subject: Subject,
    #[serde(rename = "verdict")]
    pub status: RunStatus,
    #[serde(with = "millis", rename = "duration_ms")]
    pub duration: Duration,
    pub summary: String,
    /// Whether any of its steps was reused; the summary says from where.
    pub reused: bool,
    pub log: Option<PathBuf>,
}

#[derive(Debug, Clone, Serialize)]
pub struct Deployed {
    pub branch: String,
    /// The latest deploy that went through.
    pub live: Option<Brief>,
    /// A later one that did not.
    pub failed: Option<Brief>,
}

#[derive(Debug, Clone, Serialize)]
pub struct Unposted {
    pub sha: Sha,
    pub cause: String,
}

impl Brief {
    pub fn of_run(run: &Run) -> Self {
        Self {
            run: Some(run.id),
            time: if run.running { run.started } else { run.ended() },
            subject: run.subject.clone(),
            status: run.status(),
            duration: run.elapsed(),
            summary: run.summary(),
            reused: run.reused_anything(),
            log: None,
        }
    }

    pub fn of_row(row: Row, run: Option<&Run>) -> Self {
        let subject = Subject::of_ref(row.sha, &row.reference, Trigger::ByHand);
        let bare = Self {
            run: None,
            time: row.time,
            subject,
            status: RunStatus::Ended(row.state),
            duration: row.duration,
            summary: String::new(),
            reused: false,
            log: None,
        };
        Self { log: Some(row.log), ..run.map_or(bare, Self::of_run) }
    }
}

impl Store {
    /// The configured repos in their order, then the projects that were run with no config.
    pub fn shown_repos(&self, config: &Config) -> Result<Vec<RepoStore>> {
        let others = self.repos()?.into_iter().filter(|repo| {
            config.find(&repo.name).is_none()
                && (config.repos.is_empty() || repo.identity().is_some())
        });
        Ok(config.repos.iter().map(|repo| self.repo(repo.name())).chain(others).collect())
    }

    /// A configured repo, or any other that has records.
    pub fn named_repo(&self, config: &Config, name: &str) -> Result<RepoStore> {
        let repo = self.repo(name);
        if config.find(name).is_some() || (!name.contains('/') && repo.has_records()) {
            return Ok(repo);
        }
        let known = self.shown_repos(config)?;
        Err(config::unknown_repo(name, known.iter().map(|repo| repo.name.as_str())).into())
    }

    /// The verdict that speaks for a branch or sha. `head` is the branch's at the last poll, which
    /// may have had its check under another name, or before a commit that the branch has left.
    pub fn verdict_of_ref(
        &self,
        repo: &RepoStore,
        name: &str,
        head: Option<&Sha>,
    ) -> Result<Option<Row>> {
        let named = repo
            .results()
            .find(name, |row| row.reference == name || row.sha.is_abbreviated_by(name))?;
        let named = match Subject::pull_request_named(name) {
            // A row does not hold the number, so the runs are read.
            Some(_) if named.is_none() => repo.results().find("", |row| {
                repo.record_of(row).is_some_and(|run| run.subject.is_named(name))
            })?,
            _ => named,
        };
        let is_since_poll = |row: &Row| {
            let started = repo.record_of(row).map_or(row.time, |run| run.started);
            self.last_poll().time().is_none_or(|poll| started >= poll)
        };
        match head.filter(|&head| {
            named.as_ref().is_none_or(|row| row.sha != *head && !is_since_poll(row))
        }) {
            Some(head) => Ok(repo.verdict_of(head)?.or(named)),
            // A rerun by sha is the commit's verdict too.
            None => named.map_or(Ok(None), |row| repo.verdict_of(&row.sha)),
        }
    }

    pub fn overview(&self, repos: &[RepoStore]) -> Result<Overview> {
        let (entries, unreadable) = self.journal().entries()?;
        let queue = self.saved_queue().unwrap_or_default().queue;
        let is_shown = |head: &&Head| repos.iter().any(|repo| repo.name == head.repo);
        let unreadable = unreadable.iter().map(|entry| error::explain(&entry.error));
        let untold = self.unsent_notices().into_iter().rev().find_map(|unsent| unsent.cause);
        Ok(Overview {
            repos: repos.iter().map(|repo| repo.overview(self, &entries)).collect(),
            queue: queue.heads().filter(is_shown).cloned().collect(),
            last_poll: self.last_poll().time(),
            problems: unreadable.chain(untold).collect(),
        })
    }
}

impl RepoStore {
    fn overview(&self, store: &Store, entries: &[Entry]) -> RepoOverview {
        let health = self.health();
        let mut overview = RepoOverview {
            name: self.name.clone(),
            recent: Vec::new(),
            running: Vec::new(),
            deploys: self.deployed(health.branches.as_ref()),
            unposted: Vec::new(),
            passed_over: health.passed_over,
            problems: health.problems.into_iter().chain(self.refusal()).collect(),
            watched: health.watched,
        };
        self.add_recent(&mut overview);
        for entry in entries.iter().filter(|entry| entry.run.repo == self.name) {
            let (sha, folder) = (entry.sha(), self.run(entry.run.id));
            match &entry.unsent {
                Some(unsent) => {
                    overview
                        .unposted
                        .push(Unposted { sha: sha.clone(), cause: unsent.cause.clone() });
                }
                None if folder.is_running() => {
                    let run = folder.load().ok().flatten().filter(|run| run.running);
                    overview.running.extend(run.as_ref().map(Brief::of_run));
                }
                None if store.is_cut_off(entry) => overview.problems.push(format!(
                    "{} was cut off; the next poll, run or post settles it",
                    entry.run.subject.work()
                )),
                None => {}
            }
        }
        overview
    }

    /// `branches` are those that origin has, if that is known.
    fn deployed(&self, branches: Option<&BTreeSet<String>>) -> Vec<Deployed> {
        let brief = |id: RunId| Some(Brief::of_run(&self.run(id).load().ok()??));
        let deployed = |(branch, deploys): (String, BranchDeploys)| Deployed {
            branch,
            live: deploys.live.and_then(brief),
            failed: deploys.has_failed().then_some(deploys.tried).and_then(brief),
        };
        let is_there = |(name, _): &(String, _)| branches.is_none_or(|all| all.contains(name));
        self.known_deploys().branches.into_iter().filter(is_there).map(deployed).collect()
    }

    fn add_recent(&self, overview: &mut RepoOverview) {
        let rows = self.results().latest(RECENT).unwrap_or_else(|error| {
            overview.problems.push(error::explain(&error));
            Vec::new()
        });
        // A damaged record costs its details alone; a newer one is worth a word.
        let mut readable = |loaded: Result<Option<Run>>| {
            loaded.unwrap_or_else(|error| {
                overview.problems.extend(
                    ProblemKind::NewerFormat.explains(&error).then(|| error::explain(&error)),
                );
                None
            })
        };
        let with_rows: Vec<RunId> = rows.iter().filter_map(|row| row.run).collect();
        for row in rows.into_iter().rev() {
            let run = readable(self.run_of(&row));
            overview.recent.push(Brief::of_row(row, run.as_ref()));
        }
        for folder in self.runs().take(RECENT).filter(|folder| !with_rows.contains(&folder.id)) {
            if let Some(run) = readable(folder.load()).filter(|run| run.subject.commit().is_none())
            {
                let list = if run.running { &mut overview.running } else { &mut overview.recent };
                let place = list.partition_point(|brief| brief.time <= run.ended());
                list.insert(place, Brief::of_run(&run));
            }
        }
    }
}
