//! Showing a run's steps on stderr while they run.

use std::collections::HashMap;
use std::io::{self, IsTerminal, Write};
use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressStyle};

use super::ansi::Sanitiser;
use super::out::{self, BOLD, DIM};
use super::{log, summary};
use crate::model::{Policy, Run};
use crate::store::RunFolder;
use crate::text;

/// The end of a failed step's output is where its reason is.
const TAIL_LINES: usize = 60;

pub enum StepView {
    /// One step at a time, with its output as it comes.
    Stream { sanitiser: Box<Sanitiser>, is_mid_line: bool },
    /// Output is held back until a step ends, so that parallel steps never interleave.
    Held { is_verbose: bool, live: Option<LiveLines> },
}

pub struct LiveLines {
    all: MultiProgress,
    running: HashMap<usize, ProgressBar>,
}

impl StepView {
    pub fn new(may_stream: bool, is_verbose: bool) -> Self {
        match io::stderr().is_terminal() {
            true if may_stream => Self::Stream { sanitiser: Box::default(), is_mid_line: false },
            is_terminal => {
                let live = is_terminal
                    .then(|| LiveLines { all: MultiProgress::new(), running: HashMap::new() });
                Self::Held { is_verbose, live }
            }
        }
    }

    pub fn started(&mut self, run: &Run, index: usize) {
        match self {
            Self::Stream { .. } if !run.is_one_command() => {
                out::tell(out::paint(BOLD, run.heading(index)));
            }
            Self::Held { live: Some(live), .. } => {
                let style = ProgressStyle::with_template("{spinner}     {wide_msg} {elapsed:>4}");
                let spinner = live
                    .all
                    .add(ProgressBar::new_spinner().with_style(style.expect("a valid template")));
                spinner.set_message(text::printable(&run.steps[index].label).into_owned());
                spinner.enable_steady_tick(Duration::from_millis(120));
                live.running.insert(index, spinner);
            }
            _ => {}
        }
    }

    pub fn output(&mut self, bytes: &[u8]) {
        if let Self::Stream { sanitiser, is_mid_line } = self {
            *is_mid_line = !bytes.ends_with(b"\n");
            let _ = out::stderr().write_all(sanitiser.feed(bytes).as_bytes());
        }
    }

    pub fn ended(&mut self, run: &Run, folder: &RunFolder, index: usize) {
        let step = &run.steps[index];
        let (shows_all, is_live) = match self {
            Self::Stream { is_mid_line, .. } => {
                let line_break = if std::mem::take(is_mid_line) { "\n" } else { "" };
                let _ = write!(out::stderr(), "{}{line_break}", anstyle::Reset);
                return;
            }
            Self::Held { is_verbose, live } => {
                if let Some(line) = live.as_mut().and_then(|live| live.running.remove(&index)) {
                    line.finish_and_clear();
                }
                (*is_verbose, live.is_some())
            }
        };
        let log_path = folder.step_log(index);
        let shows_output =
            (shows_all || step.went_wrong()) && log_path.metadata().is_ok_and(|log| log.len() > 0);
        self.interject(|| {
            if shows_output {
                out::tell(out::paint(BOLD, run.heading(index)));
                let _ = if shows_all {
                    log::copy(&log_path, &mut out::stderr())
                } else {
                    tail(&log_path, run.policy)
                };
            } else if is_live && step.started && !run.is_one_command() {
                out::tell(summary::row(step, run.policy));
            }
        });
    }

    /// Lets `print` write without the live lines getting in its way.
    pub fn interject(&self, print: impl FnOnce()) {
        match self {
            Self::Held { live: Some(live), .. } => live.all.suspend(print),
            _ => print(),
        }
    }
}

fn tail(path: &std::path::Path, policy: Policy) -> anyhow::Result<()> {
    // A linter's first findings matter as much as its last.
    let (lines, is_whole) =
        log::last_lines(path, if policy == Policy::Commit { TAIL_LINES } else { 4 * TAIL_LINES })?;
    if !is_whole {
        out::tell(out::paint(DIM, format_args!("(earlier lines are in {})", path.display())));
    }
    out::tell(format_args!("{}{}", lines.join("\n"), anstyle::Reset));
    Ok(())
}
