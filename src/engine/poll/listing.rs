//! Asking origins for their heads, and finding those that need a check.

use std::collections::{BTreeSet, HashMap, HashSet};

use anyhow::Result;

use crate::config::{Config, PrCheck, Repo};
use crate::engine::history::{self, Need};
use crate::error;
use crate::git::refs::Refs;
use crate::github::GitHub;
use crate::model::{Head, Recheck, Run, Sha, Subject, Tier, Trigger};
use crate::store::health::Health;
use crate::store::results::Row;
use crate::store::{RepoStore, Store};
use crate::workspace::CommitSource;

pub enum PullsWanted {
    None,
    /// Those with these numbers, which an earlier `poll --prs` has left in the queue.
    Only(Vec<u64>),
    All,
}

pub enum OpenPulls {
    NotAskedFor,
    /// GitHub could not say.
    Unknown,
    /// Even those that polls pass over.
    Listed(Vec<Subject>),
}

pub struct Listing<'a> {
    pub repo: &'a Repo,
    /// `None` if origin could not be asked.
    pub refs: Option<Refs>,
    /// The heads of the watched branches.
    pub branches: Vec<Head>,
    pub pulls: OpenPulls,
    /// The heads to check, in order.
    pub due: Vec<Head>,
    /// The heads that have their verdict.
    pub settled: BTreeSet<Sha>,
    /// Their runs, where GitHub shows something else.
    pub outdated: Vec<Run>,
    /// What kept the repo from being polled in full.
    pub faults: Vec<String>,
    /// `None` if the last poll saw the same.
    pub changed_health: Option<Health>,
}

pub struct Lister<'a> {
    pub config: &'a Config,
    pub store: &'a Store,
    pub github: &'a GitHub,
}

impl Lister<'_> {
    pub fn list<'a>(&self, repo: &'a Repo, pulls: &PullsWanted) -> Listing<'a> {
        let records = self.store.repo(repo.name());
        let before = records.health();
        let mut listing = Listing {
            repo,
            refs: None,
            branches: Vec::new(),
            pulls: OpenPulls::NotAskedFor,
            due: Vec::new(),
            settled: BTreeSet::new(),
            outdated: Vec::new(),
            faults: Vec::new(),
            changed_health: None,
        };
        let mut health =
            self.survey(&records, &before, pulls, &mut listing).unwrap_or_else(|error| {
                listing.faults.push(error::explain(&error));
                Health { problems: Vec::new(), branches: None, ..before.clone() }
            });
        health.problems.extend(listing.faults.iter().cloned());
        Listing { changed_health: (health != before).then_some(health), ..listing }
    }

    fn survey(
        &self,
        records: &RepoStore,
        before: &Health,
        pulls: &PullsWanted,
        listing: &mut Listing<'_>,
    ) -> Result<Health> {
        let repo = listing.repo;
        let source = CommitSource::of_repo(self.config, repo, records.clone());
        let refs = source.list(repo.needs_default_branch())?;

        let mut health = Health {
            branches: Some(refs.branches().map(|(name, _)| name.to_owned()).collect()),
            follows_bases: repo.pr_check == PrCheck::Follow,
            visibility: before.visibility.clone(),
            context: Some(self.config.context_of(repo).to_owned()),
            results_bytes: records.results().bytes(),
            ..Health::default()
        };
        let (watched, faults) = repo.watched(refs.default_branch(), &refs.branch_names());
        listing.faults.extend(faults.into_iter().map(|fault| error::explain(&fault.into())));
        for (branch, sha) in watched.into_iter().filter_map(|it| Some((it, refs.branch(it)?))) {
            health.watched.insert(branch.to_owned(), sha.clone());
            let trigger = repo.trigger_of(branch, refs.default_branch());
            let is_named = trigger == Trigger::NamedBranch;
            health.named.extend(is_named.then(|| branch.to_owned()));
            let tier = if is_named { Tier::NamedBranch } else { Tier::TopicBranch };
            let subject = Subject::of_ref(sha.clone(), branch, trigger);
            listing.branches.push(Head { repo: repo.name().to_owned(), subject, tier });
        }
        let mut heads = listing.branches.clone();
        heads.extend(self.pull_requests(pulls, &refs, &mut health, listing));
        let heads = one_for_each_run(heads);

        let subjects = heads.iter().map(|head| &head.subject);
        health.pulls = subjects.filter(|it| it.pull_request().is_some()).cloned().collect();
        if !matches!((pulls, &listing.pulls), (PullsWanted::All, OpenPulls::Listed(_))) {
            // Those that we could not see are open for all we know, unless their branch has moved on.
            let is_unseen = |pull: &&Subject| {
                let is_covered = |head: &Head| {
                    head.tier != Tier::TopicBranch && head.subject.commit() == pull.commit()
                };
                refs.head_of(pull) == pull.commit() && !heads.iter().any(is_covered)
            };
            health.pulls.extend(before.pulls.iter().filter(is_unseen).cloned());
        }
        sort_out(&heads, records, before, &mut health, listing)?;
        listing.refs = Some(refs);
        Ok(health)
    }
}

/// Each named branch gets its own run, and else each base that the commit is to be merged into. One
/// of those does for any other head of the same commit.
fn one_for_each_run(mut heads: Vec<Head>) -> Vec<Head> {
    let rank = |head: &Head| (head.tier != Tier::NamedBranch, head.tier == Tier::TopicBranch);
    heads.sort_by_key(rank);
    let (mut best, mut keys) = (HashMap::new(), HashSet::new());
    heads.retain(|head| {
        *best.entry(head.sha().clone()).or_insert(rank(head)) == rank(head)
            && keys.insert(head.key())
    });
    heads
}

/// Finds which heads are due, and which have their verdict.
fn sort_out(
    heads: &[Head],
    records: &RepoStore,
    before: &Health,
    health: &mut Health,
    listing: &mut Listing<'_>,
) -> Result<()> {
    let was_answered =
        |head: &Head| before.context == health.context && before.answered.contains(&head.key());
    let is_unchanged = before.results_bytes == health.results_bytes
        && (&before.pulls, before.follows_bases) == (&health.pulls, health.follows_bases);
    let unknown = heads.iter().filter(|head| !(is_unchanged && was_answered(head)));
    let attempts = records.results().attempts(unknown.map(Head::sha))?;
    for head in heads {
        let rows = attempts.get(head.sha().as_str());
        let need = |rows: &Vec<_>| history::need(listing.repo, records, &head.subject, rows);
        match rows.map_or(Need::Nothing, need) {
            Need::Recheck(Recheck::Follow) => {
                listing.due.push(Head { tier: Tier::Follow, ..head.clone() });
            }
            Need::Check | Need::Recheck(Recheck::AfterConflict) => listing.due.push(head.clone()),
            Need::Tools(missing) => {
                health.problems = missing.iter().map(ToString::to_string).collect();
            }
            Need::Nothing => {
                health.answered.insert(head.key());
                if let (true, Some(rows)) = (listing.settled.insert(head.sha().clone()), rows) {
                    let is_new = !was_answered(head);
                    listing.outdated.extend(outdated_status(records, rows, is_new, before, health));
                }
            }
        }
    }
    Ok(())
}

/// The run with the commit's verdict, if GitHub does not show that: the context has been changed, or a
/// pull request whose red stands has been closed or opened again.
fn outdated_status(
    records: &RepoStore,
    rows: &[Row],
    is_new: bool,
    before: &Health,
    now: &Health,
) -> Option<Run> {
    let verdict = records.verdict_given(rows, || now)?;
    let has_changed = records.verdict_given(rows, || before)? != verdict;
    let run = (is_new || has_changed).then(|| records.record_of(&verdict))??;
    let context = run.context.as_deref().or(before.context.as_deref());
    let is_renamed = context.or(Some(Config::DEFAULT_CONTEXT)) != now.context.as_deref();
    (has_changed || is_renamed).then_some(run)
}
