use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::config::Config;
use crate::error::Exit;
use crate::gate::install::claude::Settings;
use crate::gate::install::pre_push::Hook;
use crate::report::out::{self, PLAIN};
use crate::setup::cron::{self, Crontab, Interval};
use crate::sys::paths;
use crate::text;

/// Install the timer that polls, or a hook that gates pushes
#[derive(clap::Args)]
#[command(after_help = "Example:\n  local-ci install cron")]
pub struct Install {
    #[command(subcommand)]
    what: Addition,
}

#[derive(clap::Subcommand)]
enum Addition {
    /// Add a line to your crontab that runs `local-ci poll`
    #[command(after_help = "Example:\n  local-ci install cron --every 5m")]
    Cron {
        /// The time between polls
        #[arg(long, value_name = "DURATION", default_value = "1m")]
        every: Interval,
    },
    /// Add the push gate to Claude Code's settings, for every repository
    #[command(after_help = "Example:\n  local-ci install claude")]
    Claude,
    /// Make the push gate this repository's pre-push hook
    #[command(after_help = "Example:\n  local-ci install pre-push")]
    PrePush,
}

/// Remove the timer or a hook that `install` added
#[derive(clap::Args)]
#[command(after_help = "Example:\n  local-ci uninstall cron")]
pub struct Uninstall {
    what: Removal,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Removal {
    /// The line in your crontab
    Cron,
    /// The push gate in Claude Code's settings
    Claude,
    /// This repository's pre-push hook
    PrePush,
}

impl Install {
    pub fn run(self) -> Result<Exit> {
        let binary = lasting_path()?;
        match self.what {
            Addition::Cron { every } => install_cron(&binary, every)?,
            Addition::Claude => {
                let settings = Settings::read()?;
                report_added(settings.install(&binary)?, &settings.file);
            }
            Addition::PrePush => {
                let hook = Hook::read()?;
                report_added(hook.install(&binary)?, &hook.file);
            }
        }
        Ok(Exit::Ok)
    }
}

impl Uninstall {
    pub fn run(self) -> Result<Exit> {
        match self.what {
            Removal::Cron => uninstall_cron()?,
            Removal::Claude => {
                let settings = Settings::read()?;
                report_removed(settings.uninstall(&lasting_path()?)?, &settings.file);
            }
            Removal::PrePush => {
                let hook = Hook::read()?;
                report_removed(hook.uninstall()?, &hook.file);
            }
        }
        Ok(Exit::Ok)
    }
}

/// This binary's full path. A link on PATH is better than its target, which an upgrade may move.
fn lasting_path() -> Result<PathBuf> {
    let real = fs_err::canonicalize(std::env::current_exe()?)?;
    let on_path = paths::find_program("local-ci", Path::new("/"));
    Ok(on_path.filter(|link| link.canonicalize().is_ok_and(|to| to == real)).unwrap_or(real))
}

fn install_cron(binary: &Path, every: Interval) -> Result<()> {
    let line = cron::line(binary, every)?;
    let table = Crontab::read()?;
    let polls = if table.install(&line)? { "now polls" } else { "already polls" };
    let every = text::duration(every.duration());
    out::say(format_args!("cron {polls} every {every}:\n  {}", out::paint(PLAIN, line)));
    mention_other_timers(&table);
    out::say(if Config::location()?.exists() {
        "next: `local-ci doctor` checks that a poll will work under cron"
    } else {
        "next: `local-ci add OWNER/REPO` gives it a repo to watch"
    });
    Ok(())
}

fn uninstall_cron() -> Result<()> {
    let table = Crontab::read()?;
    out::say(if table.uninstall()? {
        "removed the line from your crontab"
    } else {
        "your crontab has no line that `local-ci install cron` added"
    });
    mention_other_timers(&table);
    Ok(())
}

fn mention_other_timers(table: &Crontab) {
    if table.timers().iter().any(|timer| !timer.is_ours) {
        out::say("a line of your own runs `local-ci poll`, and stays; `crontab -e` edits it");
    }
}

fn report_added(has_changed: bool, file: &Path) {
    let is = if has_changed { "is now" } else { "is already" };
    out::say(format_args!("the push gate {is} in {}", out::paint(PLAIN, file.display())));
    out::say("next: `local-ci check --strict` stores the result that it goes by");
}

fn report_removed(has_changed: bool, file: &Path) {
    let is = if has_changed { "is no longer" } else { "is not" };
    out::say(format_args!("the push gate {is} in {}", out::paint(PLAIN, file.display())));
}
