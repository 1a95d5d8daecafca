//! The first page: every repo's branches, what is running and what is wrong.

use std::collections::BTreeMap;

use std::time::SystemTime;

use anyhow::Result;
use askama::Template;

use super::frame::{self, Frame, Moment};
use super::listing::{self, RunLine};
use super::repo_page;
use super::site::{Audience, OVERVIEW, ReportFolder};
use crate::model::{RunStatus, Sha, State};
use crate::store::RepoStore;
use crate::store::overview::{Brief, Deployed, RepoOverview};
use crate::text;

const STRIP: usize = 20;
/// How many refs that are not watched, such as pull requests, a repo shows.
const OTHER_REFS: usize = 4;

#[derive(Template)]
#[template(path = "overview.html", config = "src/report/web/askama.toml")]
struct OverviewPage {
    frame: Frame,
    cards: Vec<Card>,
    problems: Vec<String>,
    last_poll: Option<Moment>,
    written: Moment,
}

struct Card {
    name: String,
    link: String,
    slug: Option<String>,
    /// Newest first.
    strip: Vec<RunLine>,
    running: Vec<RunLine>,
    /// The latest verdict of each branch, the watched ones first.
    branches: Vec<RunLine>,
    /// What is live on each branch, and any later deploy that failed.
    deploys: Vec<RunLine>,
    /// Watched branches for which there is none to show.
    unchecked: Vec<String>,
    problems: Vec<String>,
    passed_over: Vec<String>,
}

pub fn write(site: &mut ReportFolder<'_>) -> Result<()> {
    let mut repos = site.store.shown_repos(site.config)?;
    repos.retain(|repo| site.shows(repo));
    let overview = site.store.overview(&repos)?;
    let mut cards = Vec::new();
    for (repo, state) in repos.iter().zip(&overview.repos) {
        site.claim(repo)?;
        if site.link(&frame::repo_page(&repo.name)).is_none() {
            repo_page::write(site, repo)?;
        }
        cards.push(Card::new(site, repo, state)?);
    }
    let is_running = cards.iter().any(|card| !card.running.is_empty());
    let page = OverviewPage {
        frame: Frame::new(site, OVERVIEW, "Overview").live_if(is_running),
        cards,
        problems: tell_of(site, &overview.problems),
        // An idle poll publishes nothing, so there it would soon be untrue.
        last_poll: overview.last_poll.filter(|_| site.audience == Audience::Owner).map(Moment),
        written: Moment(SystemTime::now()),
    };
    site.render(OVERVIEW, &page)
}

impl OverviewPage {
    /// How many branches stand each way.
    fn tally(&self) -> Vec<(RunStatus, usize, &'static str)> {
        let all = || {
            self.cards.iter().flat_map(|card| {
                card.branches
                    .iter()
                    .chain(&card.running)
                    .chain(card.deploys.iter().filter(|it| !it.status.is_green()))
            })
        };
        let count = |wanted| all().filter(|entry| entry.status == wanted).count();
        let kinds = [
            (RunStatus::Ended(State::Failure), "failing"),
            (RunStatus::Ended(State::Error), "in error"),
            (RunStatus::Running, "running"),
            (RunStatus::Ended(State::Success), "passing"),
        ];
        let counted = kinds.map(|(status, word)| (status, count(status), word));
        counted.into_iter().filter(|&(_, count, _)| count > 0).collect()
    }
}

impl Card {
    fn new(site: &ReportFolder<'_>, repo: &RepoStore, state: &RepoOverview) -> Result<Self> {
        let verdicts = listing::verdicts(site, repo, STRIP)?;
        let others = listing::without_verdicts(site, repo, &verdicts, STRIP);
        let running: Vec<RunLine> = others.iter().filter(|run| run.is_running()).cloned().collect();
        let mut branches = watched(site, repo, &state.watched)?;
        branches.extend(unwatched(repo, &state.watched, &verdicts));
        if branches.is_empty() {
            branches.extend(others.iter().find(|run| !run.is_running()).cloned());
        }
        let is_shown = |name: &str| branches.iter().chain(&running).any(|run| run.branch == name);
        let unchecked = state.watched.keys().filter(|name| !is_shown(name));

        let mut problems = tell_of(site, &state.problems);
        problems.extend(state.unposted.iter().map(|unsent| {
            let waiting = format!("The verdict of {} is not posted yet", unsent.sha.short());
            match site.audience {
                Audience::Owner => format!("{waiting}: {}", text::printable(&unsent.cause)),
                Audience::Public => format!("{waiting}."),
            }
        }));
        let passed_over = state.passed_over.iter().filter(|_| site.audience == Audience::Owner);
        Ok(Self {
            name: repo.name.clone(),
            link: text::url_path(&frame::repo_page(&repo.name)),
            slug: site.slug(repo).map(ToString::to_string),
            strip: listing::newest(&verdicts, &others, STRIP).into_iter().cloned().collect(),
            unchecked: unchecked.map(|name| text::printable(name).into_owned()).collect(),
            passed_over: passed_over.map(|pr| format!("#{}: {}", pr.number, pr.reason)).collect(),
            deploys: state.deploys.iter().flat_map(|it| deploy_lines(site, repo, it)).collect(),
            running,
            branches,
            problems,
        })
    }
}

fn deploy_lines(site: &ReportFolder<'_>, repo: &RepoStore, deployed: &Deployed) -> Vec<RunLine> {
    let line_of =
        |brief: &Option<Brief>| Some(RunLine::of_run(site, site.run(repo, brief.as_ref()?.run?)?));
    let reference = format!("live on {}", text::printable(&deployed.branch));
    let live = line_of(&deployed.live).map(|deploy| RunLine { reference, ..deploy });
    line_of(&deployed.failed).into_iter().chain(live).collect()
}

fn watched(
    site: &ReportFolder<'_>,
    repo: &RepoStore,
    watched: &BTreeMap<String, Sha>,
) -> Result<Vec<RunLine>> {
    let mut entries = Vec::new();
    for (name, head) in watched {
        entries.extend(site.store.verdict_of_ref(repo, name, Some(head))?.map(|row| RunLine {
            branch: name.clone(),
            reference: text::printable(name).into_owned(),
            ..RunLine::of_row(site, repo, row)
        }));
    }
    Ok(entries)
}

/// The latest verdict of each other ref that was checked of late, unless origin has deleted it.
fn unwatched(
    repo: &RepoStore,
    watched: &BTreeMap<String, Sha>,
    verdicts: &[RunLine],
) -> Vec<RunLine> {
    let existing = repo.health().branches;
    let mut latest: Vec<RunLine> = Vec::new();
    for entry in verdicts.iter().filter(|entry| !watched.contains_key(&entry.branch)) {
        if latest.len() < OTHER_REFS
            && existing.as_ref().is_none_or(|all| all.contains(&entry.branch))
            && latest.iter().all(|later| later.branch != entry.branch)
        {
            latest.push(entry.clone());
        }
    }
    latest
}

/// Problems may name local paths and hosts, so the public learns only that there are some.
fn tell_of(site: &ReportFolder<'_>, problems: &[String]) -> Vec<String> {
    match site.audience {
        Audience::Public if !problems.is_empty() => {
            vec!["There is a problem; run “local-ci status” on the machine to see it.".to_owned()]
        }
        _ => problems.iter().map(|problem| text::printable(problem).into_owned()).collect(),
    }
}
