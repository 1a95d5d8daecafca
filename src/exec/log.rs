//! A step's log file. Nothing reaches it but through the mask.

use std::io::Write;

use anyhow::Result;
use fs_err as fs;

use super::Setting;
use super::mask::{MaskedStream, SecretMask};
use crate::model::{Outcome, StepId};
use crate::sys::files;
use crate::workflow::commands::{CommandReader, Piece, Requests};

const MAX_BYTES: u64 = 1 << 30;

pub struct Log {
    mask: SecretMask,
    stream: MaskedStream,
    file: LogFile,
    /// Whether the step has printed anything.
    has_output: bool,
    /// For a workflow's step.
    commands: Option<CommandReader>,
    is_to_be_linked: bool,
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
    pub fn create(Setting { folder, mask, .. }: Setting<'_>, id: StepId) -> Result<Self> {
        let (output, path) = (folder.step_output(id), folder.step_log(id));
        if path.exists() {
            folder.clear_step(id)?;
        }
        fs::create_dir_all(&output)?;
        let file = fs::File::options().create_new(true).append(true).open(&path)?;
        // Through that link a step could write past the mask, so with one it is made afterwards.
        let mut log =
            Self::in_file(mask, LogFile { file, bytes: 0, is_mid_line: false, trouble: None });
        log.is_to_be_linked = !mask.is_empty();
        if !log.is_to_be_linked {
            folder.link_log(id)?;
        }
        Ok(log)
    }

    /// For a note on a step that has ended, or for another command of the same step.
    pub fn reopen(Setting { folder, mask, .. }: Setting<'_>, id: StepId) -> Result<Self> {
        let file = fs::File::options().create(true).append(true).open(folder.step_log(id))?;
        let bytes = file.metadata()?.len().min(MAX_BYTES);
        let is_mid_line = bytes > 0 && files::ends_mid_line(file.path())?;
        Ok(Self::in_file(mask, LogFile { file, bytes, is_mid_line, trouble: None }))
    }

    /// Has it obey the workflow commands in the output.
    pub fn reading_commands(mut self) -> Self {
        self.commands = Some(CommandReader::default());
        self
    }

    pub fn take_requests(&mut self) -> Requests {
        self.commands.as_mut().map(|it| std::mem::take(&mut it.requests)).unwrap_or_default()
    }

    /// Whether it has yet to be put in the step's output folder.
    pub fn is_to_be_linked(&self) -> bool {
        self.is_to_be_linked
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
        let Self { mask, stream, file, commands, .. } = self;
        let mut store = |piece: Piece<'_>| file.take(&piece, mask, stream, echo);
        match commands {
            Some(commands) => commands.feed(output, &mut store),
            None => store(Piece::Text(output)),
        }
    }

    /// Once the output has ended, stores what the mask held back.
    pub fn finish(&mut self, echo: &mut dyn FnMut(&[u8])) {
        let Self { mask, stream, file, commands, .. } = self;
        if let Some(commands) = commands {
            commands.finish(&mut |piece| file.take(&piece, mask, stream, echo));
        }
        stream.finish(&mut |masked| file.store(masked, echo));
    }

    /// Adds a line of our own. The outcome is recorded elsewhere, so a lost note costs nothing.
    pub fn note(&mut self, note: &str) {
        let line_break = if std::mem::take(&mut self.file.is_mid_line) { "\n" } else { "" };
        let mut line = format!("{line_break}local-ci: {note}\n");
        self.mask.hide(&mut line);
        let _ = self.file.file.write_all(line.as_bytes());
    }

    fn in_file(mask: &SecretMask, file: LogFile) -> Self {
        let (stream, mask) = (mask.stream(), mask.clone());
        Self { stream, mask, file, has_output: false, commands: None, is_to_be_linked: false }
    }
}

impl Drop for Log {
    fn drop(&mut self) {
        self.finish(&mut |_| {});
    }
}

impl LogFile {
    fn take(
        &mut self,
        piece: &Piece<'_>,
        mask: &SecretMask,
        stream: &mut MaskedStream,
        echo: &mut dyn FnMut(&[u8]),
    ) {
        match piece {
            Piece::Text([]) => {}
            Piece::Text(_) if matches!(self.trouble, Some(Outcome::Rejected { .. })) => {}
            Piece::Text(text) => stream.feed(text, &mut |masked| self.store(masked, echo)),
            Piece::Secret(value) if mask.add(value) => {}
            Piece::Secret(_) => {
                let cause =
                    "it asked to mask over 64 KiB or too many values, so its output is dropped";
                self.trouble = Some(Outcome::Rejected { cause: cause.to_owned() });
            }
        }
    }

    fn store(&mut self, output: &[u8], echo: &mut dyn FnMut(&[u8])) {
        if self.trouble.is_none() {
            let room = usize::try_from(MAX_BYTES - self.bytes).unwrap_or(usize::MAX);
            let kept = &output[..output.len().min(room)];
            self.bytes += kept.len() as u64;
            self.is_mid_line = kept.last().map_or(self.is_mid_line, |&byte| byte != b'\n');
            self.trouble = match self.file.write_all(kept) {
                Err(error) => Some(files::machine_fault(&error.into())),
                Ok(()) => (kept.len() < output.len()).then_some(Outcome::LogOverLimit),
            };
        }
        echo(output);
    }
}
