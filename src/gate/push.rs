//! A push: from which repository, and of what.

use std::path::{Path, PathBuf};

use crate::git::{Checkout, Git};

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Push {
    pub git_dir: PathBuf,
    pub remote: PushRemote,
    /// What the line has checked out by then, in order. The last that names a commit is HEAD.
    pub checkouts: Vec<String>,
    /// Empty if it only deletes.
    pub sources: Vec<Source>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum PushRemote {
    Named(String),
    /// The one that a bare `git push` goes to.
    Default,
    Unknown,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    /// One commit. HEAD stands in if `revision` names none yet.
    Revision { name: String, revision: String },
    /// Every ref whose full name fits a pattern with one `*`.
    Matching(String),
    /// Refs that the patterns leave out.
    Except(String),
}

impl Source {
    pub fn named(revision: &str) -> Self {
        Self::Revision { name: revision.to_owned(), revision: revision.to_owned() }
    }

    /// The left side of a refspec; `None` for a delete.
    pub fn of_refspec(refspec: &str) -> Option<Self> {
        let refspec = refspec.strip_prefix('+').unwrap_or(refspec);
        let left = refspec.rsplit_once(':').map_or(refspec, |(left, _)| left);
        match left.strip_prefix('^') {
            Some(excluded) => Some(Self::Except(excluded.to_owned())),
            // Only the remote knows which branches match.
            None if refspec == ":" => Some(Self::named("HEAD")),
            None if left.is_empty() => None,
            None if left.contains('*') => Some(Self::Matching(left.to_owned())),
            None => Some(Self::named(left)),
        }
    }
}

/// The git folder that git would use in `dir`, given any `--git-dir`. It starts no process.
pub fn git_dir(dir: &Path, named: Option<&Path>) -> Option<PathBuf> {
    if let Some(named) = named.map(|named| dir.join(named)) {
        let top = named.parent().filter(|_| named.ends_with(".git"));
        return Some(top.map(|top| Git::within(top).git_dir()).unwrap_or(named));
    }
    let real = dir.ancestors().find_map(|folder| folder.canonicalize().ok())?;
    let top = Checkout::top_above(&real)?;
    let is_bare = |folder: &Path| {
        !folder.ends_with(".git") && folder.join("HEAD").is_file() && folder.join("refs").is_dir()
    };
    let bare = real.ancestors().take_while(|folder| *folder != top).find(|folder| is_bare(folder));
    Some(bare.map_or_else(|| Git::within(top).git_dir(), Path::to_owned))
}
