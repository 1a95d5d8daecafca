//! A repository's name on GitHub.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// `owner/repo` or `host/owner/repo`, checked so that gh finds nothing in it to expand.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Slug {
    pub host: String,
    pub owner: String,
    pub repo: String,
}

impl Slug {
    pub const PUBLIC_HOST: &str = "github.com";

    /// The slug behind an ssh, scp-like or https remote. A local path has none.
    pub fn from_remote(url: &str) -> Option<Self> {
        let url = gix_url::parse(url).ok()?;
        let host = url.host().filter(|_| url.scheme != gix_url::Scheme::File)?.to_lowercase();
        // `github.com-work` and `github-work` are the usual aliases in an ssh config.
        let is_alias =
            host.starts_with("github.com-") || (host.starts_with("github-") && !host.contains('.'));
        let is_public = is_alias || matches!(host.as_str(), "ssh.github.com" | "www.github.com");
        let host = if is_public { Self::PUBLIC_HOST } else { &host };
        let path = str::from_utf8(&url.path).ok()?.trim_matches('/');
        let (owner, repo) = path.split_once('/')?;
        format!("{host}/{owner}/{repo}").parse().ok()
    }

    /// `owner/repo`.
    pub fn path(&self) -> String {
        format!("{}/{}", self.owner, self.repo)
    }

    pub fn https_remote(&self) -> String {
        format!("{}.git", self.web_url())
    }

    pub fn web_url(&self) -> String {
        format!("https://{}/{}", self.host, self.path())
    }
}

impl FromStr for Slug {
    type Err = String;

    fn from_str(slug: &str) -> Result<Self, String> {
        let is_name = |part: &&str| {
            !matches!(*part, "" | "." | "..")
                && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        };
        let parts: Vec<&str> = slug.strip_suffix(".git").unwrap_or(slug).split('/').collect();
        let (host, owner, repo) = match parts[..] {
            [owner, repo] if parts.iter().all(is_name) => (Self::PUBLIC_HOST, owner, repo),
            [host, owner, repo] if parts.iter().all(is_name) => (host, owner, repo),
            _ => {
                return Err(format!(
                    "`{slug}` is no slug; write `owner/repo` or `host/owner/repo`"
                ));
            }
        };
        Ok(Self { host: host.to_lowercase(), owner: owner.to_owned(), repo: repo.to_owned() })
    }
}

impl fmt::Display for Slug {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.host.as_str() {
            Self::PUBLIC_HOST => f.pad(&self.path()),
            host => f.pad(&format!("{host}/{}", self.path())),
        }
    }
}

/// GitHub ignores case in names.
impl PartialEq for Slug {
    fn eq(&self, other: &Self) -> bool {
        self.host == other.host && self.path().eq_ignore_ascii_case(&other.path())
    }
}

impl Eq for Slug {}

impl TryFrom<String> for Slug {
    type Error = String;

    fn try_from(slug: String) -> Result<Self, String> {
        slug.parse()
    }
}

impl From<Slug> for String {
    fn from(slug: Slug) -> Self {
        slug.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_remote_gives_its_slug() {
        for (url, slug) in [
            ("git@github.com:owner/app.git", Some("owner/app")),
            ("https://user:secret@github.com/owner/app/", Some("owner/app")),
            ("ssh://git@ssh.github.com:443/owner/app.git", Some("owner/app")),
            ("git@github.com-work:owner/app.js", Some("owner/app.js")),
            ("ssh://git@Git.Corp.Example:2222/team/app", Some("git.corp.example/team/app")),
            ("https://github.com/owner/app/tree/main", None),
            ("/srv/app.git", None),
            ("file:///srv/app.git", None),
        ] {
            assert_eq!(Slug::from_remote(url).map(String::from).as_deref(), slug, "{url}");
        }
    }
}
