//! Which package manager a project uses, and whether what it installed is up to date.

use std::collections::HashMap;
use std::path::Path;

use serde::Deserialize;

use super::package::{self, Package};
use crate::error::Problem;
use crate::model::Command;
use crate::plan::detect::scanned_dir::{ScannedDir, text_of, yaml_scalar};
use crate::plan::detect::tool;

const MODULES: &str = "node_modules";
const PNPM_WORKSPACE: &str = "pnpm-workspace.yaml";

const LOCKFILES: [(&str, Manager); 6] = [
    ("pnpm-lock.yaml", Manager::Pnpm),
    ("yarn.lock", Manager::Yarn),
    ("bun.lock", Manager::Bun),
    ("bun.lockb", Manager::Bun),
    ("npm-shrinkwrap.json", Manager::Npm),
    ("package-lock.json", Manager::Npm),
];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Manager {
    Npm,
    Pnpm,
    Yarn,
    Bun,
}

pub struct Installation<'a> {
    scanned: &'a ScannedDir<'a>,
    /// Where the install runs: the workspace's root, or the package's own folder.
    root: &'a Path,
    manager: Manager,
    /// Yarn 2 and later, which have other flags and may keep no `node_modules`.
    is_berry: bool,
    lockfile: Option<&'static str>,
}

impl<'a> Installation<'a> {
    pub fn of(scanned: &'a ScannedDir<'a>, package: &Package) -> Result<Self, Problem> {
        let root = workspace_root(scanned).unwrap_or(scanned.path);
        let workspace = (root != scanned.path).then(|| Package::load(root)).transpose()?;
        let declared = workspace.as_ref().unwrap_or(package).manager();
        let locks = || LOCKFILES.into_iter().filter(|(name, _)| root.join(name).is_file());
        let manager = (declared.and_then(|(name, _)| Manager::named(name)))
            .or_else(|| locks().next().map(|(_, manager)| manager))
            .unwrap_or(if root.join(PNPM_WORKSPACE).is_file() {
                Manager::Pnpm
            } else {
                Manager::Npm
            });
        let is_berry = manager == Manager::Yarn
            && declared.map_or_else(
                || root.join(".yarnrc.yml").is_file(),
                |(_, version)| !version.starts_with("1."),
            );
        let lockfile = locks().find(|(_, owner)| *owner == manager).map(|(name, _)| name);
        Ok(Self { scanned, root, manager, is_berry, lockfile })
    }

    /// It never writes a lockfile, and `NODE_ENV=production` does not cost it the dev tools.
    pub fn install(&self) -> Command {
        let line = match (self.manager, self.lockfile.is_some()) {
            _ if self.is_berry => "install --immutable",
            (Manager::Npm, true) => "ci --include=dev --no-audit --no-fund",
            (Manager::Npm, false) => "install --no-package-lock --include=dev --no-audit --no-fund",
            (Manager::Pnpm, true) => "install --frozen-lockfile --prod=false",
            (Manager::Pnpm, false) => "install --no-lockfile --prod=false",
            (Manager::Yarn, true) => "install --frozen-lockfile --check-files --production=false",
            (Manager::Yarn, false) => "install --no-lockfile --check-files --production=false",
            (Manager::Bun, true) => "install --frozen-lockfile",
            (Manager::Bun, false) => "install --no-save",
        };
        self.manager.command(self.root).args(line.split(' '))
    }

    pub fn script(&self, name: &str) -> Command {
        self.manager.command(self.scanned.path).args(["run", name])
    }

    /// Not through `npx`, which asks the registry for a missing program and then exits 1.
    pub fn eslint(&self) -> Command {
        if self.is_berry {
            return self.script("eslint");
        }
        let add = if self.manager == Manager::Npm { "install" } else { "add" };
        let install = format!("`{} {add} -D eslint`", self.manager.name());
        self.with_programs(tool::command("eslint", self.scanned.path, &install))
    }

    /// Lets `command` find the installed programs, as a script would.
    pub fn with_programs(&self, command: Command) -> Command {
        command.searching(
            "PATH",
            &[self.scanned.path, self.root].map(|dir| dir.join("node_modules/.bin")),
        )
    }

    pub fn is_current(&self, package: &Package) -> bool {
        if self.scanned.options.fresh_deps {
            return false;
        }
        let modules = self.root.join(MODULES);
        if !modules.exists() {
            let has_members =
                package.has_key("workspaces") || self.root.join(PNPM_WORKSPACE).exists();
            return package.dependencies().next().is_none()
                && !has_members
                && self.root == self.scanned.path;
        }
        let is_there = |name: &String| {
            modules.join(name).exists() || self.scanned.path.join(MODULES).join(name).exists()
        };
        package.dependencies().all(is_there) && self.matches_lockfile(&modules)
    }

    fn matches_lockfile(&self, modules: &Path) -> bool {
        let lock = self.lockfile.map(|name| self.root.join(name));
        match (self.manager, &lock) {
            (Manager::Npm, Some(lock)) => {
                npm_has_installed(lock, &modules.join(".package-lock.json"))
            }
            (Manager::Pnpm, Some(lock)) => {
                text_of(lock) == text_of(&modules.join(".pnpm/lock.yaml"))
            }
            // With no record of what is installed, the files' ages must do.
            _ => {
                let written = |path: &Path| path.metadata().and_then(|found| found.modified()).ok();
                let installed = written(&modules.join(".yarn-integrity")).or(written(modules));
                let mut sources = lock.into_iter().chain([self.scanned.path.join(package::FILE)]);
                sources.all(|source| written(&source) <= installed)
            }
        }
    }
}

impl Manager {
    fn named(name: &str) -> Option<Self> {
        [Self::Npm, Self::Pnpm, Self::Yarn, Self::Bun].into_iter().find(|one| one.name() == name)
    }

    fn name(self) -> &'static str {
        match self {
            Self::Npm => "npm",
            Self::Pnpm => "pnpm",
            Self::Yarn => "yarn",
            Self::Bun => "bun",
        }
    }

    fn command(self, dir: &Path) -> Command {
        let install = match self {
            Self::Npm => "install Node.js from https://nodejs.org".to_owned(),
            other => format!("`npm install -g {}`", other.name()),
        };
        tool::command(self.name(), dir, &install)
    }
}

/// The workspace above the folder that lists it as a member.
fn workspace_root<'a>(scanned: &ScannedDir<'a>) -> Option<&'a Path> {
    scanned.upwards().skip(1).find(|dir| {
        let yaml = text_of(&dir.join(PNPM_WORKSPACE));
        let listed = yaml.lines().filter_map(|line| line.trim_start().strip_prefix("- "));
        scanned.is_member(dir, listed.map(yaml_scalar))
            || dir.join(package::FILE).is_file()
                && Package::load(dir)
                    .is_ok_and(|package| scanned.is_member(dir, package.workspaces()))
    })
}

#[derive(Deserialize)]
struct NpmLock {
    packages: HashMap<String, Locked>,
}

#[derive(Deserialize)]
struct Locked {
    version: Option<String>,
    resolved: Option<String>,
    #[serde(default)]
    optional: bool,
}

/// npm's record of an install lacks the root, and optional packages for other platforms.
fn npm_has_installed(lock: &Path, record: &Path) -> bool {
    let read = |path| serde_json::from_str::<NpmLock>(&text_of(path)).map(|lock| lock.packages);
    let (Ok(wanted), Ok(installed)) = (read(lock), read(record)) else { return false };
    let is_met = |(path, locked): (&String, &Locked)| match installed.get(path) {
        Some(found) => {
            found.version == locked.version
                && (locked.resolved.is_none() || found.resolved == locked.resolved)
        }
        None => path.is_empty() || locked.optional,
    };
    wanted.iter().all(is_met) && installed.keys().all(|path| wanted.contains_key(path))
}
