//! Calls to git that run no hook, never prompt and move none of the user's refs.

mod checkout;
mod history;
pub mod merge;
pub mod refs;
pub mod remote;
pub mod snapshot;
pub mod survey;

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::model::Sha;
use crate::sys::{Cmd, ProcessRole, Token, paths};

pub use checkout::Checkout;

pub const EMPTY_TREE: &str = "4b825dc642cb6eb9a060e54bf8d69288fbee4904";

/// The mode of a submodule's entry in a tree.
pub const GITLINK_MODE: &str = "160000";

/// Only protocol 2 lets a fetch name any commit.
const SETTINGS: [&str; 3] =
    ["core.hooksPath=/dev/null", "core.fsmonitor=false", "protocol.version=2"];

const ENV: [(&str, &str); 5] = [
    ("GIT_TERMINAL_PROMPT", "0"),
    ("GIT_ASKPASS", ""),
    ("SSH_ASKPASS_REQUIRE", "never"),
    ("GCM_INTERACTIVE", "never"),
    // A replace ref would put other files under the commit's name.
    ("GIT_NO_REPLACE_OBJECTS", "1"),
];

#[derive(Debug, Clone)]
pub struct Git {
    dir: PathBuf,
    settings: Vec<String>,
    env: Vec<(OsString, OsString)>,
}

/// What the pipeline needs to know of a commit.
#[derive(Debug, Clone, serde::Serialize)]
pub struct Commit {
    pub sha: Sha,
    pub tree: String,
    pub is_merge: bool,
    pub title: String,
    #[serde(skip)]
    pub message: String,
    #[serde(skip)]
    pub author: Author,
}

#[derive(Debug, Clone, Default, serde::Serialize)]
pub struct Author {
    pub name: String,
    pub email: String,
    /// As in `2027-01-02T10:25:17+01:00`.
    pub date: String,
}

impl Git {
    /// Acts on the repository that holds `dir`.
    pub fn within(dir: impl Into<PathBuf>) -> Self {
        Self { dir: dir.into(), settings: Vec::new(), env: Vec::new() }
    }

    /// Acts on the repository at `dir` itself, never on one around it.
    pub fn at(dir: &Path) -> Self {
        let real = paths::real(dir);
        Self::within(dir).env("GIT_CEILING_DIRECTORIES", real.parent().unwrap_or(&real))
    }

    /// The same settings, for the repository at `path`, which counts from this one.
    pub fn moved_to(&self, path: &Path) -> Self {
        let mut moved = Self::at(&self.dir.join(path));
        moved.env.splice(..0, self.env.iter().cloned());
        Self { settings: self.settings.clone(), ..moved }
    }

    /// Adds a `key=value` for our calls alone.
    pub fn setting(mut self, setting: impl Into<String>) -> Self {
        self.settings.push(setting.into());
        self
    }

    pub fn env(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        self.env.push((name.into(), value.into()));
        self
    }

    /// Offers any password in `url` to LFS and submodules on its host, for our calls alone.
    pub fn signed_in_as(self, url: &str) -> Self {
        let host_of = |url: &str| url.splitn(4, '/').take(3).collect::<Vec<_>>().join("/");
        let (with, without) = (host_of(url), host_of(&without_credentials(url)));
        if with == without {
            self
        } else {
            self.setting(format!("url.{with}/.insteadOf={without}/"))
        }
    }

    /// Switches LFS on, whether or not the user has run `git lfs install`.
    pub fn with_lfs(self) -> Self {
        self.setting("filter.lfs.process=git-lfs filter-process")
            .setting("filter.lfs.clean=git-lfs clean -- %f")
            .setting("filter.lfs.required=true")
            .env("GIT_LFS_SKIP_SMUDGE", "0")
    }

    /// Leaves LFS files as pointers, and needs no git-lfs.
    pub fn without_lfs(self) -> Self {
        let off = ["process=", "smudge=", "clean=", "required=false"];
        off.into_iter().fold(self, |git, setting| git.setting(format!("filter.lfs.{setting}")))
    }

    /// Lets recovery find these calls if we are killed during one.
    pub fn marked(self, token: &Token) -> Self {
        let (name, value) = token.variable(ProcessRole::Helpers);
        self.env(name, value)
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// `git ARGS…`. Errors name only the first argument, since a later one may hold a password.
    pub fn cmd(&self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Cmd {
        let mut args = args.into_iter().peekable();
        let name = format!("git {}", args.peek().map_or(OsStr::new(""), AsRef::as_ref).display());
        let settings = SETTINGS.into_iter().chain(self.settings.iter().map(String::as_str));
        Cmd::new("git")
            .named(name)
            .arg("-C")
            .arg(&self.dir)
            .args(settings.flat_map(|setting| ["-c", setting]))
            .args(args)
            .envs(ENV)
            .envs(self.env.iter().cloned())
    }

    /// The commit that `revision` names here, if there is one.
    pub fn commit(&self, revision: &str) -> Result<Option<Commit>> {
        let format = "--format=%H%x00%T%x00%P%x00%an%x00%ae%x00%aI%x00%s%x00%B";
        let log = self.cmd(["log", "-1", "--no-show-signature", "--encoding=UTF-8", format]);
        let log = log.args(["--end-of-options", &format!("{revision}^{{commit}}"), "--"]);
        Ok(log.answer()?.and_then(|line| match line.splitn(8, '\0').collect::<Vec<_>>()[..] {
            [sha, tree, parents, name, email, date, title, message] => Some(Commit {
                sha: sha.parse().ok()?,
                tree: tree.to_owned(),
                is_merge: parents.contains(' '),
                title: title.to_owned(),
                message: message.trim_end().to_owned(),
                author: Author { name: name.into(), email: email.into(), date: date.into() },
            }),
            _ => None,
        }))
    }

    /// HEAD's sha; `None` before the first commit.
    pub fn head(&self) -> Result<Option<Sha>> {
        let head = self.cmd(["rev-parse", "--verify", "--quiet", "HEAD"]).answer()?;
        Ok(head.map(Sha::try_from).transpose()?)
    }

    /// Makes HEAD, the index and the tracked files those of `sha`, whatever they were.
    pub fn force_checkout(&self, sha: &Sha) -> Result<()> {
        let checkout = self.cmd(["checkout", "--quiet", "--force", "--no-recurse-submodules"]);
        checkout.arg("--detach").arg(sha).timeout(remote::DOWNLOAD_TIMEOUT).run()
    }

    /// Writes the files of `sha` into the new folder `to`, with no repository around them.
    pub fn export(&self, sha: &Sha, to: &Path) -> Result<()> {
        fs_err::create_dir_all(to)?;
        let index = to.with_added_extension("index");
        let git = self.clone().setting("core.autocrlf=false").without_lfs();
        let read = git.cmd(["read-tree", "-u", "--reset"]).arg(sha).env("GIT_WORK_TREE", to);
        read.env("GIT_INDEX_FILE", &index).run()?;
        Ok(fs_err::remove_file(index)?)
    }

    /// The URL of `origin` as the user wrote it.
    pub fn origin(&self) -> Result<Option<String>> {
        self.cmd(["config", "--get", "remote.origin.url"]).answer()
    }

    /// The same, with a local path made absolute.
    pub fn origin_in_full(&self) -> Result<Option<String>> {
        Ok(self.origin()?.map(|url| absolute_url(&self.dir, &url)))
    }

    /// This working tree's own git folder. It starts no process, so `dir` must be the tree's top.
    pub fn git_dir(&self) -> PathBuf {
        let dot_git = self.dir.join(".git");
        // In a linked worktree or a submodule it is a file that names the folder.
        let pointer = std::fs::read_to_string(&dot_git).unwrap_or_default();
        pointer
            .strip_prefix("gitdir: ")
            .map_or(dot_git, |path| self.dir.join(path.trim_end_matches(['\r', '\n'])))
    }
}

/// The URL of a remote of the checkout at `top`, with a local path made absolute.
pub fn absolute_url(top: &Path, url: &str) -> String {
    top.join(url).canonicalize().map_or_else(|_| url.to_owned(), |path| path.display().to_string())
}

/// An http(s) URL less any user and password, which a check could read in the clone's config.
pub fn without_credentials(url: &str) -> String {
    match url.split_once("://") {
        Some((scheme @ ("http" | "https"), rest)) => {
            let at = rest.split('/').next().and_then(|authority| authority.rfind('@'));
            format!("{scheme}://{}", &rest[at.map_or(0, |at| at + 1)..])
        }
        _ => url.to_owned(),
    }
}

/// A value or a subsection, as a config file must spell it.
pub fn config_text(value: &str) -> String {
    format!("\"{}\"", value.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"))
}
