//! `.local-ci.json`: what a project says about its own checks.

use std::path::Path;

use globset::Glob;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::config::values::{Env, PathGlobs, Span, Text};
use crate::config::{WorkflowSetting, json};
use crate::error::Problem;
use crate::model::Kind;
use crate::text;

pub const FILE: &str = ".local-ci.json";

type UnknownKeys = serde_json::Map<String, serde_json::Value>;

/// A project's own checks, in a `.local-ci.json` beside its sources.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(expecting = "an object, in { }")]
pub struct Manifest {
    /// Where an editor finds this schema.
    #[serde(rename = "$schema")]
    pub schema: Option<String>,
    /// Folders to scan beside this one, as names or globs such as `packages/*`. Default:
    /// `frontend`, `client`, `backend` and `app`.
    pub dirs: Option<Vec<Text>>,
    /// `false` turns off the detected checks, here and in the folders scanned from here.
    pub detect: Option<bool>,
    /// Commands to run, in this order.
    #[serde(default)]
    pub checks: Vec<CustomCheck>,
    /// Globs of ignored paths that a workspace keeps from run to run. Only the top folder's file
    /// counts, and the config's `cache` wins.
    #[schemars(with = "Option<Vec<String>>")]
    pub cache: Option<PathGlobs>,
    /// Globs of tracked files that a check may change. Only the top folder's file counts, and the
    /// config's `allow_edits` wins.
    #[schemars(with = "Option<Vec<String>>")]
    pub allow_edits: Option<PathGlobs>,
    /// Whether the GitHub Actions workflows decide, beside any `checks`, and which of their jobs run.
    /// Only the top folder's file counts, and the config's `workflows` wins.
    pub workflows: Option<WorkflowSetting>,
    #[serde(skip)]
    pub(super) is_written: bool,
    #[serde(flatten)]
    #[schemars(skip)]
    unknown: UnknownKeys,
}

/// One command, which passes by exiting 0.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(expecting = "an object, in { }")]
pub struct CustomCheck {
    /// Its name in results and in `needs`. Default: the command.
    pub label: Option<Text>,
    /// The command to run with `bash -c`.
    pub run: Text,
    /// What it does to the files, which decides what may run beside it. Default: it runs alone.
    pub kind: Option<Kind>,
    /// Labels of checks in this file that must succeed first.
    #[serde(default)]
    pub needs: Vec<String>,
    /// Its own time limit; 0 is none.
    pub timeout: Option<Span>,
    /// Variables to set for it.
    #[serde(default)]
    pub env: Env,
    /// The folder to run it in, below this file's.
    pub dir: Option<Text>,
    /// Globs, relative to this file, of the only files that its result depends on. It is not run
    /// again until one of them changes.
    pub inputs: Option<Inputs>,
    #[serde(flatten)]
    #[schemars(skip)]
    unknown: UnknownKeys,
}

/// A key that means nothing here.
pub(super) struct UnknownKey {
    pub name: String,
    /// The known key that it is a near miss of.
    pub meant: Option<&'static str>,
}

/// One or more globs.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(try_from = "Vec<Text>")]
#[schemars(inline)]
pub struct Inputs(pub Vec<String>);

impl TryFrom<Vec<Text>> for Inputs {
    type Error = String;

    fn try_from(globs: Vec<Text>) -> Result<Self, String> {
        if globs.is_empty() {
            return Err("the list is empty; name the files, or take the key out".to_owned());
        }
        let checked = |Text(glob)| match Glob::new(&glob) {
            Ok(_) => Ok(glob),
            Err(error) => Err(format!("`{glob}` is no glob: {}; fix it", error.kind())),
        };
        globs.into_iter().map(checked).collect::<Result<_, _>>().map(Self)
    }
}

impl Manifest {
    /// A folder with no such file has the empty manifest.
    pub fn load(dir: &Path) -> Result<Self, Problem> {
        let loaded = json::load(&dir.join(FILE), FILE)?;
        Ok(loaded.map(|manifest| Self { is_written: true, ..manifest }).unwrap_or_default())
    }

    /// Whether it has a say in which steps there are.
    pub fn makes_a_plan(&self) -> bool {
        !self.checks.is_empty() || self.dirs.is_some() || self.detect.is_some()
    }

    pub(super) fn unknown_keys(&self) -> Vec<UnknownKey> {
        const TOP: &[&str] =
            &["$schema", "dirs", "detect", "checks", "cache", "allow_edits", "workflows"];
        const CHECK: &[&str] =
            &["label", "run", "kind", "needs", "timeout", "env", "dir", "inputs"];
        let describe = |place: &str, key: &str, known: &[&'static str]| UnknownKey {
            name: format!("{place}{key}"),
            meant: text::nearest(&key.to_lowercase(), known.iter().copied()),
        };
        let of_checks = self.checks.iter().enumerate().flat_map(|(index, check)| {
            check.unknown.keys().map(move |key| describe(&format!("checks[{index}]."), key, CHECK))
        });
        self.unknown.keys().map(|key| describe("", key, TOP)).chain(of_checks).collect()
    }
}

impl CustomCheck {
    pub(super) fn name(&self) -> &str {
        self.label.as_ref().unwrap_or(&self.run).0.trim()
    }
}
