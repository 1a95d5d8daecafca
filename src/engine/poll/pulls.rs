//! Which pull requests may run on this machine.

use std::collections::BTreeSet;

use super::listing::{Lister, Listing, OpenPulls, PullsWanted};
use crate::config::Repo;
use crate::git::refs::Refs;
use crate::github::{Author, PullRequest, Rejection};
use crate::model::{Head, Sha, Subject, Tier};
use crate::store::health::{Health, PassedOver, Visibility};
use crate::store::rate_limit::Quota;

impl Lister<'_> {
    /// The heads of the pull requests that may be checked, oldest first and drafts last.
    pub(super) fn pull_requests(
        &self,
        wanted: &PullsWanted,
        refs: &Refs,
        health: &mut Health,
        listing: &mut Listing<'_>,
    ) -> Vec<Head> {
        let repo = listing.repo;
        if matches!(wanted, PullsWanted::None) {
            return Vec::new();
        }
        let (pulls, is_public) = match self.ask_github(repo, &mut health.visibility) {
            Ok(answer) => answer,
            Err(rejection) => {
                listing.faults.push(format!("no pull requests this time: {rejection}"));
                listing.pulls = OpenPulls::Unknown;
                return Vec::new();
            }
        };
        let (mut open, mut heads) = (Vec::new(), Vec::new());
        for pull in pulls {
            let subject = subject_of(&pull, repo, refs);
            open.extend(subject.clone());
            if let Some(reason) = objection(&pull, is_public, &repo.pr_authors) {
                health.passed_over.push(PassedOver { number: pull.number, reason });
            } else if !matches!(wanted, PullsWanted::Only(some) if !some.contains(&pull.number)) {
                let tier = if pull.is_draft { Tier::Draft } else { Tier::PullRequest };
                heads.extend(subject.map(|subject| Head {
                    repo: repo.name().into(),
                    subject,
                    tier,
                }));
            }
        }
        listing.pulls = OpenPulls::Listed(open);
        heads
    }

    /// The open pull requests, and whether the repo is public.
    fn ask_github(
        &self,
        repo: &Repo,
        known: &mut Option<Visibility>,
    ) -> Result<(Vec<PullRequest>, bool), Rejection> {
        let (slug, limit) = (&repo.slug, |quota| self.store.rate_limit(&repo.slug.host, quota));
        let mut pulls = limit(Quota::GraphQl).allow(|| self.github.pull_requests(slug))?;
        pulls.sort_by_key(|pull| (pull.is_draft, pull.number));
        let own = pulls.iter().filter(|pull| !pull.is_cross_repository);
        let heads: BTreeSet<Sha> = own.filter_map(|pull| pull.head_ref_oid.parse().ok()).collect();
        if heads.iter().any(|head| known.as_ref().is_none_or(|it| !it.asked_for.contains(head))) {
            let asked = limit(Quota::Rest).allow(|| self.github.repository(slug));
            let found = asked.map_err(|rejection| Rejection {
                cause: format!("GitHub cannot say whether the repo is public: {rejection}"),
                ..rejection
            })?;
            *known = Some(Visibility { is_public: !found.private, asked_for: heads });
        }
        Ok((pulls, known.as_ref().is_none_or(|known| known.is_public)))
    }
}

fn subject_of(pull: &PullRequest, repo: &Repo, refs: &Refs) -> Option<Subject> {
    let (head, base) = (pull.head_ref_oid.parse().ok()?, pull.base_ref_name.clone());
    let mut subject = repo.pull_request(pull.number, head, &pull.head_ref_name, base);
    refs.update_base(&mut subject);
    Some(subject)
}

fn objection(pull: &PullRequest, is_public: bool, allowed: &[String]) -> Option<String> {
    let login = &pull.author.login;
    if pull.is_cross_repository {
        Some("from a fork".to_owned())
    } else if pull.head_ref_oid.parse::<Sha>().is_err() {
        Some("GitHub names no commit for it".to_owned())
    } else if is_author_allowed(&pull.author, is_public, allowed) {
        None
    } else if is_bot(&pull.author) {
        Some(format!("by the bot {login}, which is not in pr_authors"))
    } else {
        Some(format!("the repo is public, and {login} is not in pr_authors"))
    }
}

/// `allowed` is the repo's `pr_authors`.
pub fn is_author_allowed(author: &Author, is_public: bool, allowed: &[String]) -> bool {
    !(is_public || is_bot(author)) || allowed.iter().any(|name| is_login_of(author, name))
}

fn is_bot(author: &Author) -> bool {
    author.is_bot || author.login.starts_with("app/")
}

/// gh spells a bot `app/NAME`; GitHub's pages spell it `NAME[bot]` or `NAME`.
fn is_login_of(author: &Author, name: &str) -> bool {
    let spellings = match author.login.strip_prefix("app/") {
        Some("") => return false,
        Some(bot) => vec![author.login.clone(), format!("{bot}[bot]"), bot.to_owned()],
        None => vec![author.login.clone()],
    };
    spellings.iter().any(|spelling| spelling.eq_ignore_ascii_case(name))
}
