use anyhow::Result;

use super::shared;
use crate::error::Exit;
use crate::report::out::{self, BOLD, GREEN, PLAIN, RED, YELLOW};
use crate::setup::doctor::{self, Finding, Level};

/// Check all that a poll needs, here and as cron would see it; exit 1 on a fault
///
/// It posts nothing and changes nothing.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  local-ci doctor")]
pub struct Args {
    /// Print the findings as JSON
    #[arg(long)]
    json: bool,
    /// Leave out the timer; this is how `doctor` runs itself in cron's environment
    #[arg(long, hide = true)]
    needs_only: bool,
}

impl Args {
    pub fn run(self) -> Result<Exit> {
        let findings = match shared::load_config() {
            Err(error) => vec![Finding::of("config", Err(error))],
            Ok(config) if self.needs_only => doctor::examine_needs(&config),
            Ok(config) => doctor::examine(&config),
        };
        if self.json {
            out::json(&findings)?;
        } else {
            findings.iter().for_each(show);
        }
        Ok(Exit::ok_if(findings.iter().all(|finding| finding.level != Level::Fault)))
    }
}

fn show(Finding { level, subject, message, fix }: &Finding) {
    let level = match level {
        Level::Ok => out::paint(GREEN, "ok   "),
        Level::Warning => out::paint(YELLOW, "warn "),
        Level::Fault => out::paint(RED.bold(), "FAULT"),
    };
    out::say(format_args!("{level}  {}", out::paint(PLAIN, format_args!("{subject}: {message}"))));
    if let Some(fix) = fix {
        out::say(format_args!("       {} {}", out::paint(BOLD, "fix:"), out::paint(PLAIN, fix)));
    }
}
