//! The screens, each a step deeper than the one that opens it.

mod artifacts;
mod log;
mod repos;
mod runs;
mod steps;
mod watched;

use anyhow::Result;
use ratatui::Frame;
use ratatui::crossterm::event::KeyEvent;
use ratatui::layout::Rect;

use self::watched::Watched;
use super::keys::Key;
use crate::model::StepId;
use crate::store::RepoStore;
use crate::store::overview::Brief;

pub use artifacts::ArtifactsScreen;
pub use repos::Repos;
pub use runs::Runs;
pub use steps::Steps;

pub trait Screen {
    /// Its part of the trail at the top.
    fn name(&self) -> String;

    /// Its main keys, each with what it does.
    fn hints(&self) -> &'static [(&'static str, &'static str)];

    /// Draws the records as they now stand.
    fn draw(&mut self, frame: &mut Frame<'_>, area: Rect) -> Result<()>;

    fn press(&mut self, key: Key) -> Result<Reply>;

    /// How soon what it last drew goes out of date.
    fn pace(&self) -> Pace;

    /// The run that `r` and `c` are for.
    fn chosen_run(&self) -> Option<ChosenRun>;

    /// The words being typed, if the screen has asked for some.
    fn prompt(&self) -> Option<&str> {
        None
    }

    /// Takes a key while there is a prompt.
    fn type_key(&mut self, _key: KeyEvent) -> Result<()> {
        Ok(())
    }
}

pub enum Reply {
    Stay,
    Open(Box<dyn Screen>),
    /// A run's artifacts, starting at those of one step.
    OpenArtifacts(Box<Watched>, StepId),
    Say(String),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Pace {
    Still,
    /// It shows a run in progress.
    Live,
    /// It has work of its own to go on with.
    Busy,
}

#[derive(Clone)]
pub struct ChosenRun {
    pub records: RepoStore,
    pub brief: Brief,
}

impl Pace {
    fn live_if(is_running: bool) -> Self {
        if is_running { Self::Live } else { Self::Still }
    }
}
