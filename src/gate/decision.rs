//! Whether the last local result lets a push through.

use std::fmt;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use anyhow::Result;

use super::ancestry::{self, Kinship};
use super::push::{Push, Source};
use crate::model::Grade;
use crate::store::marker::Marker;
use crate::text;

/// How long a PASS covers later commits: time enough to check, commit and push.
const GRACE: Duration = Duration::from_hours(4);

#[derive(Debug)]
pub struct Block {
    git_dir: PathBuf,
    reason: String,
}

/// `None` allows the push. Only a PASS makes it start git.
pub fn decide(push: &Push) -> Result<Option<Block>> {
    if push.sources.iter().all(|source| matches!(source, Source::Except(_))) {
        return Ok(None);
    }
    let reason = match Marker::read(&push.git_dir) {
        Err(error) => Some(format!("{error:#}")),
        Ok(None) => None,
        Ok(Some(marker)) => match marker.result {
            Grade::Warn | Grade::Skip => None,
            Grade::Fail => Some(format!("the last check ({}) failed", occasion(&marker))),
            Grade::Pass => beyond_pass(push, &marker)?,
        },
    };
    Ok(reason.map(|reason| Block { git_dir: push.git_dir.clone(), reason }))
}

/// What the PASS does not cover, if anything.
fn beyond_pass(push: &Push, marker: &Marker) -> Result<Option<String>> {
    let is_fresh = age(marker) <= GRACE;
    let Some(stray) = ancestry::first_stray(push, marker.sha.as_ref(), is_fresh)? else {
        return Ok(None);
    };
    let fault = match stray.kinship {
        Kinship::Descendant => {
            format!("is a later commit, which a pass covers for only {}", text::duration(GRACE))
        }
        Kinship::Unrelated => "does not build on that commit".to_owned(),
    };
    let (name, sha) = (&stray.name, stray.sha.short());
    Ok(Some(format!("the last check ({}) passed, but {name} ({sha}) {fault}", occasion(marker))))
}

fn age(marker: &Marker) -> Duration {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
    Duration::from_secs(now.saturating_sub(marker.time))
}

fn occasion(marker: &Marker) -> String {
    let age = text::duration(age(marker));
    match &marker.sha {
        None => format!("before the first commit, {age} ago"),
        Some(sha) => format!("at {}, {age} ago", sha.short()),
    }
}

impl Block {
    /// The checkout in which to run the check again.
    pub fn checkout(&self) -> PathBuf {
        // A linked worktree's git folder names its `.git` file.
        let pointer = std::fs::read_to_string(self.git_dir.join("gitdir")).unwrap_or_default();
        let dot_git = self.git_dir.join(pointer.trim_end());
        dot_git.parent().filter(|_| dot_git.ends_with(".git")).unwrap_or(&dot_git).to_owned()
    }
}

impl fmt::Display for Block {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.reason)
    }
}
