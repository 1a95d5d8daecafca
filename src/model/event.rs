//! What the engine tells whoever shows its work.

use super::{Run, RunId, StepId};

#[derive(Debug, Clone, Copy)]
pub enum Event<'a> {
    /// A run has its folder and is about to begin.
    Opened(&'a Run),
    StepStarted(&'a Run, StepId),
    /// Bytes that a step wrote.
    Output(&'a [u8]),
    StepEnded(&'a Run, StepId),
    /// A run's record is final. Its verdict is posted next.
    Recorded(&'a Run),
    /// These runs of a repo have lost their logs and artifacts.
    Pruned(&'a str, &'a [RunId]),
    Progress(&'a str),
    /// Something went wrong that does not stop the work.
    Warning(&'a str),
}

pub trait Listener {
    fn hear(&self, event: Event<'_>);
}
