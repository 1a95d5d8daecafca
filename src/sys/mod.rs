//! Commands with deadlines, processes, files and locks: all the platform code.

pub mod cancel;
pub mod command;
pub mod copy;
pub mod deadline;
pub mod desktop;
mod environment;
pub mod files;
pub mod interrupt;
pub mod lines;
pub mod lock;
pub mod parallel;
pub mod paths;
pub mod processes;
pub mod session;
pub mod slots;
pub mod stamp;
pub mod test_hooks;
mod token;
pub mod wakeup;
pub mod watch;
pub mod workers;

pub use command::Cmd;
pub use environment::Environment;
pub use token::{ProcessRole, Token};
