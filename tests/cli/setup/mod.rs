//! Setting a machine up.

mod cron;
