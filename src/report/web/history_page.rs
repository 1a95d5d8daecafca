//! A repo's history. Each page holds a fixed range of run ids, so a new run changes only its own.

use std::collections::HashSet;
use std::ops::ControlFlow;

use anyhow::Result;
use askama::Template;

use super::frame::Frame;
use super::listing::RunLine;
use super::site::ReportFolder;
use crate::model::RunId;
use crate::store::RepoStore;

const RUNS_PER_PAGE: u64 = 25;
/// The page for rows with no run folder.
const EARLIER: u64 = 0;
const MOST_EARLIER: usize = 1000;

#[derive(Template)]
#[template(path = "history.html", config = "src/report/web/askama.toml")]
struct HistoryPage<'a> {
    frame: Frame,
    heading: &'a str,
    entries: Vec<RunLine>,
    newer: Option<String>,
    older: Option<String>,
}

/// Writes the page that lists run `id`. If that is new, the one before it gains a link.
pub fn write_for(site: &ReportFolder<'_>, repo: &RepoStore, id: RunId) -> Result<()> {
    let number = number_of(id);
    let is_new = site.link(&page(repo, number)).is_none();
    write(site, repo, number)?;
    let older = is_new.then(|| first_present(site, repo, (0..number).rev())).flatten();
    older.map_or(Ok(()), |older| write(site, repo, older))
}

pub fn write_all(site: &ReportFolder<'_>, repo: &RepoStore) -> Result<()> {
    let numbers = 0..=number_of(repo.last_run_id());
    let is_new = |&number: &u64| site.link(&page(repo, number)).is_none();
    // New pages are written twice: they must be there before their neighbours can link to them.
    let new: Vec<u64> = numbers.clone().filter(is_new).collect();
    new.into_iter().chain(numbers).try_for_each(|number| write(site, repo, number))
}

/// The address of the page that goes on from `entry`.
pub fn link_from(site: &ReportFolder<'_>, repo: &RepoStore, entry: &RunLine) -> Option<String> {
    let number = number_of(entry.id().map_or(0, |id| id.saturating_sub(1)));
    link(site, repo, (0..=number).rev())
}

fn write(site: &ReportFolder<'_>, repo: &RepoStore, number: u64) -> Result<()> {
    let entries = if number == EARLIER {
        without_runs(site, repo)?
    } else {
        let ids = (number - 1) * RUNS_PER_PAGE + 1..=number * RUNS_PER_PAGE;
        ids.rev().filter_map(|id| Some(RunLine::of_run(site, site.run(repo, id)?))).collect()
    };
    let (Some(newest), Some(oldest)) = (entries.first(), entries.last()) else { return Ok(()) };
    let heading = match oldest.id().zip(newest.id()) {
        None => "Earlier verdicts".to_owned(),
        Some((first, last)) if first == last => format!("Run {first}"),
        Some((first, last)) => format!("Runs {first} to {last}"),
    };
    let page = page(repo, number);
    let frame = Frame::new(site, &page, &format!("{heading} · {}", repo.name));
    let history = HistoryPage {
        frame: frame.under_repo(&repo.name).under("history", &page),
        heading: &heading,
        entries,
        newer: link(site, repo, number + 1..=number_of(repo.last_run_id())),
        older: link(site, repo, (0..number).rev()),
    };
    site.render(&page, &history)
}

fn without_runs(site: &ReportFolder<'_>, repo: &RepoStore) -> Result<Vec<RunLine>> {
    let mut entries = Vec::new();
    repo.results().visit(|row| {
        entries.extend(row.run.is_none().then(|| RunLine::of_row(site, repo, row)));
        if entries.len() < MOST_EARLIER {
            ControlFlow::Continue(())
        } else {
            ControlFlow::Break(())
        }
    })?;
    Ok(entries)
}

fn link(
    site: &ReportFolder<'_>,
    repo: &RepoStore,
    numbers: impl Iterator<Item = u64>,
) -> Option<String> {
    site.link(&page(repo, first_present(site, repo, numbers)?))
}

fn first_present(
    site: &ReportFolder<'_>,
    repo: &RepoStore,
    mut numbers: impl Iterator<Item = u64>,
) -> Option<u64> {
    let nearest = numbers.next()?;
    let path = site.path(&page(repo, nearest));
    if path.exists() {
        return Some(nearest);
    }
    // There is a gap, which may be as long as the history. One listing sees across it.
    let present: HashSet<u64> = (std::fs::read_dir(path.parent()?).ok()?.flatten())
        .filter_map(|file| file.file_name().to_str()?.strip_suffix(".html")?.parse().ok())
        .collect();
    numbers.find(|number| present.contains(number))
}

fn number_of(id: RunId) -> u64 {
    id.div_ceil(RUNS_PER_PAGE)
}

fn page(repo: &RepoStore, number: u64) -> String {
    format!("{}/history/{number}.html", repo.name)
}
