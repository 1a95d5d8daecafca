//! The workdir: bringing it to exactly one commit, and leaving it as it was found.

mod fetch;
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
use crate::git::survey::Change;
use crate::git::{Checkout, EMPTY_TREE, Git};
use crate::store::lease::Lease;
use crate::store::{RepoStore, RunFolder};
use crate::sys::{Token, crash, files};
use crate::{github, text};

pub use restore::restore;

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
        Self { records, git: git_for(&path).setting(sign_in), source, remote }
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
        let git = git_for(&records.shallow_clone()).setting(lfs);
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

    /// Refuses a lent workdir that holds changes which are not ours. It touches nothing.
    pub fn inspect(&self) -> Result<Baseline> {
        if self.is_owned() {
            return Ok(Baseline::default());
        }
        self.verify()?;
        let trees = Tree::survey_all(&self.git)?;
        let refuse = |fault: String, mend: String| {
            Err(Problem::refused(format!("the workdir {} {fault}", self.path().display()), mend)
                .into())
        };
        let git = format!("git -C {}", text::quoted_path(self.path()));
        let modified: Vec<String> =
            trees.iter().flat_map(|tree| tree.names(&tree.modified)).collect();
        let unwatched: Vec<String> =
            trees.iter().flat_map(|tree| tree.names(&tree.unwatched)).collect();
        let index_lock = self.git.git_dir().join("index.lock");
        if !modified.is_empty() {
            let mend =
                format!("keep them with `{git} stash`, or drop them with `{git} reset --hard`");
            refuse(format!("has modified tracked files ({})", text::some_of(&modified)), mend)
        } else if !unwatched.is_empty() {
            let mend = format!(
                "run `{git} sparse-checkout disable`, or `git update-index` with \
                 --no-skip-worktree or --no-assume-unchanged"
            );
            refuse(
                format!("is sparse, or hides files from git ({})", text::some_of(&unwatched)),
                mend,
            )
        } else if index_lock.exists() {
            let mend = format!("if no git is running there, remove {}", index_lock.display());
            refuse("is locked by another git".to_owned(), mend)
        } else {
            Ok(Baseline { untracked: trees.iter().flat_map(Tree::untracked_names).collect() })
        }
    }

    /// Gives a new clone of ours its first files, so that its steps can be seen before any run.
    pub fn fill(&self, sha: Option<&str>) -> Result<()> {
        match sha {
            Some(sha) if self.is_owned() && self.git.head()?.is_none() => {
                force_checkout(&self.git, sha)
            }
            _ => Ok(()),
        }
    }

    /// Puts exactly `sha`'s tracked files in place. From here until [`restore`], whatever changes
    /// in the workdir is ours to undo.
    pub(super) fn check_out(
        &self,
        sha: &str,
        baseline: Baseline,
        folder: &RunFolder,
    ) -> Result<()> {
        let mut lease = Lease {
            workdir: self.path().to_owned(),
            is_owned: self.is_owned(),
            run: folder.id,
            sha: self.git.head()?,
            untracked: baseline.untracked,
        };
        self.records.save_lease(&lease)?;
        if self.is_owned() {
            restore::undo(&self.git, &lease, &folder.displaced())?;
        }
        let changes = self.git.changes(lease.sha.as_deref().unwrap_or(EMPTY_TREE), sha)?;
        self.clear_the_way(&changes, folder)?;
        force_checkout(&self.git, sha)?;
        crash::point("checkout");
        let has_submodules = self.update_submodules()?;
        self.fetch_lfs_files()?;

        lease.sha = Some(sha.to_owned());
        // A file that the last commit ignored and this one does not was still there before.
        if has_submodules || changes.iter().any(|change| change.path.ends_with(".gitignore")) {
            if self.is_owned() {
                restore::undo(&self.git, &lease, &folder.displaced())?;
            } else {
                lease.untracked =
                    Tree::survey_all(&self.git)?.iter().flat_map(Tree::untracked_names).collect();
            }
        }
        self.records.save_lease(&lease)
    }

    /// Moves aside what a forced checkout would write over, and submodules that it would leave.
    fn clear_the_way(&self, changes: &[Change], folder: &RunFolder) -> Result<()> {
        let tracked: BTreeSet<&Path> = changes
            .iter()
            .filter(|change| !change.is_added)
            .map(|change| change.path.as_path())
            .collect();
        for change in changes.iter().filter(|change| change.is_added || change.drops_submodule) {
            let mut path = PathBuf::new();
            for part in &change.path {
                path.push(part);
                let Ok(found) = self.path().join(&path).symlink_metadata() else { break };
                if found.is_dir() && path != change.path {
                    continue;
                }
                if found.is_dir() || !tracked.contains(path.as_path()) {
                    files::move_aside(&self.path().join(&path), &folder.displaced().join(&path))?;
                }
                break;
            }
        }
        Ok(())
    }

    fn update_submodules(&self) -> Result<bool> {
        if !self.path().join(".gitmodules").exists() {
            return Ok(false);
        }
        // `--init` and `sync` write to the config, which a lent worktree shares with the user.
        let git = self.git.clone().setting("submodule.active=.");
        let mut update = git.cmd(["submodule", "update", "--checkout", "--force", "--recursive"]);
        if self.is_owned() {
            git.cmd(["submodule", "sync", "--recursive"]).run()?;
            update = update.arg("--init");
        }
        update.timeout(CHECKOUT_TIMEOUT).run()?;
        // git passes over a submodule that the user's config has switched off.
        let states = git.cmd(["submodule", "status", "--recursive"]).text()?;
        match states.lines().find(|line| !line.starts_with(' ')) {
            Some(line) => bail!("a submodule is not at its commit: {line}"),
            None => Ok(true),
        }
    }

    /// The checkout filled in the LFS files that changed. Others may be pointers from before.
    fn fetch_lfs_files(&self) -> Result<()> {
        let search =
            ["grep", "--cached", "--quiet", "filter=lfs", "--", ":(glob)**/.gitattributes"];
        if self.git.cmd(search).answer()?.is_some() {
            let pull = self.git.cmd(["lfs", "pull", "--include=", "--exclude="]);
            pull.timeout(CHECKOUT_TIMEOUT).run()?;
        }
        Ok(())
    }
}
