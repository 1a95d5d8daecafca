//! What a step inherits of local-ci's own environment. Every rule about that is here.

mod venv;

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::config::Repo;
use crate::git::Checkout;
use crate::github::{self, GitHub};
use crate::sys::{Environment, files, paths};
use crate::workspace::cargo;

/// The last two are how `git -c` reaches a hook, and so belong to another repository.
const NEVER: [&str; 4] =
    ["LOCAL_CI_PR", "LOCAL_CI_BASE_SHA", "GIT_CONFIG_PARAMETERS", "GIT_CONFIG_COUNT"];

/// A shorter text could be part of any value by chance.
const SHORTEST_TOKEN: usize = 8;

pub struct Inherited<'a> {
    variables: Environment,
    repo: Option<&'a Repo>,
}

impl<'a> Inherited<'a> {
    /// `repo` is the entry in the config that applies.
    pub fn new(repo: Option<&'a Repo>) -> Self {
        let mut inherited = Self { variables: Environment::inherited(), repo };
        inherited.withhold(|name, _| NEVER.iter().any(|never| name == *never));
        // A secret reaches a run only from its file, and only if its `for` says so.
        inherited.withhold(|name, _| {
            repo.iter().flat_map(|it| it.secrets.keys()).any(|it| name == &**it)
        });
        inherited
    }

    /// Takes out gh's tokens for `host`, under any name.
    pub fn withhold_tokens(&mut self, github: &GitHub, host: &str) {
        let named = github::TOKEN_VARIABLES.iter().filter_map(|name| self.variables.get(name));
        let mut tokens: Vec<OsString> = named.map(OsStr::to_owned).collect();
        // Under cron there is little but paths, and asking gh takes a while.
        let may_hold_one =
            |value: &OsString| value.len() >= SHORTEST_TOKEN && Path::new(value).is_relative();
        if self.variables.0.values().any(may_hold_one) {
            tokens.extend(github.stored_token(host).map(OsString::from));
        }
        tokens.retain(|token| token.len() >= SHORTEST_TOKEN);
        self.withhold(|name, value| {
            let holds = |token: &OsString| {
                memchr::memmem::find(value.as_bytes(), token.as_bytes()).is_some()
            };
            github::TOKEN_VARIABLES.iter().any(|known| name == *known) || tokens.iter().any(holds)
        });
    }

    /// Takes out all that leads to other files of the project than those in `top`: a list of paths
    /// loses those entries, and any other variable goes whole. Gives the names of those it changed.
    pub fn shut_out_other_checkouts(
        &mut self,
        top: &Path,
        is_of_project: &dyn Fn(&Path) -> bool,
    ) -> Vec<String> {
        self.withhold(|name, _| cargo::TARGET_VARIABLES.iter().any(|shared| name == *shared));
        let home = paths::home().map(|home| paths::real(&home)).unwrap_or_default();
        let mut known: HashMap<PathBuf, bool> = HashMap::new();
        let mut leads_out = |path: &Path| {
            let real = paths::real(path);
            // A checkout that holds the home folder holds every tool too.
            let others = real.ancestors().filter(|dir| *dir != top && !home.starts_with(dir));
            let mut checkouts = others.filter(|dir| Checkout::top_above(dir) == Some(dir));
            !real.starts_with(top)
                && (checkouts
                    .any(|dir| *known.entry(dir.to_owned()).or_insert_with(|| is_of_project(dir)))
                    || venv::imports_from_elsewhere(&real, top))
        };
        let mut changed = Vec::new();
        for (name, value) in self.variables.0.clone() {
            let entries: Vec<PathBuf> = std::env::split_paths(&value).collect();
            let is_search_path = name.as_bytes().ends_with(b"PATH");
            let is_harmless = |entry: &&PathBuf| {
                // An import finds what lies in the folder, be it the checkout or a link into it. A
                // folder on `PATH` stays all the same, since the step needs the other tools in it.
                let searches = is_search_path && name != "PATH" && entry.is_absolute();
                !(paths_in(entry.as_os_str()).into_iter().any(&mut leads_out)
                    || searches && folders_and_links_in(entry).any(|path| leads_out(&path)))
            };
            let kept: Vec<&PathBuf> = entries.iter().filter(is_harmless).collect();
            if kept.len() == entries.len() || self.is_passed(&name) {
                continue;
            }
            let is_list = is_search_path || entries.iter().all(|it| it.is_absolute());
            match std::env::join_paths(kept).ok().filter(|rest| is_list && !rest.is_empty()) {
                Some(rest) => self.variables.set(&name, rest),
                None => drop(self.variables.0.remove(&name)),
            }
            // Every shell sets these, and no step goes by them.
            if !["PWD", "OLDPWD", "_"].iter().any(|shells| name == *shells) {
                changed.push(name.display().to_string());
            }
        }
        changed
    }

    /// With the config's `env`, which is taken as it is written.
    pub fn finish(mut self) -> Environment {
        self.variables.set("CI", "true");
        self.repo.inspect(|repo| self.variables.set_all(&repo.env.0));
        self.variables
    }

    fn withhold(&mut self, is_withheld: impl Fn(&OsStr, &OsStr) -> bool) {
        let mut all = std::mem::take(&mut self.variables);
        all.0.retain(|name, value| self.is_passed(name) || !is_withheld(name, value));
        self.variables = all;
    }

    fn is_passed(&self, name: &OsStr) -> bool {
        self.repo.is_some_and(|repo| repo.pass_env.iter().any(|passed| name == passed.as_str()))
    }
}

fn folders_and_links_in(dir: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = files::entries(dir);
    entries.filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_file())).map(|it| it.path())
}

/// The absolute paths that `words` may hold, as in `/a b/c` or `-I/a --require=/b`.
fn paths_in(words: &OsStr) -> Vec<&Path> {
    // No path is longer, and the work below grows with the square of the length.
    const LONGEST: usize = 4096;
    let (bytes, mut paths) = (words.as_bytes(), Vec::new());
    let is_border = |byte: &u8| byte.is_ascii_whitespace() || b"=,;'\"".contains(byte);
    let mut start = 0;
    for word in bytes.split(is_border) {
        if let Some(slash) = memchr::memchr(b'/', word) {
            // A path may have spaces in it, so it may also go on past this word.
            let rest = &bytes[start + slash..];
            paths.extend([&word[slash..], rest].into_iter().filter(|path| path.len() <= LONGEST));
        }
        start += word.len() + 1;
    }
    paths.dedup();
    paths.into_iter().map(|path| Path::new(OsStr::from_bytes(path))).collect()
}
