//! Whose pull requests would get no status, which nothing on GitHub tells them.

use std::collections::BTreeSet;

use crate::config::{Config, Repo};
use crate::engine::poll::is_author_allowed;
use crate::error::Problem;
use crate::github::GitHub;
use crate::text;

/// `None` if nobody is passed over, or GitHub cannot say.
pub fn passed_over(config: &Config, repo: &Repo) -> Option<Problem> {
    let github = repo.prs.then(|| GitHub::new(config.network_timeout()))?;
    let is_public = !github.repository(&repo.slug).ok()?.private;
    let pulls = github.pull_requests(&repo.slug).ok()?;
    let logins: BTreeSet<String> = (pulls.into_iter().filter(|pull| !pull.is_cross_repository))
        .filter(|pull| !is_author_allowed(&pull.author, is_public, &repo.pr_authors))
        .map(|pull| pull.author.login)
        .collect();
    let cause = if !logins.is_empty() {
        let names = text::some_of(&Vec::from_iter(logins));
        format!("pull requests by {} get no status", text::printable(&names))
    } else if is_public && repo.pr_authors.is_empty() {
        "the repo is public, so no pull request gets a status yet".to_owned()
    } else {
        return None;
    };
    Some(Problem::failed(cause, "list the logins that you trust in the repo's `pr_authors`"))
}
