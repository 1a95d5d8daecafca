//! Editing `config.json`. Keys keep their order, and only a config that loads is ever written.

use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use fs_err as fs;
use serde_json::{Map, Value};

use crate::config::{Config, json};
use crate::sys::{files, lock};

pub struct ConfigFile {
    path: PathBuf,
    keys: Map<String, Value>,
}

impl ConfigFile {
    pub fn read(config: &Config) -> Result<Self> {
        let keys = json::load(&config.file, &config.file.to_string_lossy())?;
        Ok(Self { path: config.file.clone(), keys: keys.unwrap_or_default() })
    }

    /// Applies `change` to the file as it is now, with other edits of ours held off meanwhile.
    pub fn edit(config: &Config, change: impl FnOnce(&mut Self) -> Result<()>) -> Result<Config> {
        files::create_private_dir(config.state())?;
        let _editing =
            lock::exclusive(&config.state().join(".config.lock"), Duration::from_secs(30))?;
        let (mut file, is_new) = (Self::read(config)?, !config.file.exists());
        change(&mut file)?;
        let edited = file.parse()?;
        files::rewrite_users_file(&file.path, file.source()?.as_bytes())?;
        if is_new {
            // `env` and `remote` may come to hold secrets.
            fs::set_permissions(&file.path, std::fs::Permissions::from_mode(0o600))?;
        }
        Ok(edited)
    }

    pub fn parse(&self) -> Result<Config> {
        Config::parse(&self.source()?, self.path.clone())
    }

    /// The list under a top-level key, which is added if it is missing.
    pub fn list(&mut self, key: &str) -> Result<&mut Vec<Value>> {
        let list = self.keys.entry(key).or_insert(Value::Array(Vec::new()));
        list.as_array_mut().with_context(|| format!("`{key}` in the config is no list"))
    }

    /// Sets `keys` in the repo of that name, which is added if it is missing.
    pub fn set_repo(&mut self, name: &str, keys: &Map<String, Value>) -> Result<()> {
        let repos = self.list("repos")?;
        match repos.iter_mut().find(|repo| repo["name"] == name).and_then(Value::as_object_mut) {
            Some(repo) => repo.extend(keys.clone()),
            None => repos.push(keys.clone().into()),
        }
        Ok(())
    }

    pub fn remove_repo(&mut self, name: &str) -> Result<()> {
        self.list("repos")?.retain(|repo| repo["name"] != name);
        Ok(())
    }

    fn source(&self) -> Result<String> {
        Ok(serde_json::to_string_pretty(&self.keys)? + "\n")
    }
}
