//! Every repo's latest run, over what `status` says of the chosen one.

use std::rc::Rc;

use anyhow::Result;
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::Line;
use ratatui::widgets::{Paragraph, Wrap};

use super::{ChosenRun, Pace, Reply, Runs, Screen};
use crate::config::Config;
use crate::model::Head;
use crate::report::dash::keys::Key;
use crate::report::dash::list::List;
use crate::report::dash::look;
use crate::report::out::{self, BOLD, CYAN, DIM, PLAIN, RED, YELLOW};
use crate::report::status;
use crate::store::overview::{Brief, Overview, RepoOverview};
use crate::store::{RepoStore, Store};
use crate::text;

pub struct Repos {
    config: Rc<Config>,
    store: Store,
    shown: Vec<RepoOverview>,
    list: List,
}

impl Repos {
    pub fn new(config: Rc<Config>) -> Self {
        Self { store: Store::at(config.state()), config, shown: Vec::new(), list: List::default() }
    }

    fn chosen(&self) -> Option<(RepoStore, &RepoOverview)> {
        self.shown.get(self.list.selected).map(|repo| (self.store.repo(&repo.name), repo))
    }
}

impl Screen for Repos {
    fn name(&self) -> String {
        "local-ci".to_owned()
    }

    fn hints(&self) -> &'static [(&'static str, &'static str)] {
        &[("enter", "runs"), ("r", "rerun"), ("c", "cancel")]
    }

    fn draw(&mut self, frame: &mut Frame<'_>, area: Rect) -> Result<()> {
        let mut overview = self.store.overview(&self.store.shown_repos(&self.config)?)?;
        self.shown = std::mem::take(&mut overview.repos);
        let count = self.shown.len();
        let height = look::cells(count + 2).min(area.height * 3 / 5);
        let [upper, lower] =
            Layout::vertical([Constraint::Length(height), Constraint::Fill(1)]).areas(area);
        let polled = overview.last_poll.take().map(|time| format!("last poll {}", text::ago(time)));
        let title = look::span(BOLD, text::count(count, "repo")).into();
        let upper = look::section(frame, upper, &title, &polled.unwrap_or_default());
        let rows: Vec<_> = self.shown[self.list.view(count, upper)]
            .iter()
            .map(|repo| row(repo, &overview.queue))
            .collect();
        self.list.draw(frame, upper, &rows);
        match self.chosen() {
            Some((_, repo)) => draw_status(frame, lower, repo, overview),
            None => frame.render_widget(
                "Start with `local-ci add`, `local-ci run` or `local-ci check`.",
                lower,
            ),
        }
        Ok(())
    }

    fn press(&mut self, key: Key) -> Result<Reply> {
        match (key, self.chosen()) {
            (Key::Move(motion), _) => self.list.go(motion, self.shown.len()),
            (Key::Open, Some((records, _))) => {
                return Ok(Reply::Open(Box::new(Runs::new(records))));
            }
            _ => {}
        }
        Ok(Reply::Stay)
    }

    fn pace(&self) -> Pace {
        Pace::live_if(self.shown.iter().any(|repo| !repo.running.is_empty()))
    }

    fn chosen_run(&self) -> Option<ChosenRun> {
        let (records, repo) = self.chosen()?;
        Some(ChosenRun { records, brief: briefs(repo).last()?.clone() })
    }
}

/// Oldest first.
fn briefs(repo: &RepoOverview) -> impl Iterator<Item = &Brief> {
    repo.recent.iter().chain(&repo.running)
}

fn row(repo: &RepoOverview, queue: &[Head]) -> [Line<'static>; 5] {
    let mark = |Brief { status, .. }: &Brief| {
        look::span(out::style_of_status(*status), out::symbol(*status))
    };
    let latest = briefs(repo).last();
    let mut words = Vec::new();
    if !repo.problems.is_empty() {
        words.push((RED, text::count(repo.problems.len(), "problem")));
    }
    if !repo.unposted.is_empty() {
        words.push((YELLOW, format!("{} not posted", repo.unposted.len())));
    }
    if repo.deploys.iter().any(|deployed| deployed.failed.is_some()) {
        words.push((RED, "deploy failed".to_owned()));
    }
    if repo.running.len() > 1 {
        words.push((CYAN, format!("{} running", repo.running.len())));
    }
    if let queued @ 1.. = queue.iter().filter(|head| head.repo == repo.name).count() {
        words.push((DIM, format!("{queued} queued")));
    }
    if let Some(Brief { subject, .. }) = latest {
        words.extend([(PLAIN, subject.short()), look::reference(subject)]);
        words.push((PLAIN, subject.title.clone()));
    }
    [
        look::line([latest.map_or((DIM, "no runs".into()), |run| look::status(run.status))]),
        look::span(BOLD, &repo.name).into(),
        briefs(repo).map(mark).collect(),
        look::line(latest.map(|run| (DIM, text::ago(run.time)))),
        look::line(words),
    ]
}

/// The verdicts, newest first, give way to what is wrong if there is no room for both.
fn draw_status(frame: &mut Frame<'_>, area: Rect, repo: &RepoOverview, overview: Overview) {
    let area = look::section(frame, area, &look::span(BOLD, &repo.name).into(), "");
    let nameless = RepoOverview { name: String::new(), ..repo.clone() };
    let lines = status::styled(&Overview { repos: vec![nameless], ..overview });
    let mut verdicts: Vec<Line<'_>> = lines.iter().map(|line| look::painted(line)).collect();
    let remarks = verdicts.split_off(repo.recent.len().min(verdicts.len()));
    verdicts.reverse();
    let spare = area.height.saturating_sub(2 * look::cells(remarks.len()));
    let height = (look::cells(verdicts.len()) + u16::from(!verdicts.is_empty())).min(spare);
    let [upper, lower] =
        Layout::vertical([Constraint::Length(height), Constraint::Fill(1)]).areas(area);
    for (verdict, row) in verdicts.iter().zip(upper.rows()) {
        look::draw_line(frame, row, verdict);
    }
    frame.render_widget(Paragraph::new(remarks).wrap(Wrap { trim: true }), lower);
}
