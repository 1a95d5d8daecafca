//! A throwaway home for a job. Downloads stay warm in it and mirrors still apply, and what the job
//! installs lands there and not among the user's own tools.

pub mod real;
mod settings;
pub mod shims;

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use anyhow::Result;
use fs_err as fs;

use self::real::{MANAGERS, MOVED, in_real_home};
use self::settings::Settings;
use self::shims::Shims;
use crate::config::Repo;
use crate::github;
use crate::sys::{Environment, copy, files};

/// Folders of downloads, which their tools check before they use them.
const CACHES: [&str; 15] = [
    ".cargo/registry",
    ".cargo/git",
    ".cache/pip",
    ".cache/uv",
    ".local/share/uv/python",
    ".cache/go-build",
    "go/pkg/mod",
    ".cache/composer",
    ".cache/yarn",
    ".yarn/berry/cache",
    ".cache/pnpm",
    ".local/share/pnpm/store",
    ".npm/_cacache",
    ".cache/node/corepack/v1",
    ".cache/node-gyp",
];
/// By these files, beside its registry, each Cargo waits for the others.
const CARGO_LOCKS: [&str; 2] = [".package-cache", ".package-cache-mutate"];

/// Debian resets `PATH` for a login shell, and GitHub's machines do not. This restores what it started with.
const PROFILE: &str =
    r"[ ! -r /proc/$$/environ ] || PATH=$(tr '\0' '\n' </proc/$$/environ | sed -n 's/^PATH=//p')";

/// Where in the home each installer is to put things. Their programs are in `bin` below.
pub const NPM_PREFIX: &str = ".npm-global";
const INSTALLED: [(&str, &str); 4] = [
    ("npm_config_prefix", NPM_PREFIX),
    ("CARGO_INSTALL_ROOT", ".cargo"),
    ("GOPATH", "go"),
    ("GEM_HOME", ".gems"),
];

/// Each would lead an installer back to the user's own folders.
const LEADING_OUT: [&str; 21] = [
    "BUN_INSTALL",
    "BUNDLE_PATH",
    "COMPOSER_HOME",
    "CONDA_PREFIX",
    "COREPACK_HOME",
    "GIT_CONFIG_GLOBAL",
    "GOBIN",
    "GOROOT",
    "NPM_CONFIG_PREFIX",
    "NVM_DIR",
    "PIP_PREFIX",
    "PIP_TARGET",
    "PIP_USER",
    "PIPX_BIN_DIR",
    "PIPX_HOME",
    "PNPM_HOME",
    "PYTHONUSERBASE",
    "RUSTUP_TOOLCHAIN",
    "UV_TOOL_BIN_DIR",
    "UV_TOOL_DIR",
    "VIRTUAL_ENV",
];

/// What the homes of one run's jobs are made from.
pub struct Homes {
    /// What a job gets, less all that names its home.
    environment: Environment,
    /// By their paths in a home.
    links: Vec<(PathBuf, PathBuf)>,
    settings: Settings,
    shims: Shims,
}

impl Homes {
    /// `real` is what other steps get. A cache that the user lacks, or that a wrapper may hide, is kept
    /// in `spare`. The repo's secrets are no variables here, since a workflow asks for each by name.
    pub fn new(
        real: &Environment,
        repo: Option<&Repo>,
        spare: &Path,
        may_sudo: bool,
    ) -> Result<Self> {
        let (mut links, is_wrapped) =
            (Vec::new(), repo.is_some_and(|repo| !repo.wrapper.is_empty()));
        for cache in CACHES {
            let place = in_real_home(real, cache).filter(|it| !is_wrapped && it.is_dir());
            let place = place.unwrap_or_else(|| spare.join(cache));
            if !place.is_dir() {
                fs::create_dir_all(&place)?;
            }
            links.push((PathBuf::from(cache), place));
        }
        let (registry, place) = links[0].clone();
        links.extend(
            CARGO_LOCKS.map(|lock| (registry.with_file_name(lock), place.with_file_name(lock))),
        );

        let mut environment = real.clone();
        let is_meant = |name: &&str| {
            repo.is_some_and(|it| {
                it.env.0.contains_key(*name) || it.pass_env.iter().any(|it| it == name)
            })
        };
        let own = MOVED
            .iter()
            .chain(&INSTALLED)
            .map(|(name, _)| *name)
            .chain(LEADING_OUT)
            .chain(github::TOKEN_VARIABLES);
        let secrets = repo.iter().flat_map(|repo| repo.secrets.keys()).map(String::as_str);
        for name in own.filter(|name| !is_meant(name)).chain(secrets) {
            environment.0.remove(OsStr::new(name));
        }
        for (name, folder) in MANAGERS {
            environment.0.extend(
                in_real_home(real, folder)
                    .filter(|it| it.is_dir())
                    .map(|it| (name.into(), it.into())),
            );
        }
        Ok(Self {
            environment,
            links,
            settings: Settings::read(real)?,
            shims: Shims::new(real, may_sudo),
        })
    }

    /// What a job can read in its home, and must not print.
    pub fn credentials(&self) -> &[String] {
        &self.settings.credentials
    }

    /// Makes the folder `home` in `scratch`, and gives the variables of a job that lives there.
    pub fn furnish(&self, scratch: &Path) -> Result<Environment> {
        let (home, mut environment) = (scratch.join("home"), self.environment.clone());
        for (path, place) in &self.links {
            copy::link(place, &home.join(path))?;
        }
        for (path, content) in &self.settings.copies {
            files::create_parent(&home.join(path))?;
            fs::write(home.join(path), content)?;
        }
        fs::write(home.join(".profile"), PROFILE)?;
        for (name, folder) in INSTALLED {
            environment.0.entry(name.into()).or_insert_with(|| home.join(folder).into());
        }
        let installed = INSTALLED
            .iter()
            .map(|(_, folder)| *folder)
            .chain([".local"])
            .map(|it| home.join(it).join("bin"));
        let inherited = std::env::split_paths(self.environment.get("PATH").unwrap_or_default());
        let path: Vec<PathBuf> =
            installed.chain(self.shims.place(scratch, &home)?).chain(inherited).collect();
        environment.set("PATH", std::env::join_paths(path)?);
        environment.set("HOME", home);
        Ok(environment)
    }
}
