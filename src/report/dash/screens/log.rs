//! One log or text artifact, with scrolling and search.

use std::path::PathBuf;

use anyhow::Result;
use ratatui::Frame;
use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::layout::Rect;
use ratatui::text::{Line, Text};
use ratatui::widgets::{Paragraph, Wrap};

use super::watched::Watched;
use super::{ChosenRun, Pace, Reply, Screen};
use crate::model::{Outcome, StepId, StepRecord};
use crate::report::dash::keys::Key;
use crate::report::dash::look;
use crate::report::dash::pager::{Pager, Place};
use crate::report::out::{BOLD, DIM};

pub struct LogScreen {
    of: Owner,
    pager: Pager,
    /// The words of a search as they are typed, and where the pager was before it.
    typing: Option<(String, Option<Place>)>,
}

enum Owner {
    Step(Watched, StepId),
    /// A verdict that has a log but no run.
    Verdict(ChosenRun),
    Artifact(ChosenRun, String),
}

impl LogScreen {
    pub fn of_step(watched: Watched, id: StepId) -> Self {
        let pager = Pager::at_end(watched.folder.step_log(id));
        Self { of: Owner::Step(watched, id), pager, typing: None }
    }

    pub fn of_verdict(chosen_run: ChosenRun, log: PathBuf) -> Self {
        Self { of: Owner::Verdict(chosen_run), pager: Pager::at_end(log), typing: None }
    }

    pub fn of_artifact(chosen_run: ChosenRun, name: String, file: PathBuf) -> Self {
        Self { of: Owner::Artifact(chosen_run, name), pager: Pager::at_start(file), typing: None }
    }

    fn step(&self) -> Option<&StepRecord> {
        let Owner::Step(watched, id) = &self.of else { return None };
        watched.run.steps.get(id.0)
    }

    fn is_live(&self) -> bool {
        matches!(&self.of, Owner::Step(watched, _) if watched.run.running)
    }

    fn title(&self) -> Line<'static> {
        match &self.of {
            Owner::Step(watched, _) => {
                look::line(self.step().into_iter().flat_map(|step| watched.describe(step)).take(3))
            }
            Owner::Verdict(chosen_run) => look::headline(&chosen_run.brief),
            Owner::Artifact(_, name) => look::span(BOLD, name).into(),
        }
    }

    /// Why there is nothing to show.
    fn excuse(&self) -> String {
        match (self.step().map(|step| (step.started, &step.outcome)), self.pager.length()) {
            (Some((false, None)), _) => "not started".to_owned(),
            (Some((false, Some(outcome)) | (_, Some(outcome @ Outcome::Reused { .. }))), _) => {
                outcome.to_string()
            }
            (_, None) if !self.is_live() => "this log has been pruned".to_owned(),
            _ => "no output".to_owned(),
        }
    }
}

impl Screen for LogScreen {
    fn name(&self) -> String {
        match &self.of {
            Owner::Step(..) => "log".to_owned(),
            Owner::Verdict(chosen_run) => chosen_run.brief.subject.short(),
            Owner::Artifact(_, name) => name.clone(),
        }
    }

    fn hints(&self) -> &'static [(&'static str, &'static str)] {
        &[("esc", "back"), ("/", "search"), ("n N", "matches"), ("g G", "start, end")]
    }

    fn draw(&mut self, frame: &mut Frame<'_>, area: Rect) -> Result<()> {
        if let Owner::Step(watched, _) = &mut self.of {
            watched.refresh()?;
        }
        self.pager.refresh()?;
        let is_growing = self.is_live() && self.step().is_some_and(StepRecord::is_under_way);
        let area = look::section(frame, area, &self.title(), &self.pager.status(is_growing));
        let rows = self.pager.rows(area.as_size())?;
        if rows.is_empty() {
            let excuse = Paragraph::new(look::span(DIM, self.excuse()));
            frame.render_widget(excuse.wrap(Wrap { trim: true }), area);
        }
        frame.render_widget(Text::from(rows), area);
        Ok(())
    }

    fn press(&mut self, key: Key) -> Result<Reply> {
        match (key, &self.of) {
            (Key::Move(motion), _) => self.pager.go(motion)?,
            (Key::Search, _) => self.typing = Some((String::new(), self.pager.bookmark())),
            (Key::NextMatch, _) => self.pager.search_on(true)?,
            (Key::PreviousMatch, _) => self.pager.search_on(false)?,
            (Key::Artifacts | Key::Act, Owner::Step(watched, id)) => {
                return Ok(Reply::OpenArtifacts(Box::new(watched.clone()), *id));
            }
            _ => {}
        }
        Ok(Reply::Stay)
    }

    fn pace(&self) -> Pace {
        if self.pager.is_searching() { Pace::Busy } else { Pace::live_if(self.is_live()) }
    }

    fn chosen_run(&self) -> Option<ChosenRun> {
        Some(match &self.of {
            Owner::Step(watched, _) => watched.chosen_run(),
            Owner::Verdict(chosen_run) | Owner::Artifact(chosen_run, _) => chosen_run.clone(),
        })
    }

    fn prompt(&self) -> Option<&str> {
        self.typing.as_ref().map(|(words, _)| words.as_str())
    }

    fn type_key(&mut self, key: KeyEvent) -> Result<()> {
        let Some((mut words, bookmark)) = self.typing.take() else { return Ok(()) };
        match (key.code, key.modifiers.contains(KeyModifiers::CONTROL)) {
            (KeyCode::Enter, _) => return Ok(()),
            (KeyCode::Esc, _) | (KeyCode::Char('c'), true) => {
                return self.pager.search("", bookmark);
            }
            (KeyCode::Char('u'), true) => words.clear(),
            (KeyCode::Backspace, _) | (KeyCode::Char('h'), true) => drop(words.pop()),
            (KeyCode::Char(letter), false) => words.push(letter),
            _ => {}
        }
        let (words, _) = self.typing.insert((words, bookmark));
        self.pager.search(words, bookmark)
    }
}
