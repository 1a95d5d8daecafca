//! Asking origins for their heads, and finding those that need a check.

use std::collections::{BTreeSet, HashMap, HashSet};

use anyhow::Result;

use crate::config::{Config, PrCheck, Repo};
use crate::engine::deploy;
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
    /// Those to deploy.
    pub deploys: Vec<Head>,
    /// The heads that have their verdict.
    pub settled: BTreeSet<Sha>,
    /// Those of them for which GitHub shows something else.
    pub outdated: Vec<Sha>,
    /// What kept the repo from being polled in full.
    pub faults: Vec<String>,
    pub health: Health,
    pub has_health_changed: bool,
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
            deploys: Vec::new(),
            settled: BTreeSet::new(),
            outdated: Vec::new(),
            faults: Vec::new(),
            health: Health::default(),
            has_health_changed: false,
        };
        let mut health =
            self.survey(&records, &before, pulls, &mut listing).unwrap_or_else(|error| {
                listing.faults.push(error::explain(&error));
                Health { problems: Vec::new(), branches: None, ..before.clone() }
            });
        health.problems.extend(listing.faults.iter().cloned());
        Listing { has_health_changed: health != before, health, ..listing }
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
        let mut heads = self.pull_requests(pulls, &refs, &mut health, listing);
        // Those that we could not see are open for all we know. Left unasked, we go by their branches.
        let is_unseen = |pull: &&Subject| match (pulls, &listing.pulls) {
            (_, OpenPulls::Unknown) => true,
            (PullsWanted::All, _) => false,
            _ => {
                refs.head_of(pull) == pull.commit()
                    && heads.iter().all(|head| head.subject.name() != pull.name())
            }
        };
        let unseen: Vec<Subject> = before.pulls.iter().filter(is_unseen).cloned().collect();
        // GitHub may be slow to name a pull request's new head, which must not pass alone meanwhile.
        let known = heads.iter().map(|head| &head.subject).chain(&unseen);
        let of_pulls: HashSet<String> = known.map(|pull| pull.reference.clone()).collect();
        let is_on_its_own =
            |it: &&Head| it.tier == Tier::NamedBranch || !of_pulls.contains(&it.subject.reference);
        heads.extend(listing.branches.iter().filter(is_on_its_own).cloned());
        let heads = one_for_each_run(heads);
        let subjects =
            heads.iter().map(|head| &head.subject).filter(|it| it.pull_request().is_some());
        health.pulls = subjects.cloned().chain(unseen).collect();
        sort_out(&heads, records, before, &mut health, listing)?;
        for Head { subject, .. } in
            listing.branches.iter().filter(|it| it.tier == Tier::NamedBranch)
        {
            if repo.deploys(&subject.reference, refs.default_branch())
                && let Some(subject) = subject.deploy()
                && deploy::is_due(records, &records.known_deploys(), &subject)?
            {
                listing.deploys.push(Head {
                    repo: repo.name().to_owned(),
                    subject,
                    tier: Tier::Deploy,
                });
            }
        }
        listing.refs = Some(refs);
        Ok(health)
    }
}

/// Each named branch gets its own run, and so does each base that the commit is to be merged into. Any
/// of those does for a topic branch.
fn one_for_each_run(mut heads: Vec<Head>) -> Vec<Head> {
    heads.sort_by_key(|head| (head.tier != Tier::NamedBranch, head.tier == Tier::TopicBranch));
    let (mut earlier, mut keys) = (HashMap::<Sha, Vec<Head>>::new(), HashSet::new());
    heads.retain(|head| {
        let earlier = earlier.entry(head.sha().clone()).or_default();
        let is_kept = !earlier.iter().any(|it| stands_for(it, head)) && keys.insert(head.key());
        earlier.extend(is_kept.then(|| head.clone()));
        is_kept
    });
    heads
}

/// Whether one head's run does for another of the same commit. A named branch's own pull request is not
/// merged, since its check would go by the branch's name and may deploy.
fn stands_for(head: &Head, Head { subject: other, tier, .. }: &Head) -> bool {
    let branch = &head.subject.reference;
    let has_no_merge = other.base.as_ref().is_none_or(|base| base.branch == *branch);
    match (head.tier, tier) {
        (_, Tier::TopicBranch) => true,
        (Tier::NamedBranch, Tier::PullRequest | Tier::Draft) => {
            has_no_merge || other.reference == *branch
        }
        _ => false,
    }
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
            Need::NotYet => drop(listing.settled.insert(head.sha().clone())),
            Need::Nothing => {
                health.answered.insert(head.key());
                let is_new = !was_answered(head);
                if listing.settled.insert(head.sha().clone())
                    && rows.is_some_and(|rows| is_outdated(records, rows, is_new, before, health))
                {
                    listing.outdated.push(head.sha().clone());
                }
            }
        }
    }
    Ok(())
}

/// Whether GitHub shows something other than the commit's verdict: the context has been changed, or a
/// pull request whose red stands has been closed or opened again.
fn is_outdated(
    records: &RepoStore,
    rows: &[Row],
    is_new: bool,
    before: &Health,
    now: &Health,
) -> bool {
    let verdict = records.verdict_given(rows, now);
    let is_renamed = |run: Run| {
        let context = run.context.as_deref().or(before.context.as_deref());
        context.or(Some(Config::DEFAULT_CONTEXT)) != now.context.as_deref()
    };
    verdict != records.verdict_given(rows, before)
        || verdict
            .filter(|_| is_new)
            .and_then(|row| records.record_of(&row))
            .is_some_and(is_renamed)
}
