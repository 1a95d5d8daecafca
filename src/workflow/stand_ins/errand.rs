//! What a stand-in is given, and what it hands back.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::{Path, PathBuf};

use crate::model::Outcome;
use crate::sys::{copy, paths};
use crate::workflow::answers::Answers;
use crate::workflow::expression::Value;
use crate::workflow::machine::{Machine, Places};
use crate::workflow::saved::CacheName;
use crate::workflow::search::Search;
use crate::workflow::supplies::Supplies;
use crate::workflow::toolchains::tools::Tool;
use crate::workflow::toolchains::{Installed, Wanted};

/// A step's `with`, and the ref that it names.
pub struct Inputs {
    values: BTreeMap<String, String>,
    pub reference: String,
}

pub struct Errand<'a> {
    pub inputs: &'a Inputs,
    pub github: Value,
    pub machine: &'a mut dyn Machine,
    pub places: &'a Places,
    pub supplies: &'a Supplies,
    /// As if it had written them to `GITHUB_ENV` and its like.
    pub answers: Answers,
    /// Lines for `sh -e`, to run as part of the step once the answers apply.
    pub script: Vec<String>,
    /// To save when the job has passed.
    pub caches: Vec<CacheName>,
}

/// Why a stand-in has not done its work.
pub enum Stop {
    Step(Outcome),
    /// It takes this, which we lack.
    Lacking(String),
    Machine(anyhow::Error),
}

impl Stop {
    /// For where the real action would fail too.
    pub fn failure(cause: impl Into<String>) -> Self {
        Self::Step(Outcome::Rejected { cause: cause.into() })
    }
}

impl From<Outcome> for Stop {
    fn from(outcome: Outcome) -> Self {
        Self::Step(outcome)
    }
}

impl From<anyhow::Error> for Stop {
    fn from(error: anyhow::Error) -> Self {
        Self::Machine(error)
    }
}

impl From<std::io::Error> for Stop {
    fn from(error: std::io::Error) -> Self {
        Self::Machine(error.into())
    }
}

impl Inputs {
    /// An empty value is as good as none.
    pub fn new(values: impl IntoIterator<Item = (String, String)>, reference: &str) -> Self {
        let values =
            values.into_iter().map(|(name, value)| (name.to_lowercase(), value.trim().to_owned()));
        Self {
            values: values.filter(|(_, value)| !value.is_empty()).collect(),
            reference: reference.to_owned(),
        }
    }

    pub fn given(&self) -> impl Iterator<Item = (&str, &str)> {
        self.values.iter().map(|(name, value)| (&**name, &**value))
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.values.get(name).map(String::as_str)
    }

    pub fn required(&self, name: &str) -> Result<&str, Stop> {
        self.get(name).ok_or_else(|| Stop::failure(format!("the input `{name}` is missing")))
    }

    pub fn is_on(&self, name: &str) -> bool {
        self.get(name).is_some_and(|value| value.eq_ignore_ascii_case("true"))
    }

    /// Its parts between commas or lines.
    pub fn list(&self, name: &str) -> Vec<&str> {
        let parts = self.get(name).unwrap_or_default().split([',', '\n']);
        parts.map(str::trim).filter(|part| !part.is_empty()).collect()
    }

    /// Of a ref such as `v4` or `v4.1.0`.
    pub fn major_version(&self) -> Option<u32> {
        self.reference.strip_prefix('v')?.split('.').next()?.parse().ok()
    }
}

impl Errand<'_> {
    pub fn output(&mut self, name: &str, value: impl Display) {
        self.answers.outputs.push((name.to_owned(), value.to_string()));
    }

    pub fn set(&mut self, name: &str, value: impl Display) {
        self.answers.env.push((name.to_owned(), value.to_string()));
    }

    /// Before all that has been added so far.
    pub fn add_to_path(&mut self, folder: &Path) {
        self.answers.path.push(folder.display().to_string());
    }

    /// A path that a step names, from the workspace or after a `~` from the job's home.
    pub fn resolve(&self, path: &str) -> Result<PathBuf, Stop> {
        let path = Path::new(path);
        let whole = path.strip_prefix("~").map_or_else(
            |_| self.places.workspace.join(path),
            |rest| self.places.home().join(rest),
        );
        self.require_reach(&whole)?;
        Ok(paths::real(&whole))
    }

    pub fn require_reach(&self, path: &Path) -> Result<(), Stop> {
        if self.places.is_within_reach(path) {
            Ok(())
        } else {
            Err(Stop::Lacking("a path outside the job's folders, under a `wrapper`".to_owned()))
        }
    }

    /// The real actions fail if `cache` has no file to make its key from. `usual` has each manager's globs.
    pub fn require_lock_file(&self, usual: &[(&str, &str)]) -> Result<(), Stop> {
        let Some(manager) = self.inputs.get("cache") else { return Ok(()) };
        let Some((_, globs)) = usual.iter().find(|(own, _)| *own == manager) else {
            return Err(Stop::failure(format!("`cache` cannot be `{manager}`")));
        };
        let globs = self.inputs.get("cache-dependency-path").unwrap_or(globs).lines();
        let search = Search::new(globs, &self.places.workspace, &self.places.home());
        if search.map_err(Stop::failure)?.files().is_empty() {
            return Err(Stop::failure(format!("`cache: {manager}` finds no lock file")));
        }
        Ok(())
    }

    /// Finds or installs it, and says which version that is.
    pub fn provide(&mut self, wanted: &Wanted) -> Result<Installed, Stop> {
        let found = self.supplies.toolchains.provide(wanted)?;
        let how = if wanted.is_floating() { ", as far as this machine's versions go" } else { "" };
        self.machine.note(&format!(
            "{wanted} is {} at {}{how}",
            found.version,
            found.program.display()
        ))?;
        Ok(found)
    }

    /// Puts each of them first on `PATH` in turn, and gives the last.
    pub fn put_on_path(&mut self, all: &[Wanted]) -> Result<Option<Installed>, Stop> {
        let mut last = None;
        for wanted in all {
            let found = self.provide(wanted)?;
            let Tool { name, companions, .. } = wanted.tool;
            self.link_programs(
                &format!("{name}-{}", found.version),
                (name, &found.program),
                companions,
            )?;
            last = Some(found);
        }
        Ok(last)
    }

    /// The folder that they are in may hold other tools, which must not come first with them.
    pub fn link_programs(
        &mut self,
        folder: &str,
        (name, program): (&str, &Path),
        companions: &[&str],
    ) -> Result<(), Stop> {
        let folder = self.places.tool_cache().join(folder).join("bin");
        copy::link(program, &folder.join(name))?;
        for companion in companions {
            let beside =
                [program.to_owned(), paths::real(program)].map(|it| it.with_file_name(companion));
            beside
                .iter()
                .filter(|it| it.exists())
                .take(1)
                .try_for_each(|it| copy::link(it, &folder.join(companion)))?;
        }
        self.add_to_path(&folder);
        Ok(())
    }
}
