//! What a step's `uses` stands for here.

use github_actions_models::common::Uses;

use super::action::Root;
use super::library::{Library, RemoteRepo};
use super::stand_ins::{self, StandIn, hosted};
use crate::model::Outcome;

pub enum Target {
    /// With the ref that the step names.
    StandIn(&'static StandIn, String),
    /// It only serves this hosted service.
    Hosted(&'static str),
    /// It takes this, which we lack.
    Lacking(String),
    /// An action at this path in the workspace, or with `is_beside` in the repository of the file that names it.
    Local {
        path: String,
        is_beside: bool,
    },
    Remote {
        name: String,
        path: String,
        reference: String,
    },
}

impl Target {
    pub fn of(uses: &str) -> Self {
        match Uses::parse(uses) {
            Ok(Uses::Repository(it)) => {
                let (name, reference) = (
                    uses.split('@').next().unwrap_or_default().to_lowercase(),
                    it.git_ref().to_owned(),
                );
                let remote = || Self::Remote {
                    name: it.slug().to_owned(),
                    path: it.subpath().unwrap_or_default().to_owned(),
                    reference: reference.clone(),
                };
                (stand_ins::named(&name).map(|stand_in| Self::StandIn(stand_in, reference.clone())))
                    .or_else(|| hosted::service_of(&name).map(Self::Hosted))
                    .unwrap_or_else(remote)
            }
            Ok(Uses::Local(it)) => {
                Self::Local { path: uses[2..].to_owned(), is_beside: it.is_self_repository() }
            }
            Ok(Uses::Docker(_)) => Self::Lacking(docker_action(uses)),
            Err(_) => Self::Lacking(format!("the action `{uses}`")),
        }
    }

    /// For one that runs for real, its root and its path there. `origin` holds the file that names it.
    pub fn locate(
        &self,
        library: &Library,
        origin: Option<&RemoteRepo>,
    ) -> Result<Option<(Root, &str)>, Outcome> {
        Ok(match self {
            Self::Local { path, is_beside: false } => Some((Root::Workspace, path)),
            Self::Local { path, .. } => {
                Some((origin.cloned().map_or(Root::OwnCommit, Root::Remote), path))
            }
            Self::Remote { name, path, reference } => {
                Some((Root::Remote(library.get(name, reference)?), path))
            }
            _ => None,
        })
    }
}

pub fn docker_action(uses: &str) -> String {
    format!("the Docker action {}", uses.split('@').next().unwrap_or_default())
}
