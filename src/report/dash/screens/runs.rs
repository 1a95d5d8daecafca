//! One repo's runs, newest first. Only the records in view are read.

use std::ops::ControlFlow;

use anyhow::{Context, Result};
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::Line;

use super::log::LogScreen;
use super::{ChosenRun, Pace, Reply, Screen, Steps};
use crate::error;
use crate::model::{RunId, RunStatus};
use crate::report::dash::keys::{Key, Motion};
use crate::report::dash::list::List;
use crate::report::dash::look;
use crate::report::out::{BOLD, DIM, PLAIN, RED};
use crate::store::RepoStore;
use crate::store::overview::Brief;
use crate::store::results::Row;
use crate::text;

pub struct Runs {
    records: RepoStore,
    last_id: RunId,
    /// Verdicts that have a log but no run. They come last, so they are read only when near.
    bare: Option<Vec<Row>>,
    list: List,
    shows_running: bool,
}

impl Runs {
    pub fn new(records: RepoStore) -> Self {
        let last_id = records.last_run_id();
        Self { records, last_id, bare: None, list: List::default(), shows_running: false }
    }

    fn recorded(&self) -> usize {
        self.last_id.try_into().unwrap_or(usize::MAX)
    }

    fn count(&self) -> usize {
        self.recorded().saturating_add(self.bare.as_ref().map_or(0, Vec::len))
    }

    fn read_bare_rows(&mut self) -> Result<()> {
        if self.bare.is_none() {
            let bare = self.bare.insert(Vec::new());
            self.records.results().visit(|row| {
                bare.extend(row.run.is_none().then_some(row));
                ControlFlow::<()>::Continue(())
            })?;
        }
        Ok(())
    }

    fn brief(&self, place: usize) -> Result<Brief> {
        if let Some(place) = place.checked_sub(self.recorded()) {
            let row = self.bare.as_ref().and_then(|rows| rows.get(place));
            return Ok(Brief::of_row(row.context("there are no runs yet")?.clone(), None));
        }
        let id = self.last_id - place as u64;
        let run = self.records.run(id).load()?;
        Ok(Brief::of_run(&run.with_context(|| format!("run {id} has no record"))?))
    }

    /// A new run leaves the cursor on the run that it was on, unless that was the newest.
    fn take_in_new_runs(&mut self) {
        let before = self.recorded();
        self.last_id = self.records.last_run_id();
        if self.list.selected > 0 {
            self.list.selected += self.recorded().saturating_sub(before);
        }
    }

    fn open(&self) -> Result<Box<dyn Screen>> {
        let (records, brief) = (self.records.clone(), self.brief(self.list.selected)?);
        if let Some(id) = brief.run {
            return Ok(Box::new(Steps::open(records, id)?));
        }
        let named = brief.log.clone().filter(|log| log.is_absolute() && log.is_file());
        let log =
            named.or_else(|| Some(records.commit_log(brief.subject.commit()?))).unwrap_or_default();
        Ok(Box::new(LogScreen::of_verdict(ChosenRun { records, brief }, log)))
    }
}

impl Screen for Runs {
    fn name(&self) -> String {
        self.records.name.clone()
    }

    fn hints(&self) -> &'static [(&'static str, &'static str)] {
        &[("enter", "steps"), ("esc", "back"), ("r", "rerun"), ("c", "cancel")]
    }

    fn draw(&mut self, frame: &mut Frame<'_>, area: Rect) -> Result<()> {
        self.take_in_new_runs();
        if self.list.selected + usize::from(area.height) >= self.recorded() {
            self.read_bare_rows()?;
        }
        let [upper, lower] =
            Layout::vertical([Constraint::Fill(1), Constraint::Length(1)]).areas(area);
        let title = look::span(BOLD, text::count(self.count(), "run")).into();
        let in_view = self.list.view(self.count(), look::below_rule(upper));
        let upper = look::section(frame, upper, &title, &self.list.place(self.count()));
        let briefs: Vec<_> = in_view.map(|place| self.brief(place)).collect();
        self.shows_running = briefs.iter().flatten().any(|run| run.status == RunStatus::Running);
        self.list.draw(frame, upper, &briefs.iter().map(row).collect::<Vec<_>>());
        let summary = self.brief(self.list.selected).map(|brief| (PLAIN, brief.summary));
        look::draw_line(frame, lower, &look::line(summary));
        Ok(())
    }

    fn press(&mut self, key: Key) -> Result<Reply> {
        match key {
            Key::Move(motion) => {
                if motion == Motion::Last {
                    self.read_bare_rows()?;
                }
                self.list.go(motion, self.count());
                Ok(Reply::Stay)
            }
            Key::Open => self.open().map(Reply::Open),
            _ => Ok(Reply::Stay),
        }
    }

    fn pace(&self) -> Pace {
        Pace::live_if(self.shows_running)
    }

    fn chosen_run(&self) -> Option<ChosenRun> {
        Some(ChosenRun {
            records: self.records.clone(),
            brief: self.brief(self.list.selected).ok()?,
        })
    }
}

fn row(brief: &Result<Brief>) -> [Line<'static>; 6] {
    let cells = match brief {
        Ok(Brief { subject, status, time, duration, reused, .. }) => [
            look::status(*status),
            (PLAIN, subject.short()),
            look::reference(subject),
            (DIM, text::ago(*time)),
            (DIM, if *reused { "reused".to_owned() } else { text::duration(*duration) }),
            (PLAIN, subject.title.clone()),
        ],
        Err(error) => {
            let mut cells = std::array::from_fn(|_| (PLAIN, String::new()));
            (cells[0], cells[5]) = ((DIM, "? unknown".to_owned()), (RED, error::explain(error)));
            cells
        }
    };
    cells.map(|cell| look::line([cell]))
}
