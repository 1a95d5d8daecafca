//! Which pull requests may run on this machine.

use super::listing::{Head, Lister, Tier};
use crate::github::{Author, PullRequest, Rejection};
use crate::model::{Sha, Trigger};
use crate::store::health::PassedOver;
use crate::store::rate_limit::Quota;

impl Lister<'_> {
    /// The heads of the pull requests that may be checked, oldest first and drafts last.
    pub(super) fn pull_requests(
        &self,
        index: usize,
        passed_over: &mut Vec<PassedOver>,
    ) -> Result<Vec<Head>, Rejection> {
        let repo = &self.config.repos[index];
        let (slug, limit) = (&repo.slug, |quota| self.store.rate_limit(&repo.slug.host, quota));
        let mut pulls = limit(Quota::GraphQl).allow(|| self.github.pull_requests(slug))?;
        pulls.sort_by_key(|pull| (pull.is_draft, pull.number));
        let is_public = pulls.iter().any(|pull| !pull.is_cross_repository)
            && !limit(Quota::Rest)
                .allow(|| self.github.repository(slug))
                .map_err(|rejection| Rejection {
                    cause: format!("GitHub cannot say whether the repo is public: {rejection}"),
                    ..rejection
                })?
                .private;

        let mut heads = Vec::new();
        for pull in pulls {
            if let Some(reason) = objection(&pull, is_public, &repo.pr_authors) {
                passed_over.push(PassedOver { number: pull.number, reason });
                continue;
            }
            let tier = if pull.is_draft { Tier::Draft } else { Tier::PullRequest };
            let trigger = Trigger::PullRequest(pull.number);
            let head = |sha| Head::new(index, tier, sha, &pull.head_ref_name, trigger);
            heads.extend(pull.head_ref_oid.parse().map(head));
        }
        Ok(heads)
    }
}

fn objection(pull: &PullRequest, is_public: bool, allowed: &[String]) -> Option<String> {
    let login = &pull.author.login;
    let is_listed = allowed.iter().any(|name| is_login_of(&pull.author, name));
    if pull.is_cross_repository {
        Some("from a fork".to_owned())
    } else if pull.head_ref_oid.parse::<Sha>().is_err() {
        Some("GitHub names no commit for it".to_owned())
    } else if is_listed {
        None
    } else if pull.author.is_bot || login.starts_with("app/") {
        Some(format!("by the bot {login}, which is not in pr_authors"))
    } else {
        is_public.then(|| format!("the repo is public, and {login} is not in pr_authors"))
    }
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
