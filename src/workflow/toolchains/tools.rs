//! The tools that a workflow can set up, and where on a machine their versions may be.

use std::path::{Path, PathBuf};

use crate::sys::{Environment, files};
use crate::workflow::home::real::{MANAGERS, in_real_home};

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Tool {
    /// Its program's name, and mise's name for it.
    pub name: &'static str,
    /// What makes it print its version.
    pub probe: &'static str,
    /// The programs that come with it.
    pub companions: &'static [&'static str],
    /// Where its own installers put it. `*` is any folder, and `~` the home.
    folders: &'static [&'static str],
}

const PLAIN: Tool = Tool { name: "", probe: "--version", companions: &[], folders: &[] };

pub const PYTHON: Tool =
    Tool { name: "python", folders: &["~/.local/share/uv/python/*/bin"], ..PLAIN };
pub const NODE: Tool = Tool {
    name: "node",
    companions: &["npm", "npx", "corepack"],
    folders: &[
        "~/.nvm/versions/node/*/bin",
        "~/.local/share/fnm/node-versions/*/installation/bin",
        "~/.volta/tools/image/node/*/bin",
    ],
    ..PLAIN
};
pub const GO: Tool = Tool {
    name: "go",
    probe: "version",
    companions: &["gofmt"],
    folders: &["/usr/local/go/bin", "/usr/lib/*/bin", "~/sdk/*/bin"],
};
pub const JAVA: Tool = Tool {
    name: "java",
    probe: "-version",
    folders: &["/usr/lib/jvm/*/bin", "~/.sdkman/candidates/java/*/bin"],
    ..PLAIN
};
pub const RUBY: Tool = Tool {
    name: "ruby",
    companions: &["gem", "bundle", "bundler", "rake", "irb", "erb"],
    folders: &["~/.rubies/*/bin"],
    ..PLAIN
};
pub const PHP: Tool = Tool { name: "php", ..PLAIN };
pub const UV: Tool = Tool { name: "uv", companions: &["uvx"], folders: &["~/.local/bin"], ..PLAIN };
pub const BUN: Tool =
    Tool { name: "bun", companions: &["bunx"], folders: &["~/.bun/bin"], ..PLAIN };
pub const PNPM: Tool =
    Tool { name: "pnpm", companions: &["pnpx"], folders: &["~/.local/share/pnpm"], ..PLAIN };

impl Tool {
    /// Every program that may be a version of it, those on `PATH` first. `ours` holds what we had installed.
    pub fn candidates(&self, real: &Environment, ours: &Path) -> Vec<PathBuf> {
        // A version manager's shim stands for one of the versions beside it.
        let (shims, on_path): (Vec<_>, Vec<_>) =
            std::env::split_paths(real.get("PATH").unwrap_or_default())
                .partition(|dir| dir.ends_with("shims"));
        let managers = MANAGERS.iter().filter_map(|(_, folder)| in_real_home(real, folder));
        let managers = managers
            .chain(shims.iter().filter_map(|it| it.parent().map(Path::to_owned)))
            .chain([ours.join("mise")]);
        let below = [
            format!("installs/{}*/*/bin", self.name),
            format!("installs/{}/*/*", self.name),
            format!("installs/{}/*", self.name),
            "versions/*/bin".to_owned(),
        ];
        let managed = managers.flat_map(|root| below.iter().flat_map(move |it| expand(&root, it)));
        let own = self.folders.iter().flat_map(|pattern| {
            match pattern.strip_prefix("~/").and_then(|it| it.split_once("/*").or(Some((it, "")))) {
                Some((plain, "")) => Vec::from_iter(in_real_home(real, plain)),
                Some((plain, rest)) => in_real_home(real, plain)
                    .map(|it| expand(&it, &format!("*{rest}")))
                    .unwrap_or_default(),
                None => expand(Path::new("/"), pattern),
            }
        });
        let folders =
            on_path.into_iter().chain(managed).chain(own).chain(expand(ours, "python/*/bin"));
        let mut seen = std::collections::HashSet::new();
        // corepack's stand-ins download a version when they are asked for theirs.
        let is_new = |program: &PathBuf| {
            program.canonicalize().is_ok_and(|real| {
                real.is_file() && !real.iter().any(|it| it == "corepack") && seen.insert(real)
            })
        };
        folders.flat_map(|folder| self.programs_in(&folder)).filter(is_new).collect()
    }

    /// Such as `python`, `python3.12` or `php8.3`.
    fn programs_in(&self, folder: &Path) -> Vec<PathBuf> {
        let is_own = |name: &str| {
            let rest = name
                .strip_prefix(self.name)
                .or(name.strip_prefix("pypy").filter(|_| *self == PYTHON));
            rest.is_some_and(|it| {
                it.strip_suffix('t').unwrap_or(it).chars().all(|c| c.is_ascii_digit() || c == '.')
                    && it != "t"
            })
        };
        let mut all: Vec<PathBuf> = files::entries(folder)
            .filter(|it| it.file_name().to_str().is_some_and(is_own))
            .map(|it| it.path())
            .collect();
        all.sort();
        all
    }
}

/// The folders below `root` that `pattern` stands for. A part may end in `*`.
fn expand(root: &Path, pattern: &str) -> Vec<PathBuf> {
    pattern.split('/').fold(vec![root.to_owned()], |found, part| match part.strip_suffix('*') {
        None => found.into_iter().map(|dir| dir.join(part)).filter(|dir| dir.is_dir()).collect(),
        Some(start) => {
            let all = found.iter().flat_map(|dir| files::entries(dir));
            all.filter(|it| it.file_name().to_string_lossy().starts_with(start))
                .map(|it| it.path())
                .collect()
        }
    })
}
