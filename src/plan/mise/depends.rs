//! Keeping a task from running the setup a second time.
//!
//! `MISE_TASK_SKIP` is the general way, but mise 2026.4 can hang for good when the task that it
//! skips is the only one ready to start. So it is used only where another starts beside it.

use std::path::PathBuf;

use serde::Deserialize;
use serde_json::Value;

/// A task as `mise tasks --json` gives it.
#[derive(Deserialize)]
pub struct ListedTask {
    pub name: String,
    pub source: PathBuf,
    #[serde(default)]
    pub global: bool,
    #[serde(default)]
    depends: Vec<Value>,
    #[serde(default)]
    depends_post: Vec<Value>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sparing {
    /// The setup is all that the task depends on.
    AllDependencies,
    SetupAlone,
    /// If the task leads to the setup, that runs again.
    Nothing,
}

impl Sparing {
    pub fn of(task: &ListedTask, all: &[ListedTask]) -> Self {
        let place = task.name.strip_prefix("//").and_then(|rest| rest.split_once(':'));
        let place = place.map_or(String::new(), |(folder, _)| format!("//{folder}:"));
        // A dependency with arguments is a list or an object, and is taken for unknown.
        let full_name = |written: &Value| match written.as_str()? {
            name if name.starts_with("//") => Some(name.to_owned()),
            name => Some(format!("{place}{}", name.trim_start_matches(':'))),
        };
        let names: Vec<Option<String>> = task.depends.iter().map(full_name).collect();
        let is_setup = |name: &Option<String>| {
            matches!(name.as_deref(), Some("localci:setup" | "//:localci:setup"))
        };
        let starts_at_once = |name: &Option<String>| {
            !is_setup(name)
                && all
                    .iter()
                    .any(|other| Some(&other.name) == name.as_ref() && other.depends.is_empty())
        };
        if !names.is_empty() && names.iter().all(is_setup) && task.depends_post.is_empty() {
            Self::AllDependencies
        } else if names.iter().any(starts_at_once) {
            Self::SetupAlone
        } else {
            Self::Nothing
        }
    }
}
