//! A repo's page: its trends and its latest runs.

use anyhow::Result;
use askama::Template;

use super::frame::{self, Frame};
use super::history_page;
use super::listing::{self, RunLine};
use super::site::ReportFolder;
use super::trends::{self, Trends};
use crate::model::Slug;
use crate::store::RepoStore;

const LISTED: usize = 12;

#[derive(Template)]
#[template(path = "repo.html", config = "src/report/web/askama.toml")]
struct RepoPage<'a> {
    frame: Frame,
    name: &'a str,
    slug: Option<&'a Slug>,
    trends: Option<Trends<'a>>,
    entries: &'a [&'a RunLine],
    older: Option<String>,
}

pub fn write(site: &ReportFolder<'_>, repo: &RepoStore) -> Result<()> {
    let page = frame::repo_page(&repo.name);
    let verdicts = listing::verdicts(site, repo, trends::WINDOW)?;
    let others = listing::without_verdicts(site, repo, &verdicts, LISTED);
    let entries = listing::newest(&verdicts, &others, LISTED);
    let frame = Frame::new(site, &page, &repo.name).under_repo(&repo.name);
    let content = RepoPage {
        frame: frame.live_if(others.iter().any(RunLine::is_running)),
        name: &repo.name,
        slug: site.slug(repo),
        trends: Trends::of(&verdicts),
        older: entries.get(LISTED - 1).and_then(|last| history_page::link_from(site, repo, last)),
        entries: &entries,
    };
    site.render(&page, &content)
}
