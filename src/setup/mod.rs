//! Setting a machine up: the config, the timer, and checking both.

pub mod add;
pub mod authors;
pub mod config_file;
pub mod cron;
pub mod doctor;
mod programs;
