//! The line in the user's crontab that runs `local-ci poll`.

use std::collections::BTreeMap;
use std::path::Path;
use std::str::FromStr;
use std::time::Duration;

use anyhow::{Result, bail};

use crate::config::Config;
use crate::config::values::Span;
use crate::error::Problem;
use crate::sys::{Cmd, paths};
use crate::text;

/// Ends our line. Cron hands it to the shell, which reads it as a comment.
const MARK: &str = " # added by local-ci install cron";

/// A time between polls that cron can keep evenly.
#[derive(Debug, Clone, Copy)]
pub struct Interval {
    minutes: u64,
}

/// A line of the crontab that runs `local-ci poll`, ours or the user's own.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Timer {
    /// The program as the line names it: a path, or a bare name for cron's PATH to find.
    pub program: String,
    /// What the table above the line and the line itself set. Nothing in them is expanded.
    pub variables: BTreeMap<String, String>,
    pub is_ours: bool,
}

/// The user's crontab. It is bytes, since other lines may be in any encoding.
pub struct Crontab(Vec<u8>);

impl Crontab {
    pub fn read() -> Result<Self> {
        if paths::find_program("crontab", Path::new("/")).is_none() {
            bail!(Problem::failed(
                "`crontab` is not on PATH",
                "install cron, or run `local-ci poll` from a systemd timer or a launchd agent",
            ));
        }
        let listed = Cmd::new("crontab").arg("-l").env("LC_ALL", "C").output()?;
        if listed.status.success() {
            Ok(Self(listed.stdout))
        } else if listed.stderr.contains("no crontab for") {
            Ok(Self(Vec::new()))
        } else {
            bail!(Problem::failed(
                format!("`crontab -l` failed ({}): {}", listed.status, listed.stderr),
                "nothing was changed; try again once `crontab -l` works",
            ))
        }
    }

    /// Every line that polls, in the table's order.
    pub fn timers(&self) -> Vec<Timer> {
        let mut variables = BTreeMap::new();
        let mut timers = Vec::new();
        for line in String::from_utf8_lossy(&self.0).lines().map(str::trim) {
            match setting(line) {
                Some(pair) => variables.extend([pair]),
                None => timers.extend(timer(line, &variables)),
            }
        }
        timers
    }

    /// Puts `line` where ours was, or else last. Says whether that changed anything.
    pub fn install(&self, line: &str) -> Result<bool> {
        let mut table = without_ours(self.lines().take_while(|line| !is_ours(line)));
        if table.last().is_some_and(|&byte| byte != b'\n') {
            table.push(b'\n');
        }
        table.extend(format!("{line}\n").bytes());
        table.extend(without_ours(self.lines().skip_while(|line| !is_ours(line))));
        self.replace(table)
    }

    /// Takes our line out. Says whether there was one.
    pub fn uninstall(&self) -> Result<bool> {
        self.replace(without_ours(self.lines()))
    }

    fn lines(&self) -> impl Iterator<Item = &[u8]> {
        self.0.split_inclusive(|&byte| byte == b'\n')
    }

    fn replace(&self, table: Vec<u8>) -> Result<bool> {
        let differs = table != self.0;
        if differs {
            let draft = tempfile::NamedTempFile::new()?;
            fs_err::write(draft.path(), table)?;
            Cmd::new("crontab").arg(draft.path()).run()?;
        }
        Ok(differs)
    }
}

/// Our line. It carries the variables that say where the config and the records are.
pub fn line(binary: &Path, every: Interval) -> Result<String> {
    let mut words = vec![every.schedule()];
    if std::env::var_os("LOCAL_CI_CONFIG").is_some_and(|path| !path.is_empty()) {
        words.push(format!("LOCAL_CI_CONFIG={}", escaped(&Config::location()?)?));
    }
    for name in ["XDG_CONFIG_HOME", "XDG_STATE_HOME"] {
        if let Some(dir) = std::env::var_os(name).filter(|dir| Path::new(dir).is_absolute()) {
            words.push(format!("{name}={}", escaped(Path::new(&dir))?));
        }
    }
    Ok(format!("{} {} poll{MARK}", words.join(" "), escaped(binary)?))
}

/// One word that comes through cron, then the shell, unchanged.
fn escaped(path: &Path) -> Result<String> {
    let Some(word) = path.to_str().filter(|word| !word.contains(char::is_control)) else {
        bail!(Problem::refused(
            format!("a crontab line cannot hold the path {}", path.display()),
            "move it to a path of plain text, with no line break in it",
        ));
    };
    if text::quoted(word) == word && !word.contains('%') {
        return Ok(word.to_owned());
    }
    // Crons disagree on `\\`, so a quote follows each backslash.
    Ok(format!("'{}'", word.replace('\'', "'\"'\"'").replace('\\', "\\''").replace('%', "\\%")))
}

fn without_ours<'a>(lines: impl Iterator<Item = &'a [u8]>) -> Vec<u8> {
    lines.filter(|line| !is_ours(line)).flatten().copied().collect()
}

fn is_ours(line: &[u8]) -> bool {
    line.trim_ascii_end().ends_with(MARK.as_bytes())
}

/// `NAME=value`, as a line of the table or a word of a command.
fn assignment(text: &str) -> Option<(&str, &str)> {
    let is_name = |name: &str| name.chars().all(|c| c == '_' || c.is_ascii_alphanumeric());
    text.split_once('=').map(|(name, value)| (name.trim(), value)).filter(|(name, _)| is_name(name))
}

fn setting(line: &str) -> Option<(String, String)> {
    let (name, value) = assignment(line)?;
    let value = value.trim();
    let unquoted = |quote: char| value.strip_prefix(quote)?.strip_suffix(quote);
    Some((name.to_owned(), unquoted('"').or(unquoted('\'')).unwrap_or(value).to_owned()))
}

fn timer(line: &str, table_variables: &BTreeMap<String, String>) -> Option<Timer> {
    let words = shlex::split(&line.replace("\\%", "%"))?;
    let is_ours = is_ours(line.as_bytes());
    let program = words.windows(2).position(|pair| {
        let command = pair[1].split([';', '&', '|', '>', ')']).next();
        command == Some("poll") && (is_ours || Path::new(&pair[0]).ends_with("local-ci"))
    })?;
    let own = words[..program].iter().filter_map(|word| assignment(word.trim_end_matches(';')));
    let mut variables = table_variables.clone();
    variables.extend(own.map(|(name, value)| (name.to_owned(), value.to_owned())));
    Some(Timer { program: words[program].clone(), variables, is_ours })
}

impl Interval {
    const EVEN: [u64; 19] =
        [1, 2, 3, 4, 5, 6, 10, 12, 15, 20, 30, 60, 120, 180, 240, 360, 480, 720, 1440];

    pub fn duration(self) -> Duration {
        Duration::from_mins(self.minutes)
    }

    fn schedule(self) -> String {
        match self.minutes {
            1 => "* * * * *".to_owned(),
            ..60 => format!("*/{} * * * *", self.minutes),
            60 => "0 * * * *".to_owned(),
            1440 => "0 0 * * *".to_owned(),
            _ => format!("0 */{} * * *", self.minutes / 60),
        }
    }
}

impl FromStr for Interval {
    type Err = String;

    fn from_str(span: &str) -> Result<Self, String> {
        let Span(wanted) = span.parse()?;
        let even = Self::EVEN.map(|minutes| Self { minutes });
        let nearest = even.into_iter().min_by_key(|even| even.duration().abs_diff(wanted));
        nearest.filter(|nearest| nearest.duration() == wanted).ok_or_else(|| {
            format!(
                "cron cannot run a job every {}; give minutes that divide an hour or hours that \
                 divide a day, such as `{}`",
                text::duration(wanted),
                text::duration(nearest.unwrap_or(even[0]).duration()),
            )
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_timer_has_the_variables_set_above_it_and_on_its_line() {
        let table = "PATH = \"/opt/bin:/bin\"\nA=table\n# * * * * * local-ci poll\n\
                     @daily local-ci prune\n\
                     */5 * * * * A='50\\% off' nice ~/bin/local-ci poll>>log 2>&1\nLATE=1\n";
        let variables = [("A", "50% off"), ("PATH", "/opt/bin:/bin")];
        let expected = Timer {
            program: "~/bin/local-ci".to_owned(),
            variables: variables.map(|(name, value)| (name.to_owned(), value.to_owned())).into(),
            is_ours: false,
        };
        assert_eq!(Crontab(table.into()).timers(), [expected]);
    }
}
