//! The workdir: bringing it to exactly one commit, and leaving it as it was found.

mod fetch;
mod place;
mod restore;
mod tree;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, bail};

use self::tree::Tree;
use crate::config::{Config, Repo};
use crate::error::Problem;
use crate::git::remote::Remote;

use crate::git::{Checkout, Git};

use crate::store::RepoStore;
use crate::sys::Token;
use crate::{github, text};

pub use restore::{repair, restore};

/// A checkout can download: LFS files, submodules, the blobs of a partial clone.
const CHECKOUT_TIMEOUT: Duration = Duration::from_mins(30);

#[derive(Clone)]
pub struct Workdir {
    records: RepoStore,
    git: Git,
    source: Source,
    remote: Remote,
}

#[derive(Clone, PartialEq, Eq)]
enum Source {
    /// A checkout or worktree that the user set aside for us.
    Lent,
    /// Our own full clone of the remote.
    Clone,
    /// Our own shallow copy of one of the user's checkouts, whose `origin` it takes.
    Shallow { origin: Option<String> },
}

/// A workdir as it was before a run.
#[derive(Default)]
pub struct Baseline {
    untracked: BTreeSet<String>,
}

/// git for a workdir. LFS is switched on whether or not the user has run `git lfs install`.
fn git_for(path: &Path) -> Git {
    Git::at(path)
        .setting("filter.lfs.process=git-lfs filter-process")
        .setting("filter.lfs.clean=git-lfs clean -- %f")
        .setting("filter.lfs.required=true")
        .env("GIT_LFS_SKIP_SMUDGE", "0")
}

fn force_checkout(git: &Git, sha: &str) -> Result<()> {
    let checkout = git.cmd(["checkout", "--quiet", "--force", "--no-recurse-submodules"]);
    checkout.args(["--detach", sha]).timeout(CHECKOUT_TIMEOUT).run()
}

impl Workdir {
    pub fn of_repo(config: &Config, repo: &Repo, records: RepoStore) -> Self {
        let (path, source) = match &repo.workdir {
            Some(path) => (path.clone(), Source::Lent),
            None => (records.owned_clone(), Source::Clone),
        };
        let sign_in = github::credential_setting(&repo.slug);
        // Our own clone may not exist yet, and a listing does not need it.
        let lister = Git::at(if source == Source::Lent { &path } else { Path::new("/") });
        let remote = Remote {
            git: lister.setting(&sign_in),
            url: repo.remote(),
            timeout: config.network_timeout(),
        };
        Self {
            records,
            git: git_for(&path).setting(sign_in).signed_in_as(&remote.url),
            source,
            remote,
        }
    }

    pub fn shallow(
        config: &Config,
        checkout: &Checkout,
        origin: Option<String>,
        records: RepoStore,
    ) -> Self {
        let url = checkout.top.display().to_string();
        let remote = Remote { git: checkout.git(), url, timeout: config.network_timeout() };
        // Sharing the user's LFS store brings the files of a commit that is not pushed yet.
        let lfs = format!("lfs.storage={}", checkout.common_dir().join("lfs").display());
        let git = git_for(&records.shallow_clone())
            .setting(lfs)
            .signed_in_as(origin.as_deref().unwrap_or_default());
        Self { records, git, source: Source::Shallow { origin }, remote }
    }

    pub(super) fn marked(&self, token: &Token) -> Self {
        Self { git: self.git.clone().marked(token), ..self.clone() }
    }

    pub fn path(&self) -> &Path {
        self.git.dir()
    }

    pub fn git(&self) -> &Git {
        &self.git
    }

    /// Where heads are listed.
    pub fn remote(&self) -> &Remote {
        &self.remote
    }

    fn is_owned(&self) -> bool {
        self.source != Source::Lent
    }

    /// Refuses a lent workdir that is no checkout.
    pub fn verify(&self) -> Result<()> {
        let (path, shown) = (self.path(), self.path().display());
        if self.is_owned() {
            return Ok(());
        }
        let asked = self.git.cmd(["rev-parse", "--show-toplevel"]).output()?;
        let top = PathBuf::from(String::from_utf8_lossy(&asked.stdout).trim_end_matches('\n'));
        let fault = match path.canonicalize() {
            Ok(real) if real == top => return Ok(()),
            Ok(_) if path.join(".git").exists() => format!("cannot be used: {}", asked.stderr),
            Ok(_) => "is not the top folder of a git checkout".to_owned(),
            Err(_) => "does not exist".to_owned(),
        };
        let path = text::quoted_path(path);
        bail!(Problem::refused(
            format!("the workdir {shown} {fault}"),
            format!(
                "make it with `git -C YOUR_CLONE worktree add --force --detach {path}`, or leave \
                 `workdir` out and local-ci makes a clone of its own"
            ),
        ))
    }

    /// The tracked files that differ from HEAD, in submodules too.
    pub(super) fn modified(&self) -> Result<Vec<String>> {
        if !self.path().join(".gitmodules").exists() {
            return Ok(self
                .git
                .modified()?
                .iter()
                .map(|path| path.display().to_string())
                .collect());
        }
        Ok(Tree::survey_all(&self.git)?
            .iter()
            .flat_map(|tree| tree.names(&tree.modified))
            .collect())
    }

    /// Refuses a lent workdir that holds changes which are not ours. It touches nothing.
    pub fn inspect(&self) -> Result<Baseline> {
        if self.is_owned() {
            return Ok(Baseline::default());
        }
        self.verify()?;
        let trees = Tree::survey_all(&self.git)?;
        let refuse = |fault: String, fix: String| {
            Err(Problem::refused(format!("the workdir {} {fault}", self.path().display()), fix)
                .into())
        };
        let git = format!("git -C {}", text::quoted_path(self.path()));
        let modified: Vec<String> =
            trees.iter().flat_map(|tree| tree.names(&tree.modified)).collect();
        let unwatched: Vec<String> =
            trees.iter().flat_map(|tree| tree.names(&tree.unwatched)).collect();
        let index_lock = self.git.git_dir().join("index.lock");
        if !modified.is_empty() {
            let fix =
                format!("keep them with `{git} stash`, or drop them with `{git} reset --hard`");
            refuse(format!("has modified tracked files ({})", text::some_of(&modified)), fix)
        } else if !unwatched.is_empty() {
            let fix = format!(
                "run `{git} sparse-checkout disable`, or `git update-index` with \
                 --no-skip-worktree or --no-assume-unchanged"
            );
            refuse(
                format!("is sparse, or hides files from git ({})", text::some_of(&unwatched)),
                fix,
            )
        } else if index_lock.exists() {
            let fix = format!("if no git is running there, remove {}", index_lock.display());
            refuse("is locked by another git".to_owned(), fix)
        } else {
            Ok(Baseline { untracked: trees.iter().flat_map(Tree::untracked_names).collect() })
        }
    }
}
