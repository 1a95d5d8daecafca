//! Views. They read records and change none.

pub mod ansi;
pub mod artifacts;
pub mod dash;
pub mod log;
pub mod narrator;
pub mod out;
mod printer;
pub mod status;
mod steps;
pub mod summary;
pub mod table;
pub mod web;
pub mod workflows;
