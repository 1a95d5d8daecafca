//! Rust's toolchains, which go by channels and have parts.

use std::path::{Path, PathBuf};

use super::spec::Spec;
use super::{PROBE_TIMEOUT, Toolchains, version_in};
use crate::error;
use crate::model::Outcome;
use crate::sys::{files, interrupt};
use crate::workflow::advice::Advice;
use crate::workflow::home::real::in_real_home;

#[derive(Debug, Clone)]
pub struct RustWanted {
    /// Such as `stable`, `nightly-2026-10-18` or `1.85`.
    pub channel: String,
    pub components: Vec<String>,
    pub targets: Vec<String>,
}

pub struct RustToolchain {
    pub dir: PathBuf,
    pub version: String,
    pub host: String,
}

impl Toolchains {
    pub fn provide_rust(&self, wanted: &RustWanted) -> Result<RustToolchain, Outcome> {
        let mut cause = String::new();
        let install = || {
            let rustup =
                self.cmd(Path::new("rustup")).env("RUSTUP_HOME", self.ours.path().join("rustup"));
            let rustup =
                rustup.args(["toolchain", "install", "--profile", "minimal", "--no-self-update"]);
            cause = self
                .run_installer(rustup.args(wanted.words()))
                .err()
                .map(|it| error::explain(&it))
                .unwrap_or_default();
            self.find_rust(wanted)
        };
        let found = self.find_rust(wanted).or_else(|| self.has("rustup").then(install)?);
        found.ok_or_else(|| interrupt::pending().unwrap_or(wanted.how_to_get().outcome(cause)))
    }

    pub fn advice_on_rust(&self, wanted: &RustWanted) -> Option<Advice> {
        self.find_rust(wanted)
            .is_none()
            .then(|| wanted.how_to_get().left_to(self.has("rustup").then_some("rustup")))
    }

    /// Where rustup's own `cargo` and `rustc` are, which go by a project's `rust-toolchain.toml`.
    pub fn rustup_proxies(&self) -> Option<PathBuf> {
        let folder = self.real.find_program("rustup", Path::new("/"))?.parent()?.to_owned();
        folder.join("cargo").exists().then_some(folder)
    }

    fn find_rust(&self, wanted: &RustWanted) -> Option<RustToolchain> {
        self.hold_ours();
        let homes = in_real_home(&self.real, ".rustup")
            .into_iter()
            .chain([self.ours.path().join("rustup")]);
        let mut dirs: Vec<PathBuf> =
            homes.flat_map(|home| files::paths_in(&home.join("toolchains"))).collect();
        let is_managed = !dirs.is_empty();
        if !is_managed {
            let ask = self
                .cmd(Path::new("rustc"))
                .args(["--print", "sysroot"])
                .env("RUSTUP_AUTO_INSTALL", "0");
            dirs.extend(ask.timeout(PROBE_TIMEOUT).answer().ok().flatten().map(PathBuf::from));
        }
        let fitting = |dir: PathBuf| {
            let words = self
                .cmd(&dir.join("bin/rustc"))
                .arg("-vV")
                .timeout(PROBE_TIMEOUT)
                .answer()
                .ok()??;
            let field = |name: &str| {
                words.lines().find_map(|line| line.strip_prefix(name)).map(String::from)
            };
            let (version, host) = (field("release: ")?, field("host: ")?);
            let (name, is_release) = (dir.file_name()?.to_string_lossy(), !version.contains('-'));
            let by_number = Spec::parse(&wanted.channel)
                .filter(|spec| is_release && !(spec.is_floating() && is_managed));
            let is_meant = [&wanted.channel, &format!("{}-{host}", wanted.channel)]
                .contains(&&name.into_owned())
                || by_number
                    .zip(version_in(&version))
                    .is_some_and(|(spec, own)| spec.choose(&[&own]).is_some());
            (is_meant && wanted.is_whole_in(&dir)).then_some(RustToolchain { dir, version, host })
        };
        dirs.into_iter().filter_map(fitting).max_by_key(|it| version_in(&it.version))
    }
}

impl RustWanted {
    fn is_whole_in(&self, dir: &Path) -> bool {
        let listed =
            std::fs::read_to_string(dir.join("lib/rustlib/components")).unwrap_or_default();
        let has = |name: &String| {
            let name = name.trim_end_matches("-preview");
            listed.lines().any(|line| line.starts_with(name))
                || ["", "cargo-"].iter().any(|it| dir.join(format!("bin/{it}{name}")).exists())
        };
        self.components.iter().all(has)
            && self.targets.iter().all(|it| dir.join("lib/rustlib").join(it).is_dir())
    }

    /// As rustup takes it.
    fn words(&self) -> Vec<String> {
        let lists = [("-c", &self.components), ("-t", &self.targets)]
            .into_iter()
            .filter(|(_, all)| !all.is_empty());
        [self.channel.clone()]
            .into_iter()
            .chain(lists.flat_map(|(flag, all)| [flag.to_owned(), all.join(",")]))
            .collect()
    }

    fn how_to_get(&self) -> Advice {
        let parts =
            if self.components.len() + self.targets.len() > 0 { ", or a part of it," } else { "" };
        let remedy = format!("run `rustup toolchain install {}`", self.words().join(" "));
        Advice::for_the_owner(format!("Rust {}{parts} is missing", self.channel), remedy)
    }
}
