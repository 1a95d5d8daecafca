//! Asking origins for their heads, and finding those that need a check.

use std::collections::{BTreeSet, HashSet};

use anyhow::Result;

use crate::config::Config;
use crate::engine::history::{self, Need};
use crate::error;
use crate::github::GitHub;
use crate::model::{Occasion, Run, Sha, Subject, Trigger};
use crate::store::health::Health;
use crate::store::{RepoStore, Store};
use crate::workspace::CommitSource;

/// Earlier tiers go first, across all repos.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Tier {
    NamedBranch,
    PullRequest,
    TopicBranch,
    Draft,
}

#[derive(Debug, Clone)]
pub struct Head {
    /// An index into the config's repos.
    pub repo: usize,
    pub tier: Tier,
    pub sha: Sha,
    pub subject: Subject,
}

impl Head {
    pub fn new(repo: usize, tier: Tier, sha: Sha, reference: &str, trigger: Trigger) -> Self {
        Self { repo, tier, subject: Subject::of_ref(sha.clone(), reference, trigger), sha }
    }

    /// Heads with the same key need one run between them.
    pub fn key(&self) -> (Sha, Occasion) {
        (self.sha.clone(), Occasion::of(&self.subject))
    }
}

#[derive(Default)]
pub struct Listing {
    pub repo: usize,
    /// The heads to check, in order.
    pub due: Vec<Head>,
    /// The heads that have their verdict.
    pub settled: BTreeSet<Sha>,
    /// Their runs, where the verdict went out under a context that has been changed since.
    pub renamed: Vec<Run>,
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
        let source = CommitSource::of_repo(self.config, repo, records.clone());
        let heads = source.list(repo.needs_default_branch())?;

        let mut health = Health { results_bytes: records.results().bytes(), ..Health::default() };
        let mut candidates = Vec::new();
        let (watched, faults) = repo.watched(heads.default_branch(), &heads.branch_names());
        listing.faults.extend(faults.into_iter().map(|fault| error::explain(&fault.into())));
        for (branch, sha) in
            watched.into_iter().filter_map(|name| Some((name, heads.branch(name)?)))
        {
            health.watched.insert(branch.to_owned(), sha.clone());
            let trigger = repo.trigger_of(branch, heads.default_branch());
            let is_named = trigger == Trigger::NamedBranch;
            health.named.extend(is_named.then(|| branch.to_owned()));
            let tier = if is_named { Tier::NamedBranch } else { Tier::TopicBranch };
            candidates.push(Head::new(listing.repo, tier, sha.clone(), branch, trigger));
        }
        if self.prs || repo.prs {
            match self.pull_requests(listing.repo, &mut health.passed_over) {
                Ok(pulls) => candidates.extend(pulls),
                Err(rejection) => {
                    listing.faults.push(format!("no pull requests this time: {rejection}"));
                }
            }
        }
        health.branches = Some(heads.branches().map(|(name, _)| name.to_owned()).collect());
        self.sort_out(candidates, records, before, &mut health, listing)?;
        Ok(health)
    }

    /// Finds which heads are due, and which have their verdict.
    fn sort_out(
        &self,
        mut heads: Vec<Head>,
        records: &RepoStore,
        before: &Health,
        health: &mut Health,
        listing: &mut Listing,
    ) -> Result<()> {
        let repo = &self.config.repos[listing.repo];
        let context = self.config.context_of(repo);
        health.context = Some(context.to_owned());
        // Each named branch gets its own run, and one for a commit's first head does for the others.
        heads.sort_by_key(|head| (head.tier != Tier::NamedBranch, head.tier == Tier::TopicBranch));
        let mut seen = HashSet::new();
        heads.retain(|head| seen.insert(head.sha.clone()) || head.tier == Tier::NamedBranch);

        let was_answered =
            |head: &Head| before.context == health.context && before.answered.contains(&head.key());
        let is_unchanged = before.results_bytes == health.results_bytes;
        let unknown = heads.iter().filter(|head| !(is_unchanged && was_answered(head)));
        let attempts = records.results().attempts(unknown.map(|head| &head.sha))?;
        for head in &heads {
            let rows = attempts.get(head.sha.as_str());
            match rows
                .map_or(Need::Nothing, |rows| history::need(repo, records, &head.subject, rows))
            {
                Need::Check => listing.due.push(head.clone()),
                Need::Tools(missing) => {
                    health.problems = missing.iter().map(ToString::to_string).collect();
                }
                Need::Nothing => {
                    health.answered.insert(head.key());
                    let is_new = listing.settled.insert(head.sha.clone()) && !was_answered(head);
                    let row = rows.filter(|_| is_new).and_then(|rows| records.verdict_among(rows));
                    let run = row.and_then(|row| records.record_of(&row));
                    listing.renamed.extend(run.filter(|run| {
                        let known = run.context.as_deref().or(before.context.as_deref());
                        known.unwrap_or(Config::DEFAULT_CONTEXT) != context
                    }));
                }
            }
        }
        Ok(())
    }
}
