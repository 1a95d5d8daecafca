//! Whether a workflow starts, and by which event.

use serde_json::json;

use super::Mistake;
use super::expression::Value;
use super::filter::Filter;
use super::yaml::Node;

/// A pull request from one of the repo's own branches, or a commit that counts as one.
#[derive(Debug, Clone)]
pub struct PullRequest {
    /// `owner/repo`.
    pub repository: String,
    pub base: String,
    pub branch: Option<String>,
}

impl PullRequest {
    /// The `github` context of the event by which `on` starts a workflow. A workflow that only a push of
    /// the branch would start runs too, and none runs twice.
    pub(super) fn start(&self, on: &Node) -> Result<Option<Value>, Mistake> {
        if let Some(filters) = event(on, "pull_request")
            && passes(filters, "branches", &self.base)?
            && is_for_new_commits(filters)
        {
            return Ok(Some(self.context(None)));
        }
        let Some((filters, branch)) = event(on, "push").zip(self.branch.as_deref()) else {
            return Ok(None);
        };
        let names =
            |kind: &str| filters.entries().iter().any(|(key, _)| key.text().starts_with(kind));
        let starts = (names("branches") || !names("tags")) && passes(filters, "branches", branch)?;
        Ok(starts.then(|| self.context(Some(branch))))
    }

    fn context(&self, pushed: Option<&str>) -> Value {
        let Self { repository, base, branch } = self;
        let owner = repository.split('/').next();
        let repo = json!({ "full_name": repository, "default_branch": base, "fork": false, "owner": { "login": owner } });
        let mut github = json!({ "repository": repository, "repository_owner": owner, "event": { "repository": repo } });
        if let Some(branch) = pushed {
            (github["event_name"], github["ref_name"]) = ("push".into(), branch.into());
            github["ref"] = format!("refs/heads/{branch}").into();
        } else {
            (github["event_name"], github["ref"]) =
                ("pull_request".into(), "refs/pull/0/merge".into());
            (github["base_ref"], github["head_ref"]) = (json!(base), json!(branch));
            github["event"]["pull_request"] = json!({ "draft": false, "base": { "ref": base, "repo": repo }, "head": { "ref": branch, "repo": repo } });
        }
        github.into()
    }
}

/// What `on` says of the event, if it names it. That may be nothing.
pub(super) fn event<'a>(on: &'a Node, name: &str) -> Option<&'a Node> {
    on.get(name).or_else(|| on.items().iter().find(|item| item.text() == name))
}

/// By `key` or by its `-ignore` form, which never stand together.
fn passes(filters: &Node, key: &str, name: &str) -> Result<bool, Mistake> {
    let takes_in = |patterns: &Node| {
        let filter = Filter::new(patterns.items().iter().map(Node::text));
        filter.map(|filter| filter.takes_in(name)).or_else(|what| Mistake::at(patterns.line, what))
    };
    match (filters.get(key), filters.get(&format!("{key}-ignore"))) {
        (Some(_), Some(both)) => {
            Mistake::at(both.line, format!("`{key}` and `{key}-ignore` cannot stand together"))
        }
        (Some(wanted), None) => takes_in(wanted),
        (None, Some(ignored)) => takes_in(ignored).map(|is_ignored| !is_ignored),
        (None, None) => Ok(true),
    }
}

/// False for a workflow that answers only a label, say, or the closing.
fn is_for_new_commits(filters: &Node) -> bool {
    let is_new_commit = |kind: &Node| matches!(&*kind.text(), "opened" | "synchronize");
    filters.get("types").is_none_or(|types| types.items().iter().any(is_new_commit))
}
