//! Commands with deadlines, processes, files and locks: all the platform code.

pub mod command;
pub mod desktop;
pub mod files;
pub mod interrupt;
pub mod lines;
pub mod lock;
pub mod parallel;
pub mod paths;
pub mod processes;
pub mod session;
pub mod test_hooks;
pub mod wakeup;

pub use command::Cmd;
pub use processes::{ProcessRole, Token};
