//! Keeping what Cargo compiled of a project's dependencies, and nothing of the project itself.
//!
//! Cargo's own test of freshness misses files that macros and build scripts read or write, and it
//! never removes a program. So a package of the project's is always built again, with rustc's
//! incremental data, which is checked by content.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use fs_err as fs;
use walkdir::WalkDir;

use crate::sys::{Environment, files};

/// Each tells Cargo to build in some other folder.
pub const TARGET_VARIABLES: [&str; 3] =
    ["CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR", "CARGO_BUILD_BUILD_DIR"];

const TARGET_BESIDE: &str = ".cargo-target";
const SIGNS: [&str; 2] = [".rustc_info.json", "CACHEDIR.TAG"];

pub(super) fn is_target_folder(dir: &Path) -> bool {
    let says_cargo =
        || std::fs::read_to_string(dir.join(SIGNS[1])).is_ok_and(|tag| tag.contains("cargo"));
    files::is_real_dir(dir)
        && (dir.join(SIGNS[0]).is_file() || dir.join(SIGNS[1]).is_file() && says_cargo())
}

/// Their paths from `dir`.
pub(super) fn target_folders_in(dir: &Path) -> Vec<PathBuf> {
    let (mut found, mut walk) = (Vec::new(), WalkDir::new(dir).min_depth(1).into_iter());
    while let Some(entry) = walk.next() {
        let Some(folder) = entry.ok().filter(|entry| entry.file_type().is_dir()) else { continue };
        if is_target_folder(folder.path()) {
            found.extend(folder.path().strip_prefix(dir).map(Path::to_owned));
        } else if folder.file_name() != ".git" {
            continue;
        }
        walk.skip_current_dir();
    }
    found
}

/// If the machine's Cargo config has all projects build in one folder, the workspace at `top` gets
/// one of its own. A config just above it says so, which the project's own config still outranks.
pub fn keep_target_apart(top: &Path, environment: &Environment) -> Result<()> {
    let in_home = environment.get("HOME").map(|home| Path::new(home).join(".cargo"));
    let home = environment.get("CARGO_HOME").map(PathBuf::from).or(in_home);
    let folders = top.ancestors().skip(2).map(|above| above.join(".cargo")).chain(home);
    let configs =
        folders.flat_map(|folder| ["config.toml", "config"].map(|name| folder.join(name)));
    let settings: Vec<toml::Table> =
        configs.filter_map(|config| std::fs::read_to_string(config).ok()?.parse().ok()).collect();
    let is_set = |key: &&str| {
        settings.iter().any(|config| config.get("build").and_then(|it| it.get(key)).is_some())
    };
    let lines: Vec<String> = (["target-dir", "build-dir"].into_iter().filter(is_set))
        .map(|key| format!("build.{key} = \"{TARGET_BESIDE}\"\n"))
        .collect();
    if !lines.is_empty() {
        let config = top.with_file_name(".cargo").join("config.toml");
        files::create_parent(&config)?;
        fs::write(config, lines.concat())?;
    }
    Ok(())
}

pub(super) fn target_beside(top: &Path) -> PathBuf {
    top.with_file_name(TARGET_BESIDE)
}

/// Says whether anything is left in `dir` that is worth keeping. What is not understood goes.
pub(super) fn keep_only_dependencies(dir: &Path, top: &Path) -> Result<bool> {
    if dir.join(".fingerprint").is_dir() {
        return trim_profile(dir, top);
    }
    let mut has_any = false;
    for entry in fs::read_dir(dir)? {
        let entry = entry?;
        if entry.file_type()?.is_dir() && keep_only_dependencies(&entry.path(), top)? {
            has_any = true;
        } else if !SIGNS.iter().any(|sign| entry.file_name() == *sign) {
            files::remove_tree(&entry.path())?;
        }
    }
    Ok(has_any)
}

/// In a folder such as `debug`, each thing that Cargo builds has a hash at the end of its names.
fn trim_profile(dir: &Path, top: &Path) -> Result<bool> {
    let list = |dir: PathBuf| files::paths_in(&dir);
    let units: Vec<PathBuf> = list(dir.join(".fingerprint")).collect();
    let package_of: HashMap<&str, &str> = units
        .iter()
        .filter_map(|unit| name_and_hash(unit))
        .map(|(name, hash)| (hash, name))
        .collect();
    let hash_and_package = |path: &Path| package_of.get_key_value(name_and_hash(path)?.1);

    // Each set holds hashes, and the names of their packages.
    let (mut foreign, mut own) = (HashSet::<&str>::new(), HashSet::<&str>::new());
    let outputs = list(dir.join("deps")).chain(list(dir.join("build")).flat_map(list));
    for listing in outputs.filter(|file| file.extension().is_some_and(|kind| kind == "d")) {
        let Some((hash, package)) = hash_and_package(&listing) else { continue };
        if is_of_dependency(&listing, top) { &mut foreign } else { &mut own }
            .extend([hash, package]);
    }
    // A dependency may have the name of one of the project's packages, so the hash decides first.
    // What a build script wrote has no listing, and goes by the name.
    let stays = |path: &Path| {
        hash_and_package(path).is_some_and(|(hash, package)| {
            foreign.contains(hash) || foreign.contains(package) && !own.contains(package)
        })
    };

    for path in list(dir.to_owned()) {
        match path.file_name().and_then(|name| name.to_str()) {
            Some(".fingerprint" | "deps" | "build") if !path.is_symlink() => list(path)
                .filter(|path| !stays(path))
                .try_for_each(|path| files::remove_tree(&path))?,
            Some("incremental") => {}
            _ => files::remove_tree(&path)?,
        }
    }
    Ok(!foreign.is_empty() || dir.join("incremental").is_dir())
}

fn name_and_hash(path: &Path) -> Option<(&str, &str)> {
    path.file_name()?.to_str()?.split('.').next()?.rsplit_once('-')
}

/// `listing` is rustc's list of the sources of one crate, as a rule for make.
fn is_of_dependency(listing: &Path, top: &Path) -> bool {
    let rule = std::fs::read_to_string(listing).unwrap_or_default();
    let Some((_, sources)) = rule.lines().next().and_then(|rule| rule.split_once(": ")) else {
        return false;
    };
    let sources = sources.replace("\\ ", "\0");
    let sources: Vec<PathBuf> = sources.split(' ').map(|it| it.replace('\0', " ").into()).collect();
    if sources[0].is_relative() || !sources[0].starts_with(top) {
        return sources[0].is_absolute();
    }
    // A vendored crate counts too, for as long as its files stay as they were.
    let written = |file: &Path| file.metadata().and_then(|found| found.modified()).ok();
    let is_unchanged =
        |file: &PathBuf| written(file).is_some_and(|time| Some(time) <= written(listing));
    sources[0]
        .ancestors()
        .map(|dir| dir.join(".cargo-checksum.json"))
        .find(|it| it.exists())
        .is_some_and(|checksums| {
            let package = checksums.parent().unwrap_or(top);
            is_unchanged(&checksums)
                && sources.iter().filter(|it| it.starts_with(package)).all(is_unchanged)
        })
}
