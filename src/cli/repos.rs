use anyhow::Result;
use serde_json::json;

use super::shared;
use crate::config::Repo;
use crate::error::Exit;
use crate::report::out::{self, BOLD, CYAN, DIM, PLAIN};
use crate::report::table;
use crate::store::Store;
use crate::store::caches::WorkspaceId;

/// List the configured repos
#[derive(clap::Args)]
#[command(after_help = "Example:\n  local-ci repos --json")]
pub struct Args {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self) -> Result<Exit> {
        let config = shared::load_config()?;
        config.require_file()?;
        let workdir = |repo: &Repo| {
            let owned =
                || Store::at(config.state()).repo(repo.name()).workspace(WorkspaceId::FIRST);
            repo.workdir.clone().unwrap_or_else(owned).display().to_string()
        };
        let branches = |repo: &Repo| {
            repo.branches.as_ref().map(|all| all.patterns().map(String::from).collect::<Vec<_>>())
        };
        if self.json {
            let entry = |repo: &Repo| {
                json!({
                    "name": repo.name(), "slug": repo.slug, "branches": branches(repo), "check": repo.check(),
                    "workdir": workdir(repo), "context": config.context_of(repo), "prs": repo.prs,
                })
            };
            out::json(&config.repos.iter().map(entry).collect::<Vec<_>>())?;
        } else {
            let row = |repo: &Repo| {
                vec![
                    (BOLD, repo.name().to_owned()),
                    (PLAIN, repo.slug.to_string()),
                    (
                        CYAN,
                        branches(repo).map_or("(default branch)".to_owned(), |all| all.join(",")),
                    ),
                    (DIM, workdir(repo)),
                    (PLAIN, repo.check().unwrap_or("(its own steps)").to_owned()),
                ]
            };
            table::print(&config.repos.iter().map(row).collect::<Vec<_>>());
        }
        Ok(Exit::Ok)
    }
}
