//! `package.json`, read as leniently as the package managers read it.

use std::path::Path;

use serde_json::{Map, Value};

use crate::config::json;
use crate::error::Problem;

pub const FILE: &str = "package.json";

pub struct Package(Map<String, Value>);

impl Package {
    /// A folder with no such file has the empty package.
    pub fn load(dir: &Path) -> Result<Self, Problem> {
        Ok(Self(json::load(&dir.join(FILE), FILE)?.unwrap_or_default()))
    }

    pub fn has_key(&self, key: &str) -> bool {
        self.0.contains_key(key)
    }

    pub fn script(&self, name: &str) -> Option<&str> {
        self.0.get("scripts")?.get(name)?.as_str().filter(|script| !script.trim().is_empty())
    }

    /// The name and version in `packageManager`.
    pub fn manager(&self) -> Option<(&str, &str)> {
        self.0.get("packageManager")?.as_str()?.split_once('@')
    }

    pub fn dependencies(&self) -> impl Iterator<Item = &String> {
        let tables = ["dependencies", "devDependencies"].into_iter();
        tables.filter_map(|key| self.0.get(key)?.as_object()).flat_map(Map::keys)
    }

    /// The globs in `workspaces`, which Yarn also takes as `{"packages": […]}`.
    pub fn workspaces(&self) -> impl Iterator<Item = &str> {
        let list = self.0.get("workspaces").map(|value| value.get("packages").unwrap_or(value));
        list.and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_str)
    }
}
