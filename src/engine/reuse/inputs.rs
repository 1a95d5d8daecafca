//! The content of a step's inputs, by git's object ids.

use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use globset::{GlobBuilder, GlobSet};
use walkdir::{DirEntry, WalkDir};

use crate::git::snapshot::Snapshotter;
use crate::git::survey::Tracked;
use crate::git::{Checkout, Git};
use crate::model::Step;
use crate::sys::stamp::FileStamp;
use crate::sys::watch::{self, FolderWatch};
use crate::text;

/// Looks at working trees, and keeps what it saw for as long as they stay as they are.
pub struct Inputs {
    scratch: PathBuf,
    is_local: bool,
    trees: HashMap<PathBuf, WatchedTree>,
}

struct WatchedTree {
    snapshotter: Snapshotter,
    watch: FolderWatch,
    /// In git's order, which is that of their bytes.
    files: Vec<Tracked>,
    /// The places in `files` of the submodules.
    submodules: Vec<usize>,
    /// What git does not track, ignored or not. A folder stands for all that is in it.
    untracked: Option<Vec<PathBuf>>,
    is_current: bool,
    /// By a step's folder and globs.
    seen: HashMap<(PathBuf, Option<Vec<String>>), SeenInputs>,
}

/// The inputs of one step at one moment.
pub struct SeenInputs {
    pub content: String,
    /// Changes with any write, even one that puts the old content back.
    pub writes: String,
}

impl Inputs {
    /// `is_local` says that every step runs on this machine.
    pub fn new(scratch: &Path, is_local: bool) -> Self {
        Self { scratch: scratch.to_owned(), is_local, trees: HashMap::new() }
    }

    /// For when a step has run.
    pub fn expire(&mut self) {
        for (top, tree) in &mut self.trees {
            let changes = tree.watch.changes(|| folders_to_watch(top, &tree.files));
            tree.is_current &= changes.is_some_and(|changes| changes.is_empty());
        }
    }

    /// A hash that changes with any write to a file that is not tracked, or that is in a submodule.
    pub fn untracked(&mut self, step: &Step) -> Result<String> {
        let top = top_of(step);
        let tree = self.current_tree(top)?;
        if tree.untracked.is_none() {
            let others =
                Git::at(top).cmd(["ls-files", "--others", "--directory", "-z"]).fields()?;
            let others = others.into_iter().map(|path| top.join(path));
            let submodules = tree.submodules.iter().map(|&at| top.join(&tree.files[at].path));
            tree.untracked = Some(others.chain(submodules).collect());
        }
        let all = (tree.untracked.iter().flatten())
            .flat_map(|root| WalkDir::new(root).follow_root_links(false).sort_by_file_name());
        let stamp = |it: DirEntry| Some(FileStamp::new(it.path(), &it.metadata().ok()?).0);
        Ok(text::digest(all.flatten().filter_map(stamp).map(u64::to_le_bytes)))
    }

    /// A hash of the files that the step's command may name, in any folder: `cd ci && sh setup.sh`.
    pub fn named_by(&mut self, step: &Step) -> Result<String> {
        let (top, Some(command)) = (top_of(step), step.command()) else { return Ok(String::new()) };
        let all = &self.current_tree(top)?.files;
        let is_border = |letter: char| letter.is_whitespace() || "=;&|<>()'\"".contains(letter);
        let words = (command.argv.iter())
            .flat_map(|arg| arg.split(is_border).chain(arg.split(['\'', '"'])));
        let ending = |word: &str| {
            let path = Path::new(word).strip_prefix(top).unwrap_or(Path::new(word));
            path.components().filter(|part| matches!(part, Component::Normal(_))).collect()
        };
        let mut endings: Vec<PathBuf> = words.map(ending).collect();
        endings.retain(|ending| ending.file_name().is_some());
        let named = all.iter().filter(|file| endings.iter().any(|end| file.path.ends_with(end)));
        Ok(SeenInputs::of(&with_link_targets(named.collect(), all, top), top)?.content)
    }

    /// An error means that the inputs cannot be known, and so the step must run.
    pub fn of(&mut self, step: &Step) -> Result<&SeenInputs> {
        let top = top_of(step);
        let tree = self.current_tree(top)?;
        let unseen = match tree.seen.entry((step.project.clone(), step.inputs.clone())) {
            Entry::Occupied(seen) => return Ok(seen.into_mut()),
            Entry::Vacant(unseen) => unseen,
        };
        let all = &tree.files;
        let files = match &step.inputs {
            None => all.iter().collect(),
            Some(globs) => {
                let mut places = select(all, globs, step.project.strip_prefix(top)?)?;
                // Submodules always count, since a glob may reach into one.
                places.extend(&tree.submodules);
                with_link_targets(places.into_iter().map(|place| &all[place]).collect(), all, top)
            }
        };
        Ok(unseen.insert(SeenInputs::of(&files, top)?))
    }

    fn current_tree(&mut self, top: &Path) -> Result<&mut WatchedTree> {
        let tree = match self.trees.entry(top.to_owned()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(unknown) => unknown.insert(WatchedTree {
                snapshotter: Snapshotter::new(top, &self.scratch)?,
                watch: FolderWatch::new(top, self.is_local),
                files: Vec::new(),
                submodules: Vec::new(),
                untracked: None,
                is_current: false,
                seen: HashMap::new(),
            }),
        };
        if !tree.is_current {
            tree.files = look(&tree.snapshotter, top)?;
            tree.submodules =
                (0..tree.files.len()).filter(|&at| tree.files[at].is_submodule()).collect();
            (tree.is_current, tree.untracked, tree.seen) = (true, None, HashMap::new());
        }
        Ok(tree)
    }
}

fn top_of(step: &Step) -> &Path {
    Checkout::top_above(&step.project).unwrap_or(&step.project)
}

impl SeenInputs {
    fn of(files: &[&Tracked], top: &Path) -> Result<Self> {
        let (mut content, mut writes) = (Vec::new(), Vec::new());
        for Tracked { path, mode, id, is_unwatched } in files.iter().copied() {
            let found = top.join(path).symlink_metadata().ok();
            if *is_unwatched && found.is_some() {
                bail!("git is told to overlook changes to {}", path.display());
            }
            // The size tells apart what git's ids do not: the same text with other line endings.
            let size =
                found.as_ref().filter(|found| found.is_file()).map_or(0, std::fs::Metadata::len);
            content.push(
                [format!("{mode} {id} {size} ").as_bytes(), path.as_os_str().as_bytes()].concat(),
            );
            writes.push(found.map_or(0, |found| FileStamp::new(path, &found).0).to_le_bytes());
        }
        Ok(Self { content: text::digest(content), writes: text::digest(writes) })
    }
}

/// Each folder in which git would see a new or changed file.
fn folders_to_watch(top: &Path, files: &[Tracked]) -> Vec<PathBuf> {
    let mut walk = ignore::WalkBuilder::new(top);
    walk.hidden(false).ignore(false).filter_entry(|entry| {
        entry.file_type().is_some_and(|kind| kind.is_dir()) && entry.file_name() != ".git"
    });
    let unignored =
        walk.build().flatten().filter_map(|it| Some(it.path().strip_prefix(top).ok()?.to_owned()));
    unignored.chain(watch::folders_of(files.iter().map(|file| &*file.path))).collect()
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

/// The places in `all` of the files that the globs take in. Only those that start as a glob does are
/// tried, so that a step costs no more than its own inputs.
fn select(all: &[Tracked], globs: &[String], base: &Path) -> Result<BTreeSet<usize>> {
    let mut places = BTreeSet::new();
    for glob in globs {
        let anchored = anchor(glob, base)
            .with_context(|| format!("`{glob}` reaches outside the repository"))?;
        let mut set = GlobSet::builder();
        // A folder's name stands for all that is in it.
        for pattern in [&anchored.join("**"), &anchored] {
            set.add(GlobBuilder::new(&pattern.to_string_lossy()).literal_separator(true).build()?);
        }
        let (set, pattern) = (set.build()?, anchored.as_os_str().as_bytes());
        let start = pattern.split(|byte| b"*?[{\\".contains(byte)).next().unwrap_or_default();
        let name = |place: usize| all[place].path.as_os_str().as_bytes();
        let first = all.partition_point(|file| file.path.as_os_str().as_bytes() < start);
        let near = (first..all.len()).take_while(|&place| name(place).starts_with(start));
        let hits: Vec<usize> = near.filter(|&place| set.is_match(&all[place].path)).collect();
        // A slip in a glob would otherwise have the step reused for ever.
        ensure!(!hits.is_empty(), "`{glob}` in its inputs matches no file that git sees");
        places.extend(hits);
    }
    Ok(places)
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
