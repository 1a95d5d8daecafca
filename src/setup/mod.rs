//! Setting a machine up: the config, the timer, and checking both.

pub mod cron;
