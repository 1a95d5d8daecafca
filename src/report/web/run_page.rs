//! A run's page, which its statuses on GitHub link to.

use anyhow::Result;
use askama::Template;
use fs_err as fs;

use super::frame::{Frame, Moment};
use super::listing::RunLine;
use super::site::ReportFolder;
use super::step::StepDetails;
use super::step_place::StepPlace;
use crate::model::{Run, RunId, Slug};
use crate::store::RepoStore;
use crate::sys::files;
use crate::text;

#[derive(Template)]
#[template(path = "run.html", config = "src/report/web/askama.toml")]
struct RunPage<'a> {
    frame: Frame,
    run: &'a Run,
    entry: RunLine,
    started: Moment,
    /// The commit and the pull request on GitHub.
    commit_url: Option<String>,
    pull_url: Option<String>,
    steps: &'a [StepDetails],
    is_pruned: bool,
}

impl RunPage<'_> {
    fn has_other_steps(&self) -> bool {
        self.steps.iter().any(|step| !step.went_wrong)
    }

    fn has_artifacts(&self) -> bool {
        self.steps.iter().any(|step| !step.artifacts.is_empty())
    }
}

/// Writes the run's page unless it is up to date, and says whether it did.
pub fn refresh(site: &ReportFolder<'_>, repo: &RepoStore, id: RunId) -> Result<bool> {
    let Some(run) = site.run(repo, id) else { return Ok(false) };
    let stamped = fs::read_to_string(site.path(&stamp_page(&run))).ok();
    let is_stale = run.running
        || stamped != Some(stamp(repo, &run))
        || site.link(&Run::page(&run.repo, id)).is_none();
    if is_stale {
        write(site, repo, &run)?;
    }
    Ok(is_stale)
}

/// If the logs cannot be copied the page still gives the verdict, and the error comes after.
pub fn write(site: &ReportFolder<'_>, repo: &RepoStore, run: &Run) -> Result<()> {
    let (folder, bulk) = (repo.run(run.id), site.path(&StepPlace::bulk_of(run)));
    let stamp = stamp(repo, run);
    let places = || run.step_ids().map(|id| StepPlace { site, folder: &folder, run, id });
    files::if_present(fs::remove_file(site.path(&stamp_page(run))))?;
    files::remove_tree(&bulk)?;
    match places().map(|place| StepDetails::publish(&place)).collect::<Result<Vec<_>>>() {
        Ok(steps) => render(site, repo, run, &steps)?,
        Err(error) => {
            files::remove_tree(&bulk)?;
            let steps: Vec<StepDetails> = places().map(|place| StepDetails::new(&place)).collect();
            return render(site, repo, run, &steps).and(Err(error));
        }
    }
    if run.running { Ok(()) } else { site.write(&stamp_page(run), stamp.as_bytes()) }
}

fn render(
    site: &ReportFolder<'_>,
    repo: &RepoStore,
    run: &Run,
    steps: &[StepDetails],
) -> Result<()> {
    let (page, entry) = (Run::page(&run.repo, run.id), RunLine::of_run(site, run.clone()));
    let title = format!("{}: {} · {}", entry.status, entry.title, run.repo);
    let github = site.slug(repo).filter(|_| run.subject.commit().is_some()).map(Slug::web_url);
    let content = RunPage {
        frame: Frame::new(site, &page, &title).under_run(&run.repo, run.id).live_if(run.running),
        run,
        entry,
        started: Moment(run.started),
        commit_url: github
            .as_ref()
            .zip(run.subject.commit())
            .map(|(url, sha)| format!("{url}/commit/{sha}")),
        pull_url: github
            .zip(run.subject.pull_request())
            .map(|(url, number)| format!("{url}/pull/{number}")),
        steps,
        is_pruned: !has_logs(repo, run) && run.steps.iter().any(|step| step.started),
    };
    site.render(&page, &content)
}

/// Changes with all that a finished run's page depends on.
fn stamp(repo: &RepoStore, run: &Run) -> String {
    let (version, started) = (env!("CARGO_PKG_VERSION"), text::timestamp(run.started));
    format!("{version} {started} {} {}\n", run.status(), has_logs(repo, run))
}

fn stamp_page(run: &Run) -> String {
    format!("{}/runs/{}/.stamp", run.repo, run.id)
}

fn has_logs(repo: &RepoStore, run: &Run) -> bool {
    let folder = repo.run(run.id);
    run.step_ids().any(|id| folder.step_log(id).exists())
}
