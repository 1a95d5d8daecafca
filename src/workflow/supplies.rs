//! All that a run's jobs draw on beside the commit.

use std::path::PathBuf;
use std::sync::{Mutex, OnceLock};

use super::library::Library;
use super::saved::SavedCaches;
use super::services::ContainerRuntime;
use super::toolchains::Toolchains;
use super::trigger::Change;
use crate::config::{Config, Repo};
use crate::model::Slug;
use crate::store::{RepoStore, Store};
use crate::sys::Environment;

pub struct Supplies {
    pub(super) store: Store,
    pub(super) library: Library,
    pub(super) toolchains: Toolchains,
    pub(super) caches: SavedCaches,
    /// Those that have been uploaded, each with its name and its folder.
    pub(super) artifacts: Mutex<Vec<(String, PathBuf)>>,
    runtime: OnceLock<Option<ContainerRuntime>>,
    pub(super) may_sudo: bool,
    /// Set for a forecast, which can look at the repo's files where they are.
    pub(super) own_files: Option<PathBuf>,
}

impl Supplies {
    /// `environment` is what steps get, with the user's own home.
    pub fn new(
        config: &Config,
        records: &RepoStore,
        repo: Option<&Repo>,
        change: &Change,
        environment: &Environment,
    ) -> Self {
        let (store, host) = (
            Store::at(config.state()),
            change.slug.as_ref().map_or(Slug::PUBLIC_HOST, |it| &it.host),
        );
        Self {
            library: Library::new(store.clone(), host, config.network_timeout()),
            toolchains: Toolchains::new(environment.clone(), store.toolchains()),
            caches: SavedCaches::new(records.clone(), change),
            artifacts: Mutex::default(),
            runtime: OnceLock::new(),
            may_sudo: repo.is_some_and(|repo| repo.sudo),
            own_files: None,
            store,
        }
    }

    pub fn for_forecast_of(self, top: PathBuf) -> Self {
        Self { own_files: Some(top), ..self }
    }

    pub(super) fn container_runtime(&self) -> Option<ContainerRuntime> {
        *self.runtime.get_or_init(ContainerRuntime::find)
    }
}
