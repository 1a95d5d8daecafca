//! Data and rules, with no I/O.

mod artifact;
mod event;
mod outcome;
mod policy;
mod run;
mod slug;
mod status;
mod step;
pub mod time;
mod unsent;
mod verdict;

pub use artifact::{Artifact, ArtifactAction};
pub use event::{Event, Listener};
pub use outcome::{Fault, Outcome, PassedIn};
pub use policy::{Grade, Policy, Strictness};
pub use run::{Run, RunId, RunStatus, StepRecord, Subject};
pub use slug::Slug;
pub use status::{Destination, Status};
pub use step::{Action, Command, Kind, Reading, Step};
pub use unsent::UnsentStatuses;
pub use verdict::{Retry, State, Verdict};
