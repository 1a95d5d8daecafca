//! Steering `tests/fake-gh`, and reading what it was sent.

use std::collections::HashMap;
use std::fs;
use std::path::PathBuf;

use serde_json::Value;

use super::write;

pub struct FakeGh {
    pub dir: PathBuf,
}

#[derive(Debug, Clone)]
pub struct Posted {
    /// `host/owner/repo`.
    pub repo: String,
    pub sha: String,
    pub state: String,
    pub context: String,
    pub description: String,
    pub target_url: String,
}

impl FakeGh {
    /// Every accepted status, in order.
    pub fn statuses(&self) -> Vec<Posted> {
        let parse = |line: &String| {
            let fields: Vec<String> = line.split('\t').map(String::from).collect();
            let [repo, sha, state, context, description, target_url] = fields.try_into().unwrap();
            Posted { repo, sha, state, context, description, target_url }
        };
        self.lines("statuses").iter().map(parse).collect()
    }

    /// The states posted on one commit, in order.
    pub fn states(&self, sha: &str) -> Vec<String> {
        self.statuses()
            .into_iter()
            .filter(|status| status.sha == sha)
            .map(|status| status.state)
            .collect()
    }

    /// The same as one line, with each `pending` by its description.
    pub fn story(&self, sha: &str) -> String {
        let own = self.statuses().into_iter().filter(|status| status.sha == sha);
        let word = |it: Posted| if it.state == "pending" { it.description } else { it.state };
        own.map(word).collect::<Vec<_>>().join(", ")
    }

    /// Those of the commit's deploys.
    pub fn of_deploys(&self, sha: &str) -> Vec<Posted> {
        let all = self.statuses().into_iter();
        all.filter(|status| status.sha == sha && status.context == "local-ci/deploy").collect()
    }

    #[track_caller]
    pub fn assert_nothing_pending(&self) {
        let shown: HashMap<_, _> = self
            .statuses()
            .into_iter()
            .map(|it| ((it.repo, it.sha, it.context), it.state))
            .collect();
        assert!(!shown.values().any(|state| state == "pending"), "{shown:?}");
    }

    /// What GitHub shows for the commit under the default context.
    #[track_caller]
    pub fn latest(&self, sha: &str) -> Posted {
        let latest = self
            .statuses()
            .into_iter()
            .rfind(|status| status.sha == sha && status.context == "local-ci");
        latest.unwrap_or_else(|| panic!("no status on {sha}"))
    }

    pub fn calls(&self) -> Vec<String> {
        self.lines("calls")
    }

    /// `MODE [TEXT]`, as the script's header describes.
    pub fn fail(&self, how: &str) {
        self.set("fail", how);
    }

    pub fn recover(&self) {
        self.set("fail", "");
    }

    pub fn open_pulls(&self, pulls: &[Value]) {
        self.set("prs.json", &pulls.iter().map(Value::to_string).collect::<Vec<_>>().join("\n"));
    }

    /// Writes one of the files that the script reads.
    pub fn set(&self, file: &str, content: &str) {
        write(&self.dir.join(file), &format!("{content}\n"));
    }

    fn lines(&self, file: &str) -> Vec<String> {
        fs::read_to_string(self.dir.join(file))
            .unwrap_or_default()
            .lines()
            .map(String::from)
            .collect()
    }
}
