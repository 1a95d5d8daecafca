//! Data and rules, with no I/O.

mod artifact;
mod command;
mod effect;
mod event;
mod label;
mod occasion;
mod outcome;
mod plan;
mod policy;
mod retry;
mod run;
mod sha;
mod slug;
mod status;
mod step;
mod subject;
pub mod time;
mod unsent;
mod verdict;

pub use artifact::{Artifact, ArtifactAction};
pub use command::{Command, Reading};
pub use event::{Event, Listener};
pub use label::{Label, LabelGroup};
pub use occasion::Occasion;
pub use outcome::{Fault, Outcome, PassedIn};
pub use plan::{Job, Plan, PlanSource};
pub use policy::{Grade, Policy, Strictness};
pub use retry::Retry;
pub use run::{Run, RunId, RunStatus, StepRecord};
pub use sha::Sha;
pub use slug::Slug;
pub use status::{Destination, Status};
pub use step::{Action, Kind, Settle, Step, StepId};
pub use subject::{Subject, Trigger};
pub use unsent::UnsentStatuses;
pub use verdict::{State, Verdict};
