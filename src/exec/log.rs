//! A step's log file. Nothing reaches it but through the mask.

use std::io::Write;

use anyhow::Result;
use fs_err as fs;

use super::mask::{MaskedStream, SecretMask};
use super::{Execution, judge};
use crate::model::{Outcome, StepId};
use crate::sys::files;

const MAX_BYTES: u64 = 1 << 30;

pub struct Log {
    mask: SecretMask,
    stream: MaskedStream,
    file: LogFile,
    /// Whether the step has printed anything.
    has_output: bool,
}

struct LogFile {
    file: fs::File,
    bytes: u64,
    is_mid_line: bool,
    /// Why output is being dropped, once it is.
    trouble: Option<Outcome>,
}

impl Log {
    /// Makes the step's output folder too. The log lives outside it and is linked in, since tools
    /// like to empty the folder that they write to.
    pub fn create(execution: &Execution<'_>, id: StepId) -> Result<Self> {
        let (output, path) = (execution.folder.step_output(id), execution.folder.step_log(id));
        if path.exists() {
            execution.folder.clear_step(id)?;
        }
        fs::create_dir_all(&output)?;
        let file = fs::File::options().create_new(true).append(true).open(&path)?;
        // Through that link a step could write past the mask, so with one it is made afterwards.
        if execution.mask.is_empty() {
            execution.folder.link_log(id)?;
        }
        Ok(Self::in_file(execution, file, false))
    }

    /// For a note on a step that has ended.
    pub fn reopen(execution: &Execution<'_>, id: StepId) -> Result<Self> {
        let path = execution.folder.step_log(id);
        let is_mid_line = files::ends_mid_line(&path)?;
        Ok(Self::in_file(execution, fs::File::options().append(true).open(path)?, is_mid_line))
    }

    pub fn has_output(&self) -> bool {
        self.has_output
    }

    pub fn trouble(&self) -> Option<&Outcome> {
        self.file.trouble.as_ref()
    }

    /// `echo` gets what is stored.
    pub fn write(&mut self, output: &[u8], echo: &mut dyn FnMut(&[u8])) {
        self.has_output = true;
        self.stream.feed(output, &mut |masked| self.file.store(masked, echo));
    }

    /// Once the output has ended, stores what the mask held back.
    pub fn finish(&mut self, echo: &mut dyn FnMut(&[u8])) {
        self.stream.finish(&mut |masked| self.file.store(masked, echo));
    }

    /// Adds a line of our own. The outcome is recorded elsewhere, so a lost note costs nothing.
    pub fn note(&mut self, note: &str) {
        let line_break = if std::mem::take(&mut self.file.is_mid_line) { "\n" } else { "" };
        let mut line = format!("{line_break}local-ci: {note}\n");
        self.mask.hide(&mut line);
        let _ = self.file.file.write_all(line.as_bytes());
    }

    fn in_file(execution: &Execution<'_>, file: fs::File, is_mid_line: bool) -> Self {
        let (mask, file) =
            (execution.mask.clone(), LogFile { file, bytes: 0, is_mid_line, trouble: None });
        Self { stream: mask.stream(), mask, file, has_output: false }
    }
}

impl Drop for Log {
    fn drop(&mut self) {
        self.finish(&mut |_| {});
    }
}

impl LogFile {
    fn store(&mut self, output: &[u8], echo: &mut dyn FnMut(&[u8])) {
        if self.trouble.is_none() {
            let room = usize::try_from(MAX_BYTES - self.bytes).unwrap_or(usize::MAX);
            let kept = &output[..output.len().min(room)];
            self.bytes += kept.len() as u64;
            self.is_mid_line = kept.last().map_or(self.is_mid_line, |&byte| byte != b'\n');
            self.trouble = match self.file.write_all(kept) {
                Err(error) => Some(judge::machine_fault(&error.into())),
                Ok(()) => (kept.len() < output.len()).then_some(Outcome::LogOverLimit),
            };
        }
        echo(output);
    }
}
