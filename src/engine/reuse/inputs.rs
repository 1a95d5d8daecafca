//! The content of a step's inputs, by git's object ids.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use globset::{GlobBuilder, GlobSet};

use crate::git::snapshot::Snapshotter;
use crate::git::survey::Tracked;
use crate::git::{Checkout, Git};
use crate::model::Step;
use crate::text;

/// Looks at working trees, and keeps what it saw until told that they may have changed.
pub struct Inputs {
    scratch: PathBuf,
    trees: HashMap<PathBuf, (Snapshotter, Option<Vec<Tracked>>)>,
}

/// The inputs of one step at one moment.
pub struct Seen<'a> {
    top: &'a Path,
    files: Vec<&'a Tracked>,
}

impl Inputs {
    pub fn new(scratch: &Path) -> Self {
        Self { scratch: scratch.to_owned(), trees: HashMap::new() }
    }

    pub fn expire(&mut self) {
        for (_, files) in self.trees.values_mut() {
            *files = None;
        }
    }

    /// An error means that the inputs cannot be known, and so the step must run.
    pub fn of<'a>(&'a mut self, step: &'a Step) -> Result<Seen<'a>> {
        let top = Checkout::top_above(&step.project).unwrap_or(&step.project);
        let (snapshotter, files) = match self.trees.entry(top.to_owned()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(unknown) => unknown.insert((Snapshotter::new(top, &self.scratch)?, None)),
        };
        let all = match files {
            Some(files) => files,
            None => files.insert(look(snapshotter, top)?),
        };
        let files = match &step.inputs {
            None => all.iter().collect(),
            Some(globs) => {
                with_link_targets(select(all, globs, step.project.strip_prefix(top)?)?, all, top)
            }
        };
        if let Some(file) =
            files.iter().find(|file| file.is_unwatched && top.join(&file.path).exists())
        {
            bail!("git is told to overlook changes to {}", file.path.display());
        }
        Ok(Seen { top, files })
    }
}

impl Seen<'_> {
    /// The size tells apart what git's ids do not: the same text with other line endings.
    pub fn content(&self) -> String {
        let describe = |file: &&Tracked| {
            let found = self.top.join(&file.path).symlink_metadata().ok();
            let size = found.filter(std::fs::Metadata::is_file).map_or(0, |found| found.len());
            [
                format!("{} {} {size} ", file.mode, file.id).as_bytes(),
                file.path.as_os_str().as_encoded_bytes(),
            ]
            .concat()
        };
        text::digest(self.files.iter().map(describe))
    }

    /// Changes with any write, even one that puts the old content back.
    pub fn writes(&self) -> String {
        let stamp = |file: &&Tracked| match self.top.join(&file.path).symlink_metadata() {
            Ok(found) if !found.is_dir() => {
                format!("{} {}.{}", found.ino(), found.ctime(), found.ctime_nsec())
            }
            _ => String::new(),
        };
        text::digest(self.files.iter().map(stamp))
    }
}

/// A nested repository's id says nothing of edits inside it.
fn look(snapshotter: &Snapshotter, top: &Path) -> Result<Vec<Tracked>> {
    let files = snapshotter.files()?;
    for nested in files.iter().filter(|file| file.is_checked_out_submodule(top)) {
        let status = Git::at(&top.join(&nested.path)).cmd([
            "status",
            "--porcelain",
            "--untracked-files=normal",
        ]);
        let is_clean = status
            .arg("--ignore-submodules=none")
            .env("GIT_OPTIONAL_LOCKS", "0")
            .bytes()?
            .is_empty();
        ensure!(is_clean, "{} has uncommitted changes", nested.path.display());
    }
    Ok(files)
}

/// Submodules always count, since a glob may reach into one.
fn select<'a>(all: &'a [Tracked], globs: &[String], base: &Path) -> Result<Vec<&'a Tracked>> {
    let mut set = GlobSet::builder();
    for glob in globs {
        let anchored = anchor(glob, base)
            .with_context(|| format!("`{glob}` reaches outside the repository"))?;
        // A folder's name stands for all that is in it.
        for pattern in [anchored.join("**"), anchored] {
            set.add(GlobBuilder::new(&pattern.to_string_lossy()).literal_separator(true).build()?);
        }
    }
    let (set, mut is_used, mut hits) = (set.build()?, vec![false; globs.len()], Vec::new());
    let is_input = |file: &&Tracked| {
        set.matches_into(&file.path, &mut hits);
        for hit in &hits {
            is_used[hit / 2] = true;
        }
        !hits.is_empty() || file.is_submodule()
    };
    let files = all.iter().filter(is_input).collect();
    // A slip in a glob would otherwise have the step reused for ever.
    match globs.iter().zip(is_used).find(|(_, is_used)| !is_used) {
        Some((glob, _)) => bail!("`{glob}` in its inputs matches no file that git sees"),
        None => Ok(files),
    }
}

/// A link's own id says nothing of what is read through it.
fn with_link_targets<'a>(
    mut files: Vec<&'a Tracked>,
    all: &'a [Tracked],
    top: &Path,
) -> Vec<&'a Tracked> {
    let (mut next, mut followed) = (0, HashSet::new());
    while let Some(file) = files.get(next) {
        next += 1;
        if file.is_link()
            && let Ok(real) = top.join(&file.path).canonicalize()
            && let Ok(target) = real.strip_prefix(top)
            && followed.insert(target.to_owned())
        {
            files.extend(all.iter().filter(|other| other.path.starts_with(target)));
        }
    }
    files
}

/// `glob`, which counts from `base`, as one that counts from the top.
fn anchor(glob: &str, base: &Path) -> Option<PathBuf> {
    let mut anchored = PathBuf::from(globset::escape(&base.to_string_lossy()));
    for part in Path::new(glob).components() {
        match part {
            Component::Normal(name) => anchored.push(name),
            Component::ParentDir => anchored.pop().then_some(())?,
            _ => {}
        }
    }
    Some(anchored)
}
