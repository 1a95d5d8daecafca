//! Runs a repository's checks on a machine you own, and puts the verdict on GitHub.
//!
//! Each module uses only those declared before it. `docs/code.md` is the map.

pub mod text;

pub mod error;

pub mod model;

pub mod sys;

pub mod config;
pub mod git;
pub mod github;

pub mod store;

pub mod workspace;

pub mod plan;

pub mod workflow;

pub mod exec;

pub mod engine;

pub mod gate;

pub mod setup;

pub mod report;

pub mod cli;

/// Property tests try the same cases on every run.
#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        cases,
        rng_seed: proptest::test_runner::RngSeed::Fixed(2027),
        failure_persistence: None,
        ..Default::default()
    }
}
