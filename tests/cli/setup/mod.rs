//! Setting a machine up.

mod add;
mod cron;
mod doctor;
mod generated;
