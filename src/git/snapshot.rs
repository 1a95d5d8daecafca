//! Pictures of a working tree, taken with a scratch index so that the user's stays as it is.
//!
//! git reads only the files whose times have changed, and new objects go to the scratch folder.

use std::path::{Path, PathBuf};

use anyhow::Result;
use fs_err as fs;
use tempfile::TempDir;

use super::Git;
use super::merge::IDENTITY;
use super::survey::Tracked;
use crate::model::Sha;
use crate::sys::files;

/// Outside a repository nothing says what to ignore.
const NOT_SOURCES: &str =
    "node_modules/\nvendor/\ntarget/\n.venv/\nvenv/\n__pycache__/\n.*_cache/\n";

pub struct Snapshotter {
    git: Git,
    _scratch: TempDir,
}

impl Snapshotter {
    /// `top` is a working tree's top folder, or any folder that no repository holds.
    pub fn new(top: &Path, scratch_parent: &Path) -> Result<Self> {
        let scratch = tempfile::tempdir_in(scratch_parent)?;
        let git = if top.join(".git").exists() {
            Self::over_repository(top, scratch.path())?
        } else {
            Self::over_plain_folder(top, scratch.path())?
        };
        let settings = ["core.splitIndex=false", "core.safecrlf=false", "core.looseCompression=0"];
        let git = settings.into_iter().fold(git, Git::setting);
        Ok(Self { git, _scratch: scratch })
    }

    /// Every file that is not ignored, as it is now.
    pub fn files(&self) -> Result<Vec<Tracked>> {
        self.git.cmd(["add", "--all"]).run()?;
        self.git.tracked()
    }

    /// The id of a tree that holds those of them that git can read.
    pub fn tree(&self) -> Result<String> {
        self.git.cmd(["add", "--all", "--ignore-errors"]).output()?;
        self.git.cmd(["write-tree"]).text()
    }

    /// A commit on top of `head` with the files as they are now, or `head` itself if they are its own.
    /// What `head` lacks of it goes into a pack in the folder `packs`.
    pub fn commit(&self, head: Option<&Sha>, packs: &Path) -> Result<Sha> {
        self.git.cmd(["add", "--all"]).run()?;
        let tree = self.git.cmd(["write-tree"]).text()?;
        if let Some(head) = head
            && self.git.commit(head.as_str())?.is_some_and(|commit| commit.tree == tree)
        {
            return Ok(head.clone());
        }
        let commit = self.git.cmd(["commit-tree", "--no-gpg-sign", "-m", "Uncommitted changes"]);
        let parent = head.into_iter().flat_map(|head| ["-p", head.as_str()]);
        let sha = commit.args(parent).arg(tree).envs(IDENTITY).text()?;
        let revisions = head.map(|head| format!("^{head}")).into_iter().chain([sha.clone()]);
        let pack = self.git.cmd(["pack-objects", "--quiet", "--revs"]).arg(packs.join("pack"));
        pack.input(revisions, b'\n').run()?;
        Ok(sha.parse()?)
    }

    /// A patch from one [`Snapshotter::tree`] to another.
    pub fn patch(&self, from: &str, to: &str) -> Result<Vec<u8>> {
        self.git.cmd(["diff-tree", "-r", "--patch", "--binary", "--no-renames", from, to]).bytes()
    }

    /// The files that differ between two trees, each with its lines added and removed.
    pub fn line_counts(&self, from: &str, to: &str) -> Result<Vec<(PathBuf, usize, usize)>> {
        let diff = self.git.cmd(["diff-tree", "-r", "-z", "--numstat", "--no-renames", from, to]);
        let parse = |row: &std::ffi::OsString| {
            let row = row.to_string_lossy();
            let mut fields = row.splitn(3, '\t');
            // A binary file has a dash for each count.
            let mut count = || fields.next().map(|number| number.parse().unwrap_or(0));
            let (added, removed) = (count()?, count()?);
            Some((fields.next()?.into(), added, removed))
        };
        Ok(diff.fields()?.iter().filter_map(parse).collect())
    }

    /// The repositories inside the last [`Snapshotter::tree`], which holds only their commits.
    pub fn nested_repositories(&self) -> Result<Vec<PathBuf>> {
        let (top, files) = (self.git.dir(), self.git.tracked()?.into_iter());
        Ok(files
            .filter(|file| file.is_checked_out_submodule(top))
            .map(|file| top.join(file.path))
            .collect())
    }

    fn over_repository(top: &Path, scratch: &Path) -> Result<Git> {
        let git = Git::at(top);
        let paths =
            git.cmd(["rev-parse", "--git-path", "index", "--git-path", "objects"]).text()?;
        let (index, objects) = paths.split_once('\n').unwrap_or_default();
        let (index, copy) = (top.join(index), scratch.join("index"));
        if let Some(metadata) = files::if_present(fs::metadata(&index))? {
            fs::copy(&index, &copy)?;
            // git trusts an entry only if it is older than the index, so the copy keeps its age.
            fs::File::open(&copy)?.file().set_modified(metadata.modified()?)?;
        }
        let own_objects = scratch.join("objects");
        fs::create_dir_all(own_objects.join("info"))?;
        let alternate = top.join(objects);
        fs::write(own_objects.join("info/alternates"), alternate.as_os_str().as_encoded_bytes())?;
        Ok(git.env("GIT_INDEX_FILE", copy).env("GIT_OBJECT_DIRECTORY", own_objects))
    }

    fn over_plain_folder(top: &Path, scratch: &Path) -> Result<Git> {
        Git::at(scratch).cmd(["init", "--quiet", "--bare", "--template="]).run()?;
        fs::create_dir(scratch.join("info"))?;
        fs::write(scratch.join("info/exclude"), NOT_SOURCES)?;
        Ok(Git::at(top).env("GIT_DIR", scratch).env("GIT_WORK_TREE", top))
    }
}
