//! One run: its steps, over the end of the chosen step's log.

use anyhow::Result;
use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::text::Line;

use super::log::LogScreen;
use super::watched::Watched;
use super::{ChosenRun, Pace, Reply, Screen};
use crate::model::{RunId, StepId, StepRecord};
use crate::report::dash::keys::{Key, Motion};
use crate::report::dash::list::List;
use crate::report::dash::look;
use crate::report::out::{DIM, PLAIN};
use crate::store::RepoStore;
use crate::text;

pub struct Steps {
    watched: Watched,
    list: List,
    /// Until the user moves it, the cursor goes where the run's news is.
    is_steered: bool,
}

impl Steps {
    pub fn open(records: RepoStore, id: RunId) -> Result<Self> {
        Ok(Self { watched: Watched::load(records, id)?, list: List::default(), is_steered: false })
    }

    /// The place of the step under way; else of the first that went wrong; else of the last that ran.
    fn newsworthy(&self) -> usize {
        let run = &self.watched.run;
        let under_way =
            run.step_ids().find(|&id| run.steps[id].is_under_way() && !run.steps[id].is_job);
        let last_started = || run.step_ids().rfind(|&id| run.steps[id].started);
        let shown = under_way.or(run.first_trouble()).or_else(last_started);
        run.step_ids().position(|id| Some(id) == shown).unwrap_or(0)
    }

    fn selected(&self) -> Option<StepId> {
        self.watched.run.step_ids().nth(self.list.selected)
    }

    fn log(&self) -> Option<LogScreen> {
        self.selected().map(|id| LogScreen::of_step(self.watched.clone(), id))
    }

    fn summary(&self) -> Line<'static> {
        let run = &self.watched.run;
        let attempt = (run.attempt > 1).then(|| format!("attempt {}", run.attempt));
        let place = run.subject.commit().is_none().then(|| "working directory".to_owned());
        let when = (!run.running).then(|| text::ago(run.ended()));
        let facts = [when, attempt, place].into_iter().flatten().map(|fact| (DIM, fact));
        look::line([(PLAIN, run.summary())].into_iter().chain(facts))
    }
}

impl Screen for Steps {
    fn name(&self) -> String {
        format!("run {}", self.watched.run.id)
    }

    fn hints(&self) -> &'static [(&'static str, &'static str)] {
        if self.watched.run.running {
            &[
                ("enter", "log"),
                ("esc", "back"),
                ("/", "search"),
                ("a", "artifacts"),
                ("c", "cancel"),
            ]
        } else {
            &[
                ("enter", "log"),
                ("esc", "back"),
                ("/", "search"),
                ("a", "artifacts"),
                ("r", "rerun"),
            ]
        }
    }

    fn draw(&mut self, frame: &mut Frame<'_>, area: Rect) -> Result<()> {
        self.watched.refresh()?;
        if !self.is_steered {
            self.list.selected = self.newsworthy();
        }
        let run = &self.watched.run;
        let steps: Vec<&StepRecord> = run.step_ids().map(|id| &run.steps[id]).collect();
        let height = look::cells(steps.len()).min(area.height / 3).max(1) + 1;
        let [head, upper, _gap, lower] =
            Layout::vertical([Length(1), Length(height), Length(1), Fill(1)]).areas(area);
        look::draw_line(frame, head, &look::headline(&self.watched.chosen_run().brief));
        let in_view = self.list.view(steps.len(), look::below_rule(upper));
        let upper = look::section(frame, upper, &self.summary(), &self.list.place(steps.len()));
        let row = |step| self.watched.describe(step).map(|cell| look::line([cell]));
        self.list.draw(frame, upper, &steps[in_view].iter().copied().map(row).collect::<Vec<_>>());
        match self.log() {
            Some(mut log) => log.draw(frame, lower)?,
            None if self.watched.run.running => {
                frame.render_widget(look::span(DIM, "  getting the commit ready…"), upper);
            }
            None => {}
        }
        Ok(())
    }

    fn press(&mut self, key: Key) -> Result<Reply> {
        match (key, self.log()) {
            (Key::Move(motion), _) => {
                self.list.go(motion, self.watched.run.steps.len());
                self.is_steered = !(self.watched.run.running && motion == Motion::Last);
            }
            (Key::Open | Key::Search, Some(mut log)) => {
                log.press(key)?;
                return Ok(Reply::Open(Box::new(log)));
            }
            (Key::Artifacts | Key::Act, _) => {
                return Ok(Reply::OpenArtifacts(
                    Box::new(self.watched.clone()),
                    self.selected().unwrap_or(StepId(0)),
                ));
            }
            _ => {}
        }
        Ok(Reply::Stay)
    }

    fn pace(&self) -> Pace {
        Pace::live_if(self.watched.run.running)
    }

    fn chosen_run(&self) -> Option<ChosenRun> {
        Some(self.watched.chosen_run())
    }
}
