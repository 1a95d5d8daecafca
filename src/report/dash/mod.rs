//! `local-ci dash`: repos, then runs, then steps, then a log or artifacts.
//!
//! [`App`] turns keys into frames and knows no terminal; [`show`] gives it one.

mod app;
mod chrome;
mod keys;
mod list;
mod look;
mod pager;
mod rerun;
mod screens;
mod terminal;

pub use app::App;
pub use terminal::show;
