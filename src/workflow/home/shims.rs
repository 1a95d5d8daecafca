//! Programs that come first on a job's `PATH`, since the real ones would change the user's machine.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use fs_err as fs;

use super::real::in_real_home;
use crate::sys::{Environment, copy, files, paths};

/// The file in the job's scratch folder in which a shim says what it could not do.
const REFUSED: &str = "refused";

pub struct Shims {
    may_sudo: bool,
    search_path: String,
    /// Each on `PATH`, with what follows `python` in its names. The plain one comes first.
    pythons: Vec<(PathBuf, Vec<String>)>,
    corepack: Option<PathBuf>,
    rustup: Option<PathBuf>,
    toolchains: Vec<PathBuf>,
    default_toolchain: Option<String>,
}

impl Shims {
    pub fn new(real: &Environment, may_sudo: bool) -> Self {
        let (find, rustups) = (
            |name| real.find_program(name, Path::new("/")),
            in_real_home(real, ".rustup").unwrap_or_default(),
        );
        let settings = std::fs::read_to_string(rustups.join("settings.toml"))
            .ok()
            .and_then(|it| it.parse::<toml::Table>().ok());
        Self {
            may_sudo,
            search_path: real.get("PATH").unwrap_or_default().to_string_lossy().into_owned(),
            pythons: pythons_on_path(real),
            corepack: find("corepack"),
            rustup: find("rustup"),
            toolchains: files::paths_in(&rustups.join("toolchains")).collect(),
            default_toolchain: settings
                .and_then(|it| Some(it.get("default_toolchain")?.as_str()?.to_owned())),
        }
    }

    /// Gives the folders for `PATH`, in order.
    pub fn place(&self, scratch: &Path, home: &Path) -> Result<Vec<PathBuf>> {
        let bin = scratch.join("bin");
        if !self.may_sudo {
            place_sudo(scratch)?;
        }
        if let Some(corepack) = &self.corepack {
            // It puts pnpm and yarn beside the name that it is found by.
            copy::link(corepack, &bin.join("corepack"))?;
        }
        if let Some(rustup) = &self.rustup {
            under_names(include_str!("scripts/rustup"), &bin, &["rustup"])?;
            copy::link(rustup, &scratch.join("real/rustup"))?;
        }
        for toolchain in &self.toolchains {
            copy::link(
                toolchain,
                &home.join(".rustup/toolchains").join(toolchain.file_name().unwrap_or_default()),
            )?;
        }
        if self.rustup.is_some() || self.default_toolchain.is_some() {
            set_default_toolchain(home, self.default_toolchain.as_deref())?;
        }
        let mut folders = Vec::new();
        for (real, endings) in &self.pythons {
            let dir = scratch.join(format!("python{}", endings[0]));
            folders.extend(own_python(real, endings, &dir, &self.search_path, true)?);
        }
        Ok(folders.into_iter().chain([bin]).collect())
    }
}

fn pythons_on_path(real: &Environment) -> Vec<(PathBuf, Vec<String>)> {
    let folders = std::env::split_paths(real.get("PATH").unwrap_or_default());
    let endings: BTreeSet<String> = (folders.flat_map(|folder| files::paths_in(&folder)))
        .filter_map(|it| Some(it.file_name()?.to_str()?.strip_prefix("python")?.to_owned()))
        .filter(|it| {
            it == "3" || it.strip_prefix("3.").is_some_and(|minor| minor.parse::<u8>().is_ok())
        })
        .collect();
    let mut all: Vec<(PathBuf, Vec<String>)> = Vec::new();
    for ending in endings {
        let Some(program) = real.find_program(&format!("python{ending}"), Path::new("/")) else {
            continue;
        };
        match all.iter_mut().find(|(other, _)| paths::real(other) == paths::real(&program)) {
            Some((_, others)) => others.push(ending),
            None if ending == "3" => all.push((program, vec![String::new(), ending])),
            None => all.push((program, vec![ending])),
        }
    }
    all
}

/// Gives its path.
pub fn place_sudo(scratch: &Path) -> Result<PathBuf> {
    under_names(include_str!("scripts/sudo"), &scratch.join("bin"), &["sudo", "apt-get", "apt"])?;
    Ok(scratch.join("bin/sudo"))
}

/// What the shims could not do since the last call: each a kind, and words that may be published.
pub fn take_refusals(scratch: &Path) -> Vec<(String, String)> {
    let file = scratch.join(REFUSED);
    if !file.symlink_metadata().is_ok_and(|it| it.is_file()) {
        return Vec::new();
    }
    let lines = files::tail(&file, 64 << 10).unwrap_or_default();
    let _ = fs::remove_file(file);
    let plain = |words: &str| {
        words.split(' ').filter_map(|word| word.rsplit('/').next()).collect::<Vec<_>>().join(" ")
    };
    String::from_utf8_lossy(&lines)
        .lines()
        .filter_map(|line| line.split_once(' '))
        .map(|(kind, words)| (kind.to_owned(), plain(words)))
        .collect()
}

/// Has `python` and `pip`, with each of the `endings`, stand for a copy of that Python in `dir`, made at first use.
/// Unless it `has_packages` of the original, it has only pip. Gives the folders for `PATH`, in order.
pub fn own_python(
    real: &Path,
    endings: &[String],
    dir: &Path,
    search_path: &str,
    has_packages: bool,
) -> Result<[PathBuf; 3]> {
    let names = endings.iter().flat_map(|it| [format!("python{it}"), format!("pip{it}")]);
    let names: Vec<String> = names.collect();
    let names: Vec<&str> = names.iter().map(String::as_str).collect();
    under_names(include_str!("scripts/python"), &dir.join("shims"), &names)?;
    fs::write(dir.join("own_python.py"), include_str!("scripts/own_python.py"))?;
    let packages = if has_packages { "all" } else { "pip" };
    fs::write(dir.join("original"), format!("{}\n{search_path}\n{packages}\n", real.display()))?;
    // Debian's Python installs into `local`.
    Ok(["prefix/local/bin", "prefix/bin", "shims"].map(|folder| dir.join(folder)))
}

/// As `rustup default` would, in a job's home.
pub fn set_default_toolchain(home: &Path, name: Option<&str>) -> Result<()> {
    let mut settings =
        toml::toml! { version = "12" profile = "minimal" auto_self_update = "disable" };
    settings.extend(name.map(|name| ("default_toolchain".to_owned(), name.into())));
    let file = home.join(".rustup/settings.toml");
    files::create_parent(&file)?;
    files::remove_tree(&file)?;
    Ok(fs::write(file, settings.to_string())?)
}

fn under_names(script: &str, dir: &Path, names: &[&str]) -> Result<()> {
    copy::write_program(&dir.join(names[0]), script)?;
    names[1..].iter().try_for_each(|name| copy::link(Path::new(names[0]), &dir.join(name)))
}
