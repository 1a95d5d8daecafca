//! Asking origins for their heads, and finding those that need a check.

use std::collections::{BTreeSet, HashSet};

use anyhow::{Context, Result};

use crate::config::Config;
use crate::engine::checkout::Workdir;
use crate::engine::history::{self, Need};

use crate::error;
use crate::github::GitHub;
use crate::model::Subject;
use crate::store::health::Health;
use crate::store::{RepoStore, Store};

/// Earlier tiers go first, across all repos.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tier {
    Branch,
    PullRequest,
    Draft,
}

#[derive(Debug, Clone)]
pub struct Head {
    /// An index into the config's repos.
    pub repo: usize,
    pub tier: Tier,
    pub subject: Subject,
}

#[derive(Default)]
pub struct Listing {
    pub repo: usize,
    /// The heads to check, in order.
    pub due: Vec<Head>,
    /// The heads that have their verdict.
    pub settled: BTreeSet<String>,
    /// What kept the repo from being polled in full.
    pub faults: Vec<String>,
    pub is_unreachable: bool,
    /// `None` if the last poll saw the same.
    pub changed_health: Option<Health>,
}

pub struct Lister<'a> {
    pub config: &'a Config,
    pub store: &'a Store,
    pub github: &'a GitHub,
    pub prs: bool,
}

impl Lister<'_> {
    pub fn list(&self, index: usize) -> Listing {
        let records = self.store.repo(self.config.repos[index].name());
        let before = records.health();
        let mut listing = Listing { repo: index, ..Listing::default() };
        let mut health = self.survey(&records, &before, &mut listing).unwrap_or_else(|error| {
            listing.faults.push(error::explain(&error));
            listing.is_unreachable = true;
            Health { problems: Vec::new(), branches: None, ..before.clone() }
        });
        health.problems.extend(listing.faults.iter().cloned());
        Listing { changed_health: (health != before).then_some(health), ..listing }
    }

    fn survey(
        &self,
        records: &RepoStore,
        before: &Health,
        listing: &mut Listing,
    ) -> Result<Health> {
        let repo = &self.config.repos[listing.repo];
        let workdir = Workdir::of_repo(self.config, repo, records.clone());
        // A workdir that is no checkout explains a failed listing better than git does.
        let listed = workdir.remote().heads(repo.branches.is_none());
        let heads = listed.or_else(|error| {
            workdir.verify().and(Err(error).context("could not list origin's branches"))
        })?;

        let mut health = Health { results_bytes: records.results().bytes(), ..Health::default() };
        let mut candidates = Vec::new();
        let (watched, faults) = repo.watched(heads.default.as_deref(), &heads.branches);
        listing.faults.extend(faults.into_iter().map(|fault| error::explain(&fault.into())));
        for branch in watched {
            health.watched.insert(branch.to_owned(), heads.branches[branch].clone());
            candidates.push((Tier::Branch, Subject::named(&heads.branches[branch], branch)));
        }
        if self.prs || repo.prs {
            match self.pull_requests(repo, &mut health.passed_over) {
                Ok(pulls) => candidates.extend(pulls),
                Err(rejection) => {
                    listing.faults.push(format!("no pull requests this time: {rejection}"));
                }
            }
        }
        health.branches = Some(heads.branches.into_keys().collect());

        let is_known = |sha: &str| {
            before.results_bytes == health.results_bytes && before.settled.contains(sha)
        };
        let shas = candidates.iter().map(|(_, subject)| subject.sha.as_str());
        let attempts = records.results().attempts(shas.filter(|sha| !is_known(sha)))?;
        let mut seen = HashSet::new();
        for (tier, subject) in candidates.iter().filter(|(_, subject)| seen.insert(&subject.sha)) {
            match attempts
                .get(subject.sha.as_str())
                .map_or(Need::Nothing, |rows| history::need(repo, records, rows))
            {
                Need::Check => listing.due.push(Head {
                    repo: listing.repo,
                    tier: *tier,
                    subject: subject.clone(),
                }),
                Need::Nothing => drop(listing.settled.insert(subject.sha.clone())),
                Need::Tools(missing) => {
                    health.problems = missing.iter().map(ToString::to_string).collect();
                }
            }
        }
        health.settled.clone_from(&listing.settled);
        Ok(health)
    }
}
