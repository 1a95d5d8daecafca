//! A list of branches, as `branches` and `deploy.branches` give it.

use globset::{Glob, GlobBuilder, GlobMatcher};
use serde::Deserialize;

/// Branch names, or globs in which `*` stops at a `/` and `**` does not.
#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "Vec<String>")]
pub struct Branches(Vec<(String, Option<GlobMatcher>)>);

impl Branches {
    pub fn patterns(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(pattern, _)| pattern.as_str())
    }

    /// The globs that take in some of `tags` and none of `branches`.
    pub fn globs_for_tags(&self, branches: &[&str], tags: &[&str]) -> Vec<&str> {
        let globs = self.0.iter().filter_map(|(pattern, glob)| Some((pattern, glob.as_ref()?)));
        let takes_in =
            |glob: &GlobMatcher, names: &[&str]| names.iter().any(|it| glob.is_match(it));
        globs
            .filter(|(_, glob)| takes_in(glob, tags) && !takes_in(glob, branches))
            .map(|(pattern, _)| pattern.as_str())
            .collect()
    }

    /// The entries that name one branch.
    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter(|(_, glob)| glob.is_none()).map(|(name, _)| name.as_str())
    }

    /// The place in the list of the first entry that takes in `branch`.
    pub(super) fn rank(&self, branch: &str) -> Option<usize> {
        self.0.iter().position(|(pattern, glob)| match glob {
            Some(glob) => glob.is_match(branch),
            None => pattern == branch,
        })
    }
}

impl TryFrom<Vec<String>> for Branches {
    type Error = String;

    fn try_from(patterns: Vec<String>) -> Result<Self, Self::Error> {
        let compile = |pattern: String| {
            // git allows none of these three in a branch's name.
            let glob = (pattern.contains(['*', '?', '[']))
                .then(|| GlobBuilder::new(&pattern).literal_separator(true).build())
                .transpose()
                .map_err(|error| format!("{error}; write a name, or a glob such as `release/*`"))?;
            Ok((pattern, glob.as_ref().map(Glob::compile_matcher)))
        };
        patterns.into_iter().map(compile).collect::<Result<_, _>>().map(Self)
    }
}
