//! The binary, driven as a user would drive it. `make test` runs these.

#[path = "../support/mod.rs"]
mod support;

mod architecture;
mod artifacts;
mod bisect;
mod by_hand;
mod check;
mod config;
mod crash;
mod daily;
mod dash;
mod deploy;
mod edits;
mod environment;
mod fixes;
mod formats;
mod gate;
mod heads;
mod here;
mod lock;
mod marker;
mod merged;
mod notify;
mod own_steps;
mod poll;
mod posting;
mod pulls;
mod queue;
mod records;
mod recovery;
mod reuse;
mod run;
mod secrets;
mod setup;
mod status;
mod steps;
mod supervise;
mod web;
mod workdir;
mod workflows;
mod workspace;
