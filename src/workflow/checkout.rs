//! What stands in for `actions/checkout`.

use std::path::{Component, Path, PathBuf};

use super::expression::Value;

/// These change nothing about a workspace that has the whole commit and its history.
const OF_NO_CONSEQUENCE: [&str; 10] = [
    "clean",
    "fetch-depth",
    "fetch-tags",
    "filter",
    "lfs",
    "persist-credentials",
    "set-safe-directory",
    "show-progress",
    "submodules",
    "token",
];

/// Whether a step may give this input that value.
pub fn understands(input: &str, value: &str, github: &Value) -> bool {
    let is_own = |key: &&str| github.text_at(key).eq_ignore_ascii_case(value);
    match input {
        _ if value.is_empty() => true,
        "repository" => is_own(&"repository"),
        "ref" => ["sha", "ref", "ref_name"].iter().any(is_own),
        "path" => place(value, Path::new(&github.text_at("workspace"))).is_some(),
        _ => OF_NO_CONSEQUENCE.contains(&input),
    }
}

/// Where `path` is below the workspace; `None` if it is outside.
pub fn place(path: &str, workspace: &Path) -> Option<PathBuf> {
    let path = Path::new(path);
    let parts = path.strip_prefix(workspace).unwrap_or(path).components();
    let parts = parts.filter(|part| *part != Component::CurDir);
    parts.map(|part| matches!(part, Component::Normal(_)).then_some(part)).collect()
}
