//! A repo's `deploy`.

use schemars::JsonSchema;
use serde::Deserialize;

use super::Branches;
use super::values::{Span, Text};

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Deploy {
    /// The command to run with `sh -c`.
    pub run: Text,
    /// Names or globs of the branches to deploy. Default: origin's default branch.
    #[schemars(with = "Option<Vec<String>>")]
    pub branches: Option<Branches>,
    /// The limit for the command; 0 is none. Default: the repo's `timeout`.
    pub timeout: Option<Span>,
}

impl From<Text> for Deploy {
    fn from(run: Text) -> Self {
        Self { run, branches: None, timeout: None }
    }
}

impl Deploy {
    /// The branch that `run --deploy` takes when none is named; `None` is origin's default.
    pub fn first_branch(&self) -> Option<&str> {
        self.branches.as_ref()?.names().next()
    }

    /// `default` is origin's default branch.
    pub fn covers(&self, branch: &str, default: Option<&str>) -> bool {
        self.branches.as_ref().map_or(default == Some(branch), |all| all.rank(branch).is_some())
    }
}
