//! Printing logs, finished or growing.

use std::collections::HashSet;
use std::io::{Read, Write};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use fs_err::File;

use super::ansi::{self, Sanitiser};
use super::out::{self, BOLD};
use crate::error::Problem;
use crate::model::{PlanSource, Run, StepId};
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
    let (mut printed, mut open_job, mut to) = (HashSet::new(), None::<StepId>, out::stdout());
    loop {
        let is_live = follow && run.running;
        // A workflow's jobs and steps become known as the run goes on.
        let may_grow = is_live && (run.steps.is_empty() || run.source == PlanSource::Workflows);
        let chosen = if may_grow { choose(&run).unwrap_or_default() } else { choose(&run)? };
        open_job.take_if(|job| !is_live || run.steps[*job].outcome.is_some());
        let is_next = |id: &StepId| {
            !printed.contains(id) && open_job.is_none_or(|job| run.steps[*id].job == Some(job))
        };
        let next: Vec<StepId> = chosen
            .iter()
            .copied()
            .filter(is_next)
            .take(if may_grow { 1 } else { usize::MAX })
            .collect();
        match next[..] {
            [] if may_grow => refresh(folder, &mut run)?,
            [] => break,
            _ => {}
        }
        for id in next {
            printed.insert(id);
            open_job = run.steps[id].is_job.then_some(id).or(open_job);
            print_step(folder, &mut run, id, chosen.len() > 1 || may_grow, follow, &mut to)?;
        }
    }
    if follow {
        folder.await_end()?;
    }
    Ok(())
}

fn refresh(folder: &RunFolder, run: &mut Run) -> Result<()> {
    std::thread::sleep(LOOK_EVERY);
    *run = folder.load()?.context("the run's folder has gone")?;
    Ok(())
}

fn print_step(
    folder: &RunFolder,
    run: &mut Run,
    id: StepId,
    has_heading: bool,
    follow: bool,
    to: &mut impl Write,
) -> Result<()> {
    let is_open = |run: &Run| follow && run.running && run.steps[id].outcome.is_none();
    // Its log comes a moment after its row.
    while is_open(run) && !(run.steps[id].started && folder.step_log(id).exists()) {
        refresh(folder, run)?;
    }
    let reader = Reader::open(&folder.step_log(id))?;
    if reader.is_none() && run.steps[id].started && !run.running {
        bail!(pruned());
    }
    // A step that did not start has no log, or one that it borrowed.
    if has_heading || !run.steps[id].started {
        writeln!(to, "{}", out::paint(BOLD, run.heading(id)))?;
    }
    let Some(mut reader) = reader else { return Ok(()) };
    reader.copy_new(to)?;
    while is_open(run) && !run.steps[id].is_job {
        refresh(folder, run)?;
        reader.copy_new(to)?;
    }
    reader.finish(to)
}

fn pruned() -> Problem {
    Problem::failed(
        "that log has been pruned",
        "run the commit again, or raise `keep` in the config",
    )
}
