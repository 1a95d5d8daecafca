//! A commit's files: in a clean workspace of our own, or in the `workdir` that the user configured.
//!
//! Start at `source/`. `clean.rs` has the way in which a workspace becomes a fresh clone again.

mod caches;
pub mod cargo;
mod checked_out;
mod clean;
mod extent;
mod git_dir;
mod inventory;
mod job_folder;
mod lfs;
mod mirror;
mod scan;
mod source;
mod submodules;
mod tracked;
pub mod workdir;

pub use checked_out::CheckedOut;
pub use extent::{Brought, Extent};
pub use git_dir::put_on_branch;
pub use job_folder::JobFolder;
pub use source::{CommitSource, Fetched, OtherRepo, unknown_name};
pub use tracked::TrackedFiles;
