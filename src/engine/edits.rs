//! "No fixer had a part in it": a step of a commit may not edit its tracked files, unless it is a
//! setup or a build. Its edits fail it and are undone, so that no other step passes or fails by them.

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::Result;

use crate::exec::Review;
use crate::model::{Outcome, Step, StepId};
use crate::text;
use crate::workspace::TrackedFiles;

pub struct EditRule {
    tracked: TrackedFiles,
    /// Where the edited form of a file goes.
    kept: PathBuf,
    running: HashSet<StepId>,
    /// Edits that were made while several steps ran, and that are still to be undone.
    disputed: Vec<PathBuf>,
    /// Disputed edits that no step has made again on its own.
    unclaimed: Vec<PathBuf>,
}

impl EditRule {
    pub fn new(tracked: TrackedFiles, kept: PathBuf) -> Self {
        Self { tracked, kept, running: HashSet::new(), disputed: Vec::new(), unclaimed: Vec::new() }
    }

    pub fn started(&mut self, id: StepId) {
        self.running.insert(id);
    }

    /// Nothing says which of several steps wrote to a file, so each of them is repeated alone.
    pub fn review(&mut self, id: StepId, step: &Step, outcome: &Outcome) -> Result<Review> {
        self.running.remove(&id);
        // Such a step runs alone.
        if step.is_for_writing() {
            return self.tracked.accept().map(|()| Review::Stands);
        }
        let edited = self.tracked.edited()?;
        if self.running.is_empty() && self.disputed.is_empty() {
            if edited.is_empty() {
                return Ok(Review::Stands);
            }
            self.tracked.undo(&edited, &self.kept)?;
            self.unclaimed.clear();
            return Ok(if outcome.is_clear() {
                Review::Overruled(failure(&edited))
            } else {
                Review::Stands
            });
        }
        self.disputed.extend(edited);
        if self.disputed.is_empty() {
            return Ok(Review::Stands);
        }
        if self.running.is_empty() {
            self.disputed.sort();
            self.disputed.dedup();
            self.tracked.undo(&self.disputed, &self.kept)?;
            self.unclaimed.append(&mut self.disputed);
        }
        let was_stopped = outcome.ends_the_run() || matches!(outcome, Outcome::TimedOut { .. });
        Ok(if was_stopped { Review::Stands } else { Review::Repeat })
    }

    /// Once the job has ended: the failure for edits that could be laid to no step.
    pub fn unclaimed(mut self) -> Result<Option<Outcome>> {
        self.unclaimed.extend(self.tracked.edited_unseen()?);
        Ok((!self.unclaimed.is_empty()).then(|| failure(&self.unclaimed)))
    }
}

fn failure(edited: &[PathBuf]) -> Outcome {
    let names: Vec<_> = edited.iter().map(|path| path.to_string_lossy()).collect();
    Outcome::Edited { files: text::some_of(&names) }
}
