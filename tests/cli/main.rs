//! The binary, driven as a user would drive it. `make test` runs these.

#[path = "../support/mod.rs"]
mod support;

mod check;
mod dash;
mod gate;
mod poll;
mod setup;
mod web;
