//! Whether polls happen, and whether they would work where they do.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};

use super::{Finding, Level};
use crate::config::Config;
use crate::error::Problem;
use crate::setup::cron::{Crontab, Timer};
use crate::setup::programs::CRON_PATH;
use crate::store::Store;
use crate::sys::{Cmd, Environment, paths};
use crate::text;

type Variables = BTreeMap<String, OsString>;

/// The timer, and the variables that it gives a poll. With none, those that `install cron` would.
pub fn find() -> (Finding, Variables) {
    let carried = || {
        let names = ["LOCAL_CI_CONFIG", "XDG_CONFIG_HOME", "XDG_STATE_HOME"];
        names
            .into_iter()
            .filter_map(|name| Some((name.to_owned(), std::env::var_os(name)?)))
            .collect()
    };
    let crontab =
        Crontab::read().map(|table| table.timers().into_iter().min_by_key(|timer| !timer.is_ours));
    let (seen, variables) = match (crontab, service_timer()) {
        (Ok(Some(timer)), _) => {
            let variables =
                timer.variables.iter().map(|(name, value)| (name.clone(), value.into()));
            (starts(&timer), variables.collect())
        }
        (_, Some(unit)) => (Ok(unit.display().to_string()), carried()),
        (Ok(None), None) => (
            Err(Problem::failed("nothing runs `local-ci poll`", "local-ci install cron").into()),
            carried(),
        ),
        (Err(error), None) => (Err(error), carried()),
    };
    (Finding::of("timer", seen), variables)
}

fn starts(Timer { program, variables, .. }: &Timer) -> Result<String> {
    let (home, path) = (paths::home()?, variables.get("PATH").map_or(CRON_PATH, String::as_str));
    let program = program.replacen("${HOME}", "~", 1).replacen("$HOME", "~", 1);
    let named = if program.contains('/') {
        paths::resolve(Path::new(&program), &home)?
    } else {
        PathBuf::from(&program)
    };
    match which::which_in(named, Some(path), home) {
        Ok(found) => Ok(format!("cron runs {} poll", found.display())),
        Err(_) => {
            Err(Problem::failed(format!("cron cannot find {program}"), "local-ci install cron")
                .into())
        }
    }
}

/// An enabled systemd timer or a launchd agent with our name in its own.
fn service_timer() -> Option<PathBuf> {
    let folders = [
        paths::xdg("XDG_CONFIG_HOME", ".config").ok()?.join("systemd/user/timers.target.wants"),
        paths::home().ok()?.join("Library/LaunchAgents"),
    ];
    let files = folders.iter().filter_map(|folder| folder.read_dir().ok()).flatten().flatten();
    files
        .filter(|file| file.file_name().to_string_lossy().contains("local-ci"))
        .map(|file| file.path())
        .next()
}

pub fn last_poll(config: &Config, has_timer: bool) -> Finding {
    /// The longest interval that `install cron` takes is a day.
    const DEAD_AFTER: Duration = Duration::from_hours(25);
    const LATE_AFTER: Duration = Duration::from_hours(1);
    let store = Store::at(config.state());
    let is_busy =
        crate::engine::select::running(&store, None, None).is_ok_and(|running| !running.is_empty());
    let late = |cause: String| {
        let fix = if has_timer {
            "see that the cron service runs; `local-ci poll` polls now"
        } else {
            "local-ci poll"
        };
        Finding::of("last poll", Err(Problem::failed(cause, fix).into()))
    };
    match store.last_poll().time().map(|time| (text::ago(time), time.elapsed().unwrap_or_default()))
    {
        _ if is_busy => Finding::of("last poll", Ok("a check is running now".to_owned())),
        None => late("there has been none yet".to_owned()).softened(),
        Some((ago, age)) if age > DEAD_AFTER => late(ago),
        Some((ago, age)) if age > LATE_AFTER => late(ago).softened(),
        Some((ago, _)) => Finding::of("last poll", Ok(ago)),
    }
}

/// Runs the same checks in a bare environment, and gives what goes wrong only there.
pub fn examine_as_cron(here: &[Finding], variables: &Variables) -> Vec<Finding> {
    let there = match ask_bare_self(variables) {
        Ok(there) => there,
        Err(error) => return vec![Finding::of("under cron", Err(error))],
    };
    let is_known = |found: &Finding| {
        here.iter().any(|known| known.subject == found.subject && known.level != Level::Ok)
    };
    let news: Vec<Finding> = (there.into_iter())
        .filter(|found| found.level != Level::Ok && !is_known(found))
        .map(|found| Finding { subject: format!("under cron: {}", found.subject), ..found })
        .collect();
    if news.is_empty() {
        return vec![Finding::of("under cron", Ok("the same in its bare environment".to_owned()))];
    }
    news
}

fn ask_bare_self(variables: &Variables) -> Result<Vec<Finding>> {
    let home = paths::home()?;
    let user = ["LOGNAME", "USER"].into_iter().find_map(std::env::var_os).unwrap_or_default();
    let doctor = Cmd::new(std::env::current_exe()?).args(["doctor", "--json", "--needs-only"]);
    let bare = doctor
        .within(Environment::default())
        .envs([("PATH", CRON_PATH), ("SHELL", "/bin/sh")])
        .env("LOGNAME", user);
    let output = bare.env("HOME", &home).envs(variables).dir(home).output()?;
    serde_json::from_slice(&output.stdout).with_context(|| output.stderr.clone())
}
