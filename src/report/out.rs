//! The two output streams. Results go to stdout; progress and errors go to stderr.
//!
//! Writing never fails: a verdict must be recorded and posted even if the terminal has gone.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};

use anstream::{AutoStream, ColorChoice};
use anstyle::{AnsiColor, Style};
use anyhow::Result;
use serde::Serialize;

use crate::model::{Grade, RunStatus, State};
use crate::text;

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const GREEN: Style = AnsiColor::Green.on_default();
pub const YELLOW: Style = AnsiColor::Yellow.on_default();
pub const RED: Style = AnsiColor::Red.on_default();
pub const CYAN: Style = AnsiColor::Cyan.on_default();

/// Drops colour codes unless it is a terminal and `NO_COLOR` is unset.
pub fn stdout() -> impl Write {
    AutoStream::new(io::stdout().lock(), colour(&io::stdout()))
}

pub fn stderr() -> impl Write {
    AutoStream::new(io::stderr().lock(), colour(&io::stderr()))
}

pub fn has_colour(stream: &impl IsTerminal) -> bool {
    stream.is_terminal()
        && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
        && std::env::var_os("TERM").is_none_or(|term| term != "dumb")
}

fn colour(stream: &impl IsTerminal) -> ColorChoice {
    if has_colour(stream) { ColorChoice::AlwaysAnsi } else { ColorChoice::Never }
}

/// A result. Foreign text in it must have gone through [`paint`] or [`text::printable`].
pub fn say(lines: impl Display) {
    let _ = stdout().write_all(format!("{lines}\n").as_bytes());
}

/// Progress, on the same terms as [`say`].
pub fn tell(lines: impl Display) {
    let _ = stderr().write_all(format!("{lines}\n").as_bytes());
}

pub fn json(value: &impl Serialize) -> Result<()> {
    let pretty = serde_json::to_string_pretty(value)?;
    // JSON lets some control characters stand bare, and terminals act on them.
    let escape = |c: char| match c {
        c if c != '\n' && text::is_unprintable(c) => format!("\\u{:04x}", u32::from(c)),
        c => c.to_string(),
    };
    if pretty.contains(|c| c != '\n' && text::is_unprintable(c)) {
        say(pretty.chars().map(escape).collect::<String>());
    } else {
        say(pretty);
    }
    Ok(())
}

/// Any text as one safe line in `style`.
pub fn paint(style: Style, words: impl Display) -> String {
    format!("{style}{}{style:#}", text::printable(&words.to_string()))
}

/// `local-ci: error: …`, with any further lines of the message indented below it.
pub fn complaint(level: &str, style: Style, message: &str) -> String {
    let lines: Vec<_> =
        message.lines().filter(|line| !line.trim().is_empty()).map(text::printable).collect();
    format!("local-ci: {} {}", paint(style.bold(), format_args!("{level}:")), lines.join("\n  "))
}

pub fn style_of_status(status: RunStatus) -> Style {
    match status {
        RunStatus::Running => CYAN,
        RunStatus::Ended(State::Success) => GREEN,
        RunStatus::Warning | RunStatus::Ended(State::Error) => YELLOW,
        RunStatus::Ended(State::Failure) => RED,
        RunStatus::Nothing => DIM,
    }
}

pub fn style_of_grade(grade: Grade) -> Style {
    match grade {
        Grade::Pass => GREEN,
        Grade::Skip => DIM,
        Grade::Warn => YELLOW,
        Grade::Fail => RED,
    }
}

/// A shape for each status, so that colour never has to carry it alone.
pub fn symbol(status: RunStatus) -> &'static str {
    match status {
        RunStatus::Running => "●",
        RunStatus::Ended(State::Success) => "✓",
        RunStatus::Warning => "▲",
        RunStatus::Ended(State::Failure) => "✗",
        RunStatus::Ended(State::Error) => "!",
        RunStatus::Nothing => "–",
    }
}
