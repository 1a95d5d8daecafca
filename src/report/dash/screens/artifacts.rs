//! The files that a run's steps left, marked ones first.

use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result};
use ratatui::Frame;
use ratatui::layout::Rect;

use super::log::LogScreen;
use super::watched::Watched;
use super::{ChosenRun, Pace, Reply, Screen};
use crate::model::{Artifact, ArtifactAction, StepId};
use crate::report::artifacts::{Done, act_on};
use crate::report::dash::keys::Key;
use crate::report::dash::list::List;
use crate::report::dash::look;
use crate::report::out::{BOLD, CYAN, DIM, PLAIN};
use crate::text;

pub struct ArtifactsScreen {
    watched: Watched,
    /// Each with its step.
    listed: Vec<(StepId, Artifact)>,
    list: List,
}

impl ArtifactsScreen {
    /// Lists the whole run's, with the cursor on the first that step `from` marked.
    /// `None` if the run has none.
    pub fn open(watched: Watched, from: StepId) -> Option<Self> {
        let mut listed = Vec::new();
        for id in watched.run.step_ids() {
            let step = &watched.run.steps[id];
            listed.extend(watched.folder.artifacts(id, step).into_iter().map(|it| (id, it)));
        }
        if listed.is_empty() {
            return None;
        }
        listed.sort_by_key(|(_, artifact)| !artifact.marked);
        let mut list = List::default();
        list.selected = listed.iter().position(|(id, it)| *id == from && it.marked).unwrap_or(0);
        Some(Self { watched, listed, list })
    }

    /// Text is viewed here, which works over SSH too. Opening shows text whatever its action.
    fn act(&self, key: Key) -> Result<Reply> {
        let (id, artifact) = &self.listed[self.list.selected];
        let file = self.watched.folder.artifact_path(*id, artifact);
        let file = file.with_context(|| format!("`{}` is no longer there", artifact.name))?;
        if (key == Key::Open || artifact.action == ArtifactAction::View) && is_text(&file)? {
            let log =
                LogScreen::of_artifact(self.watched.chosen_run(), artifact.name.clone(), file);
            return Ok(Reply::Open(Box::new(log)));
        }
        Ok(Reply::Say(match act_on(&file, artifact.action)? {
            Done::Opened(path) => format!("opened {}", path.display()),
            Done::Saved(path) => format!("saved as {}", path.display()),
            Done::OnlyPath(path) => format!("no desktop here; it is at {}", path.display()),
        }))
    }
}

impl Screen for ArtifactsScreen {
    fn name(&self) -> String {
        "artifacts".to_owned()
    }

    fn hints(&self) -> &'static [(&'static str, &'static str)] {
        &[("o", "do its action"), ("enter", "read"), ("esc", "back")]
    }

    fn draw(&mut self, frame: &mut Frame<'_>, area: Rect) -> Result<()> {
        self.watched.refresh()?;
        let Watched { folder, run, .. } = &self.watched;
        let count = self.listed.len();
        let title =
            look::line([(BOLD, text::count(count, "artifact")), (PLAIN, run.subject.short())]);
        let in_view = self.list.view(count, look::below_rule(area));
        let area = look::section(frame, area, &title, &self.list.place(count));
        let row = |(id, artifact): &(StepId, Artifact)| {
            let file = folder.step_output(*id).join(&artifact.path).symlink_metadata();
            let size = file.ok().filter(std::fs::Metadata::is_file).map(|file| file.len());
            let cells = [
                (CYAN, artifact.action.to_string()),
                (if artifact.marked { BOLD } else { PLAIN }, artifact.name.clone()),
                (DIM, size.map(|size| bytesize::ByteSize(size).to_string()).unwrap_or_default()),
                (DIM, run.full_label(*id)),
            ];
            cells.map(|cell| look::line([cell]))
        };
        self.list.draw(frame, area, &self.listed[in_view].iter().map(row).collect::<Vec<_>>());
        Ok(())
    }

    fn press(&mut self, key: Key) -> Result<Reply> {
        match key {
            Key::Move(motion) => self.list.go(motion, self.listed.len()),
            Key::Open | Key::Act => return self.act(key),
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

/// Git's rule: text has no NUL near its start.
fn is_text(path: &Path) -> Result<bool> {
    let mut start = Vec::new();
    if !path.is_file() {
        return Ok(false);
    }
    fs_err::File::open(path)?.take(8000).read_to_end(&mut start)?;
    Ok(!start.contains(&0))
}
