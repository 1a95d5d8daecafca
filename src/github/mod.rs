//! GitHub, through `gh`.

mod reply;

use std::time::Duration;

use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::model::{Sha, Slug, State, Status};
use crate::sys::{Cmd, ProcessRole, Token};

pub use reply::{Rejection, Trouble};

/// Each of these puts colour codes or debug lines in what gh prints.
const NOISE: [&str; 4] = ["CLICOLOR_FORCE", "GH_FORCE_TTY", "GH_DEBUG", "DEBUG"];

/// What a commit's check must not see.
pub const TOKEN_VARIABLES: [&str; 4] =
    ["GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"];

/// Lets git fetch over https with gh's sign-in, after any helper of the user's own.
pub fn credential_setting(slug: &Slug) -> String {
    format!("credential.https://{}.helper=!gh auth git-credential", slug.host)
}

#[derive(Debug, Clone)]
pub struct GitHub {
    gh: Cmd,
}

#[derive(Debug, Clone, Deserialize)]
pub struct Repository {
    pub private: bool,
    #[serde(default)]
    pub archived: bool,
    pub permissions: Option<Permissions>,
    /// Differs from the slug after a rename.
    pub full_name: Option<String>,
}

#[derive(Debug, Clone, Deserialize)]
pub struct Permissions {
    pub push: bool,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PullRequest {
    pub number: u64,
    pub head_ref_name: String,
    pub head_ref_oid: String,
    pub base_ref_name: Option<String>,
    pub is_cross_repository: bool,
    #[serde(default)]
    pub is_draft: bool,
    #[serde(default)]
    pub author: Author,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct Author {
    /// `app/NAME` for a bot.
    pub login: String,
    pub is_bot: bool,
}

/// What a workflow may read of a pull request, and a poll has no use for.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PullDetails {
    number: u64,
    pub base_ref_name: Option<String>,
    pub title: String,
    pub body: String,
    pub labels: Vec<serde_json::Value>,
    pub author: Author,
}

/// One page of the latest status under each of a commit's contexts.
#[derive(Default, Deserialize)]
#[serde(default)]
struct CombinedStatus {
    total_count: usize,
    statuses: Vec<PostedStatus>,
}

#[derive(Deserialize)]
struct PostedStatus {
    context: String,
    description: Option<String>,
}

impl GitHub {
    pub fn new(timeout: Duration) -> Self {
        Self::through(Cmd::new("gh"), timeout)
    }

    /// With `gh` set up by the caller, as for another environment.
    pub fn through(gh: Cmd, timeout: Duration) -> Self {
        let quiet = [
            ("GH_NO_UPDATE_NOTIFIER", "1"),
            ("GH_PROMPT_DISABLED", "1"),
            ("GH_TELEMETRY", "false"),
        ];
        Self { gh: gh.without_env(NOISE).envs(quiet).timeout(timeout) }
    }

    /// Lets recovery find these calls if we are killed during one.
    pub fn marked(&self, token: &Token) -> Self {
        Self { gh: self.gh.clone().marked(token, ProcessRole::Helpers) }
    }

    pub fn post(&self, slug: &Slug, sha: &Sha, status: &Status) -> Result<(), Rejection> {
        let fields = [
            Some(format!("state={}", status.state.map_or("pending", State::word))),
            Some(format!("context={}", status.context)),
            Some(format!("description={}", status.description)),
            status.target_url.as_ref().map(|url| format!("target_url={url}")),
        ];
        let path = format!("repos/{}/statuses/{sha}", slug.path());
        // `-f` is literal; `-F` would read a file for a value that starts with `@`.
        let fields = fields.iter().flatten().flat_map(|field| ["-f", field]);
        self.api(slug, ["--method", "POST", &path].into_iter().chain(fields)).map(drop)
    }

    /// The description of the status that the commit has under `context`, if it has one.
    pub fn description_of(
        &self,
        slug: &Slug,
        sha: &Sha,
        context: &str,
    ) -> Result<Option<String>, Rejection> {
        const PER_PAGE: usize = 100;
        let mut page = 0;
        loop {
            page += 1;
            let query = format!("per_page={PER_PAGE}&page={page}");
            let path = format!("repos/{}/commits/{sha}/status?{query}", slug.path());
            let CombinedStatus { total_count, statuses } = parse(&self.api(slug, [&*path])?)?;
            let is_meant = |it: &PostedStatus| it.context.to_lowercase() == context.to_lowercase();
            let found = statuses.into_iter().find(is_meant);
            if found.is_some() || page * PER_PAGE >= total_count {
                return Ok(found.map(|status| status.description.unwrap_or_default()));
            }
        }
    }

    pub fn repository(&self, slug: &Slug) -> Result<Repository, Rejection> {
        parse(&self.api(slug, [format!("repos/{}", slug.path()).as_str()])?)
    }

    /// Every open pull request, newest first.
    pub fn pull_requests(&self, slug: &Slug) -> Result<Vec<PullRequest>, Rejection> {
        let fields = "number,headRefName,headRefOid,baseRefName,isCrossRepository,isDraft,author";
        parse(&reply::body_of(&self.pull_list(slug, fields), &slug.host)?)
    }

    /// Of the pull request from `branch` with this number. They are empty if it has closed.
    pub fn pull_details(
        &self,
        slug: &Slug,
        number: u64,
        branch: &str,
    ) -> Result<PullDetails, Rejection> {
        let list = self
            .pull_list(slug, "number,baseRefName,title,body,labels,author")
            .args(["--head", branch]);
        let all: Vec<PullDetails> = parse(&reply::body_of(&list, &slug.host)?)?;
        Ok(all.into_iter().find(|pull| pull.number == number).unwrap_or_default())
    }

    fn pull_list(&self, slug: &Slug, fields: &str) -> Cmd {
        let list = self.gh.clone().named("gh pr list").args(["pr", "list", "-R"]);
        list.arg(format!("{}/{}", slug.host, slug.path()))
            .args(["--limit", "100000", "--json", fields])
    }

    /// Whether `host` is GitHub: its public site, or a server that gh has a sign-in for.
    pub fn serves(&self, host: &str) -> bool {
        // With an Enterprise token in the environment, gh would send it to any host.
        const OTHER_FORGES: [&str; 7] =
            ["gitlab", "bitbucket", "codeberg", "gitea", "forgejo", "sr.ht", "azure.com"];
        let is_signed_in = || token_of(&self.gh, host).is_some();
        host == Slug::PUBLIC_HOST
            || (!OTHER_FORGES.iter().any(|forge| host.contains(forge)) && is_signed_in())
    }

    /// The token that gh has stored for `host`, whatever the environment says.
    pub fn stored_token(&self, host: &str) -> Option<String> {
        token_of(&self.gh.clone().without_env(TOKEN_VARIABLES), host)
    }

    fn api<'a>(
        &self,
        slug: &Slug,
        args: impl IntoIterator<Item = &'a str>,
    ) -> Result<String, Rejection> {
        let call = self.gh.clone().named("gh api").arg("api").args(args);
        reply::body_of(&call.args(["--hostname", &slug.host, "--include"]), &slug.host)
    }
}

fn token_of(gh: &Cmd, host: &str) -> Option<String> {
    gh.clone().args(["auth", "token", "--hostname", host]).answer().ok()?
}

fn parse<T: DeserializeOwned>(body: &str) -> Result<T, Rejection> {
    serde_json::from_str(body).map_err(|error| Rejection {
        trouble: Trouble::Server,
        cause: format!("gh's answer could not be read: {error}"),
    })
}
