use std::path::PathBuf;

use anyhow::{Result, bail};
use serde::Serialize;

use super::shared::{self, RepoAndRef};
use crate::engine::select::{self, Selected};
use crate::error::{Exit, Problem};
use crate::model::{Artifact, Run};
use crate::report::artifacts::{Done, act_on};
use crate::report::out::{self, BOLD, DIM, PLAIN};
use crate::report::table;
use crate::store::RunFolder;
use crate::text;

/// List or open the files that the latest run's steps left, marked ones first
#[derive(clap::Args)]
#[command(after_help = "Example:\n  local-ci artifacts app main --open 'docs html'")]
pub struct Args {
    #[command(flatten)]
    target: RepoAndRef,
    /// Only this step's: a whole label, or a part such as `test`
    #[arg(long, value_name = "LABEL")]
    step: Option<String>,
    /// Only those of steps that went wrong
    #[arg(long)]
    failed: bool,
    /// Print their paths alone
    #[arg(long, conflicts_with = "json")]
    paths: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Do this artifact's action; with no desktop, print its path
    #[arg(long, value_name = "NAME", conflicts_with_all = ["paths", "json"])]
    open: Option<String>,
}

#[derive(Serialize)]
struct Listed {
    step: String,
    #[serde(flatten)]
    artifact: Artifact,
    file: PathBuf,
}

impl Args {
    pub fn run(self) -> Result<Exit> {
        let Selected::Run(folder, run) = self.target.latest_run(&shared::load_config()?)? else {
            bail!(Problem::failed(
                "that verdict has a log but no record",
                "see it with `local-ci log`"
            ));
        };
        let listed = self.list(&folder, &run)?;
        if let Some(name) = &self.open {
            open(name, &listed)?;
        } else if self.json {
            out::json(&listed)?;
        } else if listed.is_empty() {
            out::tell(format_args!("{} {} has no such artifacts", run.repo, run.subject.short()));
        } else {
            let row = |Listed { step, artifact, file }: &Listed| {
                let star = run.subject.star();
                let mut row = if self.paths {
                    Vec::new()
                } else {
                    vec![
                        (PLAIN, format!("{step}{star}")),
                        (if artifact.marked { BOLD } else { PLAIN }, artifact.name.clone()),
                        (DIM, artifact.action.to_string()),
                    ]
                };
                row.push((PLAIN, file.display().to_string()));
                row
            };
            table::print(&listed.iter().map(row).collect::<Vec<_>>());
        }
        Ok(Exit::Ok)
    }

    fn list(&self, folder: &RunFolder, run: &Run) -> Result<Vec<Listed>> {
        let mut listed = Vec::new();
        for id in select::steps(run, self.step.as_deref())? {
            let step = &run.steps[id];
            if !self.failed || step.went_wrong() {
                listed.extend(folder.artifacts(id, step).into_iter().map(|artifact| Listed {
                    step: run.full_label(id),
                    file: folder.step_output(id).join(&artifact.path),
                    artifact,
                }));
            }
        }
        listed.sort_by_key(|entry| !entry.artifact.marked);
        Ok(listed)
    }
}

fn open(name: &str, listed: &[Listed]) -> Result<()> {
    let found: Vec<&Listed> = listed
        .iter()
        .filter(|entry| entry.artifact.name == name || entry.artifact.path == name)
        .collect();
    let entry = match found[..] {
        [only] => only,
        [] => {
            let names: Vec<&str> =
                listed.iter().map(|entry| entry.artifact.name.as_str()).collect();
            bail!(Problem::refused(
                format!("no artifact is named `{name}`"),
                format!("there are: {}", text::some_of(&names))
            ))
        }
        _ => {
            let steps: Vec<&str> = found.iter().map(|entry| &*entry.step).collect();
            bail!(Problem::refused(
                format!("several steps have a `{name}`"),
                format!("pick one with --step: {}", text::some_of(&steps))
            ))
        }
    };
    let (Done::Opened(path) | Done::Saved(path) | Done::OnlyPath(path)) =
        act_on(&entry.file, entry.artifact.action)?;
    out::say(out::paint(PLAIN, path.display()));
    Ok(())
}
