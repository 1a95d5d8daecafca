//! Which folders are scanned, and what each one's manifest says.

use std::collections::{BTreeSet, HashSet};
use std::path::{Component, Path, PathBuf};

use globset::GlobBuilder;
use walkdir::{DirEntry, WalkDir};

use super::listing::FOREIGN_FOLDERS;
use super::manifest::{self, Manifest};
use crate::model::LabelGroup;
use crate::{error, text};

const USUAL_SUB_PACKAGES: [&str; 4] = ["frontend", "client", "backend", "app"];

pub struct Folder {
    pub path: PathBuf,
    /// The error says why it cannot be used.
    pub manifest: Result<Manifest, String>,
    pub detects: bool,
}

/// `start` and the folders that it leads to, less those already `seen`.
pub fn scan(start: &Path, adds_usual: bool, seen: &mut HashSet<PathBuf>) -> Vec<Folder> {
    let mut scanned = Vec::new();
    let mut waiting = vec![(start.to_owned(), true)];
    while let Some((path, inherited)) = waiting.pop() {
        if !seen.insert(path.clone()) {
            continue;
        }
        let loaded = Manifest::load(&path).map_err(|problem| error::explain(&problem.into()));
        let manifest = loaded.and_then(|manifest| {
            let detects = manifest.detect.unwrap_or(inherited);
            let below = sub_folders(&path, &manifest, adds_usual && path == start)?;
            waiting.extend(below.into_iter().rev().map(|folder| (folder, detects)));
            Ok(manifest)
        });
        // A broken manifest may be one that turns the fixers off.
        let detects = manifest.as_ref().is_ok_and(|manifest| manifest.detect.unwrap_or(inherited));
        scanned.push(Folder { path, manifest, detects });
    }
    scanned
}

/// How the labels of a source's steps start: `JS[.]`, `JS[frontend]` or `JS[../other]`.
pub fn group(source: &str, folder: &Path, root: &Path) -> LabelGroup {
    let shared = folder.components().zip(root.components()).take_while(|(a, b)| a == b).count();
    let up = root.components().skip(shared).map(|_| Component::ParentDir);
    let relative: PathBuf = up.chain(folder.components().skip(shared)).collect();
    let shown = if folder == root { Path::new(".") } else { &relative }.to_string_lossy();
    LabelGroup { source: source.to_owned(), folder: text::printable(&shown).into_owned() }
}

fn sub_folders(base: &Path, manifest: &Manifest, adds_usual: bool) -> Result<Vec<PathBuf>, String> {
    let Some(patterns) = &manifest.dirs else {
        let usual = USUAL_SUB_PACKAGES.iter().filter(|_| adds_usual);
        return Ok(usual.filter_map(|name| real_folder(&base.join(name), base)).collect());
    };
    let mut folders = Vec::new();
    for pattern in patterns {
        let fault = |fault: &str| format!("{}: dirs: `{}` {fault}", manifest::FILE, pattern.0);
        let found = expand(&pattern.0, base).map_err(|cause| fault(&cause))?;
        if found.is_empty() {
            return Err(fault("matches no folder below this one; fix it, or take it out"));
        }
        folders.extend(found);
    }
    Ok(folders)
}

/// Goes one level at a time, so that only the folders on the pattern's way are read.
pub fn expand(pattern: &str, base: &Path) -> Result<BTreeSet<PathBuf>, String> {
    let mut found = BTreeSet::from([base.to_owned()]);
    for part in Path::new(pattern).components() {
        let part = part.as_os_str().to_string_lossy();
        let glob = GlobBuilder::new(&part).build();
        let glob = glob.map_err(|error| format!("is no glob: {}", error.kind()))?.compile_matcher();
        let step = |dir: &PathBuf| -> Vec<PathBuf> {
            match dir.join(&*part) {
                _ if part == "**" => folders_in(WalkDir::new(dir)).collect(),
                literal if literal.is_dir() => vec![literal],
                _ => folders_in(WalkDir::new(dir).min_depth(1).max_depth(1))
                    .filter(|path| path.file_name().is_some_and(|name| glob.is_match(name)))
                    .collect(),
            }
        };
        found = found.iter().flat_map(step).filter_map(|dir| real_folder(&dir, base)).collect();
    }
    Ok(found)
}

fn folders_in(walk: WalkDir) -> impl Iterator<Item = PathBuf> {
    let is_own_folder = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        let is_foreign = name.starts_with('.') || FOREIGN_FOLDERS.contains(&&*name);
        entry.depth() == 0 || !(entry.file_type().is_file() || is_foreign)
    };
    walk.into_iter().filter_entry(is_own_folder).flatten().map(DirEntry::into_path)
}

/// A link out of the project leads to files that are no part of its commit.
fn real_folder(path: &Path, base: &Path) -> Option<PathBuf> {
    path.is_dir().then(|| path.canonicalize().ok())?.filter(|real| real.starts_with(base))
}
