//! Printing logs, finished or growing.

use std::io::{Read, Write};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use fs_err::File;

use super::ansi::{self, Sanitiser};
use super::out::{self, BOLD};
use crate::error::Problem;
use crate::model::{Run, StepId};
use crate::store::RunFolder;
use crate::sys::files;

/// The log is written by another process, which tells nobody.
const LOOK_EVERY: Duration = Duration::from_millis(100);

/// A log that is read as far as it goes, again and again.
struct Reader {
    file: File,
    sanitiser: Sanitiser,
    is_mid_line: bool,
}

impl Reader {
    fn open(path: &Path) -> Result<Option<Self>> {
        let file = files::if_present(File::open(path))?;
        Ok(file.map(|file| Self { file, sanitiser: Sanitiser::default(), is_mid_line: false }))
    }

    fn copy_new(&mut self, to: &mut impl Write) -> Result<()> {
        let mut buffer = vec![0; 64 << 10];
        while let length @ 1.. = self.file.read(&mut buffer)? {
            self.is_mid_line = buffer[length - 1] != b'\n';
            to.write_all(self.sanitiser.feed(&buffer[..length]).as_bytes())?;
        }
        Ok(to.flush()?)
    }

    fn finish(self, to: &mut impl Write) -> Result<()> {
        Ok(write!(to, "{}{}", anstyle::Reset, if self.is_mid_line { "\n" } else { "" })?)
    }
}

pub fn copy(path: &Path, to: &mut impl Write) -> Result<()> {
    let mut reader = Reader::open(path)?.ok_or_else(pruned)?;
    reader.copy_new(to)?;
    reader.finish(to)
}

/// The log's last lines, safe to print, and whether they are all of it.
pub fn last_lines(path: &Path, count: usize) -> Result<(Vec<String>, bool)> {
    let end = files::tail(path, 256 << 10)?;
    let mut lines = end.split_inclusive(|&byte| byte == b'\n');
    let mut last: Vec<String> = lines.by_ref().rev().take(count).map(ansi::final_form).collect();
    last.reverse();
    Ok((last, lines.next().is_none() && path.metadata()?.len() == end.len() as u64))
}

/// Prints the chosen steps in plan order. With `follow`, it stays with each until it has ended.
pub fn print_run(
    folder: &RunFolder,
    mut run: Run,
    choose: impl Fn(&Run) -> Result<Vec<StepId>>,
    follow: bool,
) -> Result<()> {
    let refresh = |run: &mut Run| -> Result<()> {
        std::thread::sleep(LOOK_EVERY);
        *run = folder.load()?.context("the run's folder has gone")?;
        Ok(())
    };
    while follow && run.running && run.steps.is_empty() {
        refresh(&mut run)?;
    }
    let (chosen, mut to) = (choose(&run)?, out::stdout());
    let has_headings = chosen.len() > 1;
    for id in chosen {
        let is_open = |run: &Run| follow && run.running && run.steps[id].outcome.is_none();
        while is_open(&run) && !run.steps[id].started {
            refresh(&mut run)?;
        }
        let reader = Reader::open(&folder.step_log(id))?;
        if reader.is_none() && run.steps[id].started {
            bail!(pruned());
        }
        // A step that did not start has no log, or one that it borrowed.
        if has_headings || !run.steps[id].started {
            writeln!(to, "{}", out::paint(BOLD, run.heading(id)))?;
        }
        let Some(mut reader) = reader else { continue };
        reader.copy_new(&mut to)?;
        while is_open(&run) {
            refresh(&mut run)?;
            reader.copy_new(&mut to)?;
        }
        reader.finish(&mut to)?;
    }
    if follow {
        folder.await_end()?;
    }
    Ok(())
}

fn pruned() -> Problem {
    Problem::failed(
        "that log has been pruned",
        "run the commit again, or raise `keep` in the config",
    )
}
