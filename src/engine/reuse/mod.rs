//! Not doing the same work twice: passes are recalled by a hash of what they checked.

mod inputs;
mod steps;
mod tree;

pub(super) use steps::StepReuse;
pub(super) use tree::{Reach, TreeReuse};

#[derive(Debug, Clone, Copy)]
pub struct ReuseMode {
    /// Whether every step may be reused, and not only those that declare `inputs`.
    pub everything: bool,
    /// Whether earlier passes are used. New results are noted either way, so that a failure on
    /// the same inputs takes an old pass back.
    pub recalls: bool,
}
