//! A step's log file.

use std::io::Write;

use anyhow::Result;
use fs_err as fs;

use super::judge;
use crate::model::{Outcome, StepId};
use crate::store::{RunFolder, artifacts};
use crate::sys::files;

const MAX_BYTES: u64 = 1 << 30;

pub struct Log {
    file: fs::File,
    bytes: u64,
    is_mid_line: bool,
    /// Why output is being dropped, once it is.
    trouble: Option<Outcome>,
}

impl Log {
    /// Makes the step's output folder too. The log lives outside it and is linked in, since tools
    /// like to empty the folder that they write to.
    pub fn create(folder: &RunFolder, id: StepId) -> Result<Self> {
        let (output, path) = (folder.step_output(id), folder.step_log(id));
        if path.exists() {
            folder.clear_step(id)?;
        }
        fs::create_dir_all(&output)?;
        let file = fs::File::options().create_new(true).append(true).open(&path)?;
        fs::hard_link(path, output.join(artifacts::COMBINED_LOG))?;
        Ok(Self { file, bytes: 0, is_mid_line: false, trouble: None })
    }

    /// For a note on a step that has ended.
    pub fn reopen(folder: &RunFolder, id: StepId) -> Result<Self> {
        let path = folder.step_log(id);
        let is_mid_line = files::ends_mid_line(&path)?;
        Ok(Self {
            file: fs::File::options().append(true).open(path)?,
            bytes: 0,
            is_mid_line,
            trouble: None,
        })
    }

    /// How much the step has printed.
    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    pub fn trouble(&self) -> Option<&Outcome> {
        self.trouble.as_ref()
    }

    pub fn write(&mut self, output: &[u8]) {
        if self.trouble.is_some() {
            return;
        }
        let room = usize::try_from(MAX_BYTES - self.bytes).unwrap_or(usize::MAX);
        let kept = &output[..output.len().min(room)];
        self.bytes += kept.len() as u64;
        self.is_mid_line = kept.last().map_or(self.is_mid_line, |&byte| byte != b'\n');
        self.trouble = match self.file.write_all(kept) {
            Err(error) => Some(judge::machine_fault(&error.into())),
            Ok(()) => (kept.len() < output.len()).then_some(Outcome::LogOverLimit),
        };
    }

    /// Adds a line of our own. The outcome is recorded elsewhere, so a lost note costs nothing.
    pub fn note(&mut self, note: &str) {
        let line_break = if std::mem::take(&mut self.is_mid_line) { "\n" } else { "" };
        let _ = self.file.write_all(format!("{line_break}local-ci: {note}\n").as_bytes());
    }
}
