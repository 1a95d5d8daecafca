//! The `github` context, with the fields of each event that workflows commonly read.

use serde_json::{Value as Json, json};

use super::expression::Value;
use super::file::Workflow;
use super::trigger::{Change, GitHubEvent};
use super::yaml::Node;
use crate::git::Commit;
use crate::github::PullDetails;
use crate::model::{RunId, Sha, Slug};

/// What git, GitHub and the records know of a change. A forecast does without.
#[derive(Debug, Clone, Default)]
pub struct Particulars {
    /// What is checked out, which may be a merge or a snapshot.
    pub commit: Option<Commit>,
    /// What it is compared with: the branch's last green commit, or the head of the base.
    pub before: Option<Sha>,
    /// The files that `paths` go by. `None` is all of them.
    pub changed: Option<Vec<String>>,
    pub run: RunId,
    pub attempt: usize,
}

pub(super) fn github(
    event: GitHubEvent,
    change: &Change,
    more: &Particulars,
    workflow: &Workflow,
) -> Value {
    let (branch, slug) = (&change.subject.reference, change.slug.as_ref());
    let (full_ref, short_ref) = match event {
        GitHubEvent::PullRequest => {
            let short = format!("{}/merge", change.subject.pull_request().unwrap_or(0));
            (format!("refs/pull/{short}"), short)
        }
        GitHubEvent::Push | GitHubEvent::MergeGroup => {
            (format!("refs/heads/{branch}"), branch.clone())
        }
    };
    let (head_ref, base_ref) =
        if event == GitHubEvent::PullRequest { (&**branch, change.base()) } else { ("", "") };
    let (repository, host) =
        (slug.map(Slug::path).unwrap_or_default(), slug.map_or(Slug::PUBLIC_HOST, |it| &it.host));
    let (api, graphql) = if host == Slug::PUBLIC_HOST {
        (format!("https://api.{host}"), format!("https://api.{host}/graphql"))
    } else {
        (format!("https://{host}/api/v3"), format!("https://{host}/api/graphql"))
    };
    json!({
        "event_name": event.name(), "event": payload(event, change, more),
        "sha": sha_of(more), "ref": full_ref, "ref_name": short_ref, "ref_type": "branch", "ref_protected": false,
        "head_ref": head_ref, "base_ref": base_ref,
        "repository": repository, "repository_owner": slug.map_or("", |it| &it.owner),
        "server_url": format!("https://{host}"), "api_url": api, "graphql_url": graphql,
        "actor": actor(change), "triggering_actor": actor(change), "token": "",
        "run_id": more.run.to_string(), "run_number": more.run.to_string(), "run_attempt": more.attempt.to_string(),
        "workflow": workflow.keys.given("name").map_or_else(|| workflow.path.clone(), Node::text),
        "workflow_ref": format!("{repository}/{}@{full_ref}", workflow.path), "workflow_sha": sha_of(more),
    })
    .into()
}

fn payload(event: GitHubEvent, change: &Change, more: &Particulars) -> Json {
    let (branch, base, sha) = (&change.subject.reference, change.base(), sha_of(more));
    let (slug, user) = (change.slug.as_ref(), json!({ "login": actor(change) }));
    let repo = json!({
        "name": slug.map(|it| &it.repo), "full_name": slug.map(Slug::path), "html_url": slug.map(Slug::web_url),
        "owner": { "login": slug.map(|it| &it.owner) }, "default_branch": change.default_branch, "fork": false,
    });
    let commit = more.commit.as_ref().map(|Commit { sha, tree, message, author, .. }| {
        let person = json!({ "name": author.name, "email": author.email });
        json!({ "id": sha, "tree_id": tree, "message": message, "timestamp": author.date, "author": person })
    });
    let before = more.before.as_ref().map_or_else(|| "0".repeat(40), Sha::to_string);
    let mut payload = match event {
        GitHubEvent::Push => json!({
            "ref": format!("refs/heads/{branch}"), "before": before, "after": sha, "head_commit": commit,
            "commits": Vec::from_iter(&commit), "created": more.before.is_none(), "deleted": false, "forced": false,
        }),
        GitHubEvent::MergeGroup => json!({ "action": "checks_requested", "merge_group": {
            "head_sha": sha, "head_ref": format!("refs/heads/{branch}"), "head_commit": commit,
            "base_sha": before, "base_ref": format!("refs/heads/{base}"),
        } }),
        GitHubEvent::PullRequest => {
            let (number, head) =
                (change.subject.pull_request(), change.subject.commit().map_or(sha, Sha::as_str));
            let PullDetails { title, body, labels, .. } = &change.pull;
            let title = Some(title)
                .filter(|it| !it.is_empty())
                .or(more.commit.as_ref().map(|it| &it.title));
            json!({ "action": "synchronize", "number": number.unwrap_or(0), "after": head, "pull_request": {
                "number": number.unwrap_or(0), "title": title, "body": body, "labels": labels, "user": user,
                "html_url": slug.zip(number).map(|(slug, number)| format!("{}/pull/{number}", slug.web_url())),
                // Marking it as ready starts no run, so jobs that a draft skipped would never run.
                "draft": false, "state": "open", "merged": false,
                "head": { "ref": branch, "sha": head, "repo": repo }, "base": { "ref": base, "sha": before, "repo": repo },
            } })
        }
    };
    (payload["repository"], payload["sender"]) = (repo, user);
    payload
}

fn sha_of(more: &Particulars) -> &str {
    more.commit.as_ref().map_or("", |commit| commit.sha.as_str())
}

/// git does not say who pushed, so only a pull request has one.
fn actor(change: &Change) -> String {
    match &*change.pull.author.login {
        "" => "local-ci".to_owned(),
        login => {
            login.strip_prefix("app/").map_or_else(|| login.to_owned(), |bot| format!("{bot}[bot]"))
        }
    }
}
