//! The push gate: finding pushes in a command line, and deciding on them.

mod ancestry;
mod decision;
pub mod hook;
pub mod install;
mod push;
mod shell;

pub use decision::Block;

/// The variable that lets a push through when it is `1`.
pub const BYPASS: &str = "SKIP_CI_GATE";
