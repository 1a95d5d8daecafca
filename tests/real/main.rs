//! The binary with the real tools that it drives. `make test-real` runs these.

#[path = "../support/mod.rs"]
mod support;

mod act;
mod browser;
mod cargo;
mod dash;
mod disk;
mod drivers;
mod github;
mod installs;
mod mise;
mod notify;
mod services;
mod setup;
mod tools;
mod wrappers;
