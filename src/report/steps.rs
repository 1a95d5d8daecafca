//! Showing a run's steps on stderr while they run.

use std::collections::HashMap;
use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use indicatif::{MultiProgress, ProgressBar, ProgressStyle};

use super::ansi::Sanitiser;
use super::out::{self, BOLD, DIM};
use super::{log, summary};
use crate::model::{Label, Policy, Run, StepId, StepRecord};
use crate::store::RunFolder;
use crate::text;

/// The end of a failed step's output is where its reason is.
const TAIL_LINES: usize = 60;

pub enum StepView {
    Hidden,
    /// One step at a time, with its output as it comes.
    Stream {
        sanitiser: Box<Sanitiser>,
        is_mid_line: bool,
        has_gaps: bool,
    },
    /// Output is held back until a step ends, so that parallel steps never interleave.
    Held {
        is_verbose: bool,
        live: Option<LiveLines>,
    },
}

pub struct LiveLines {
    all: MultiProgress,
    running: HashMap<StepId, ProgressBar>,
}

/// What there is to show of one step at one moment.
pub struct Shown {
    id: StepId,
    label: String,
    heading: String,
    /// `None` if it did not start, or is all there is to the run.
    row: Option<String>,
    log: PathBuf,
    went_wrong: bool,
    tail_lines: usize,
}

impl Shown {
    pub fn new(run: &Run, folder: &RunFolder, id: StepId) -> Self {
        let step = &run.steps[id];
        Self {
            id,
            label: text::printable(&run.full_label(id)).into_owned(),
            heading: out::paint(BOLD, run.heading(id)),
            row: (step.started && !run.is_one_command()).then(|| {
                summary::row(
                    &StepRecord {
                        label: Label::bare(&run.full_label(id)),
                        job: None,
                        ..step.clone()
                    },
                    run.policy,
                )
            }),
            log: folder.step_log(id),
            went_wrong: step.went_wrong(),
            // Before a push, a linter's first findings matter as much as its last.
            tail_lines: if run.policy == Policy::Commit { TAIL_LINES } else { 4 * TAIL_LINES },
        }
    }

    fn print_tail(&self) -> Result<()> {
        let (lines, is_whole) = log::last_lines(&self.log, self.tail_lines)?;
        if !is_whole {
            out::tell(out::paint(
                DIM,
                format_args!("(earlier lines are in {})", self.log.display()),
            ));
        }
        out::tell(format_args!("{}{}", lines.join("\n"), anstyle::Reset));
        Ok(())
    }
}

impl StepView {
    pub fn stream() -> Self {
        Self::Stream { sanitiser: Box::default(), is_mid_line: false, has_gaps: false }
    }

    pub fn held(is_verbose: bool) -> Self {
        let live = || LiveLines { all: MultiProgress::new(), running: HashMap::new() };
        Self::Held { is_verbose, live: io::stderr().is_terminal().then(live) }
    }

    pub fn started(&mut self, step: Shown) {
        match self {
            Self::Stream { .. } if step.row.is_some() => out::tell(step.heading),
            Self::Held { live: Some(live), .. } => {
                let style = ProgressStyle::with_template("{spinner}     {wide_msg} {elapsed:>4}");
                let spinner =
                    ProgressBar::new_spinner().with_style(style.expect("a valid template"));
                let spinner = live.all.add(spinner.with_message(step.label));
                spinner.tick();
                spinner.enable_steady_tick(Duration::from_millis(120));
                live.running.insert(step.id, spinner);
            }
            _ => {}
        }
    }

    pub fn output(&mut self, bytes: &[u8]) {
        if let Self::Stream { sanitiser, is_mid_line, .. } = self {
            *is_mid_line = !bytes.ends_with(b"\n");
            let _ = out::stderr().write_all(sanitiser.feed(bytes).as_bytes());
        }
    }

    /// Output is being dropped.
    pub fn fell_behind(&mut self) {
        self.output(b"\n(the terminal fell behind; the log has every line)\n");
        if let Self::Stream { has_gaps, .. } = self {
            *has_gaps = true;
        }
    }

    pub fn ended(&mut self, step: Shown) {
        let (shows_all, is_live) = match self {
            Self::Hidden => return,
            Self::Stream { is_mid_line, has_gaps, .. } => {
                let line_break = if std::mem::take(is_mid_line) { "\n" } else { "" };
                let _ = write!(out::stderr(), "{}{line_break}", anstyle::Reset);
                if std::mem::take(has_gaps) {
                    let _ = step.print_tail();
                }
                return;
            }
            Self::Held { is_verbose, live } => {
                if let Some(spinner) = live.as_mut().and_then(|live| live.running.remove(&step.id))
                {
                    spinner.finish_and_clear();
                }
                (*is_verbose, live.is_some())
            }
        };
        let shows_output =
            (shows_all || step.went_wrong) && step.log.metadata().is_ok_and(|log| log.len() > 0);
        self.interject(|| {
            if shows_output {
                out::tell(&step.heading);
                let _ = if shows_all {
                    log::copy(&step.log, &mut out::stderr())
                } else {
                    step.print_tail()
                };
            } else if let Some(row) = step.row.filter(|_| is_live) {
                out::tell(row);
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
