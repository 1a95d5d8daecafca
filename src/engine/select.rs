//! Finding the run that `[REPO [REF]]` stands for. It only reads.

use std::cmp::Reverse;
use std::path::PathBuf;

use anyhow::{Result, bail};

use super::LocalProject;
use crate::config::Config;
use crate::error::{Problem, ProblemKind};
use crate::model::{Head, Recheck, Run, StepId};
use crate::store::{RepoStore, RunFolder, Store};
use crate::text;

/// Runs with no row are looked for this far back. Those with one are found however old they are.
const RECENT_RUNS: usize = 50;

pub enum Selected {
    Run(RunFolder, Box<Run>),
    /// A row with no run folder. Only its log is known.
    Log(PathBuf),
}

/// The named repo; else the current checkout's, if it has records; else the only one there is.
pub fn repo(config: &Config, name: Option<&str>) -> Result<RepoStore> {
    let store = Store::at(config.state());
    if let Some(name) = name {
        return store.named_repo(config, name);
    }
    let here = LocalProject::find(config, &store, &std::env::current_dir()?)?;
    if here.project.repo.is_some() || here.project.records.has_records() {
        return Ok(here.project.records);
    }
    match store.shown_repos(config)?.as_slice() {
        [only] if here.checkout.is_none() => Ok(only.clone()),
        [] => bail!(Problem::failed(
            "nothing has run yet",
            "start with `local-ci check` or `local-ci run`"
        )),
        all => {
            let names: Vec<&str> = all.iter().map(|repo| repo.name.as_str()).collect();
            bail!(Problem::refused(
                "nothing has run in this folder",
                format!("name a repo: {}", text::some_of(&names))
            ))
        }
    }
}

/// The repo's latest run, or its latest of `reference`: a branch, or a sha or its start.
pub fn latest(store: &Store, records: &RepoStore, reference: Option<&str>) -> Result<Selected> {
    let row = match reference {
        Some(name) => store.verdict_of_ref(records, name, records.health().watched.get(name))?,
        None => records.results().latest(1)?.pop(),
    };
    let newer_than = row.as_ref().and_then(|row| row.run).unwrap_or(0);
    for folder in records.runs().take(RECENT_RUNS).take_while(|folder| folder.id > newer_than) {
        // A run that gave a verdict has a row, and the rows have been searched.
        let is_news = |run: &Run| {
            run.verdict.is_none()
                || run.subject.commit().is_none()
                || run.was_cut_short() && run.recheck != Some(Recheck::Follow)
        };
        let is_meant = |run: &Run, name| run.subject.is_named(name) && !run.subject.is_deploy();
        let is_wanted =
            |run: &Run| reference.is_none_or(|name| is_meant(run, name) && is_news(run));
        if let Some(run) = folder.load().ok().flatten().filter(is_wanted) {
            return Ok(Selected::Run(folder, Box::new(run)));
        }
    }
    let Some(row) = row else {
        let of = reference.map(|name| format!(" of `{name}`")).unwrap_or_default();
        let why = if is_queued(store, records, reference) { " yet; it is queued" } else { "" };
        bail!(Problem::failed(
            format!("{} has no run{of}{why}", records.name),
            "`local-ci status` lists the latest"
        ));
    };
    Ok(match records.run_of(&row) {
        Ok(Some(run)) => Selected::Run(records.run(run.id), Box::new(run)),
        Err(error) if ProblemKind::NewerFormat.explains(&error) => return Err(error),
        _ if row.log.is_absolute() && row.log.exists() => Selected::Log(row.log),
        _ => Selected::Log(records.commit_log(&row.sha)),
    })
}

/// The repo's latest deploy, or its latest of `reference`, be it running or not.
pub fn latest_deploy(records: &RepoStore, reference: Option<&str>) -> Result<Selected> {
    let is_wanted = |run: &Run| {
        run.subject.is_deploy() && reference.is_none_or(|name| run.subject.is_named(name))
    };
    let load = |folder: RunFolder| Some((folder.load().ok()?.filter(is_wanted)?, folder));
    let (run, folder) = records.runs().find_map(load).ok_or_else(|| {
        let of = reference.map(|name| format!(" of `{name}`")).unwrap_or_default();
        Problem::failed(
            format!("{} has no deploy{of}", records.name),
            "`local-ci status` shows what is live",
        )
    })?;
    Ok(Selected::Run(folder, Box::new(run)))
}

pub fn is_queued(store: &Store, repo: &RepoStore, reference: Option<&str>) -> bool {
    let is_meant = |head: &Head| reference.is_some_and(|name| head.subject.is_named(name));
    let queue = store.saved_queue().unwrap_or_default().queue;
    queue.heads().any(|head| head.repo == repo.name && is_meant(head))
}

/// The runs in progress, of one repo or of all and of one ref or of all, youngest first.
pub fn running(
    store: &Store,
    repo: Option<&RepoStore>,
    reference: Option<&str>,
) -> Result<Vec<(RunFolder, Run)>> {
    let mut entries = store.live_entries()?;
    entries.retain(|entry| repo.is_none_or(|repo| repo.name == entry.run.repo));
    let mut folders: Vec<RunFolder> = entries.iter().rev().map(|it| store.folder_of(it)).collect();
    // A run on a working directory is not in the journal.
    if let Some(repo) = repo {
        folders.extend(repo.runs().take(RECENT_RUNS));
        folders.sort_by_key(|folder| Reverse(folder.id));
        folders.dedup_by_key(|folder| folder.id);
    }
    let is_wanted =
        |run: &Run| run.running && reference.is_none_or(|name| run.subject.is_named(name));
    let load = |folder: RunFolder| folder.load().ok()?.filter(is_wanted).map(|run| (folder, run));
    Ok(folders.into_iter().filter(RunFolder::is_running).filter_map(load).collect())
}

/// The steps that `name` stands for, a job with all its own; with no name, of all.
pub fn steps(run: &Run, name: Option<&str>) -> Result<Vec<StepId>> {
    let all = run.step_ids();
    let Some(name) = name else { return Ok(all.collect()) };
    let answers = |id: StepId| run.steps[id].label.answers_to(name) || run.full_label(id) == name;
    let named: Vec<StepId> =
        all.filter(|&id| answers(id) || run.steps[id].job.is_some_and(answers)).collect();
    if named.is_empty() {
        let labels: Vec<&str> = run.judged().map(|step| &*step.label).collect();
        bail!(Problem::refused(
            format!("that run has no step named `{name}`"),
            format!("its steps are {}", text::some_of(&labels))
        ));
    }
    Ok(named)
}
