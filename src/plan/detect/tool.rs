//! Building the commands that drivers run.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::model::{Action, Command, Outcome, Reading, Settle};

/// What a shell or `env` exits with when it finds no such program.
pub const NOT_FOUND: i32 = 127;

/// Well inside the limit on a command's arguments, which is 1 MiB on macOS.
const BATCH_BYTES: usize = 256 << 10;

/// `line` is split at its spaces, so it must hold nothing of the user's.
pub fn command(line: &str, dir: &Path, install: &str) -> Command {
    Command { install: install.to_owned(), ..Command::new(line.split(' '), dir) }
}

pub fn missing(tool: &str, install: &str) -> Outcome {
    Outcome::ToolMissing { tool: tool.to_owned(), install: install.to_owned() }
}

impl Command {
    pub(in crate::plan) fn args(
        mut self,
        args: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        self.argv.extend(args.into_iter().map(Into::into));
        self
    }

    pub(super) fn read_as(self, reading: Reading) -> Self {
        Self { reading, ..self }
    }

    /// Puts `dirs` first in a search path. They are searched when the step is due, which is after
    /// any install.
    pub(super) fn searching(mut self, variable: &str, dirs: &[PathBuf]) -> Self {
        self.searched_first.insert(variable.to_owned(), dirs.to_vec());
        self
    }

    /// It runs only if `file` is there when its turn comes, and else ends as `otherwise`.
    pub(super) fn only_with(self, file: PathBuf, otherwise: Outcome) -> Action {
        let command = self.clone();
        let settle =
            move || if file.exists() { Ok(command.clone()) } else { Err(otherwise.clone()) };
        Action::Deferred { expected: self, settle: Settle(Arc::new(settle)) }
    }

    /// One command for each batch of `files` that fits on a command line.
    pub(super) fn over<'f>(&self, files: impl Iterator<Item = &'f str>) -> Vec<Self> {
        let (mut batches, mut bytes) = (Vec::<Self>::new(), 0);
        for file in files {
            let size = file.len() + size_of::<usize>() + 1;
            bytes += size;
            match batches.last_mut() {
                Some(batch) if bytes <= BATCH_BYTES => batch.argv.push(file.to_owned()),
                _ => {
                    bytes = size;
                    batches.push(self.clone().args([file]));
                }
            }
        }
        batches
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn batches_hold_every_file_once_and_stay_under_the_limit() {
        let files: Vec<String> = (0..40_000).map(|number| format!("dir/{number}.sh")).collect();
        let batches = Command::new(["tool"], "/").over(files.iter().map(String::as_str));
        assert!(batches.len() > 1);
        assert!(batches.iter().all(|batch| batch.argv.join(" ").len() < BATCH_BYTES));
        assert!(batches.iter().flat_map(|batch| &batch.argv[1..]).eq(&files));
    }
}
