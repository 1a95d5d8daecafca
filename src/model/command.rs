//! A program to start, and how to read its end.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::Outcome;
use crate::text;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Command {
    pub argv: Vec<String>,
    /// Where it starts, as an absolute path.
    pub dir: PathBuf,
    pub env: BTreeMap<String, String>,
    /// Folders to put first in search paths such as PATH, by variable.
    pub searched_first: BTreeMap<String, Vec<PathBuf>>,
    pub reading: Reading,
    /// How to get the program, for when it turns out to be missing.
    pub install: String,
}

/// How a tool's exit is to be read.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Reading {
    /// Zero passes.
    ExitCode,
    /// Any exit passes: a fixer, whose findings the linter after it reports.
    AnyExit,
    /// Zero passes only if the tool printed nothing.
    Silence,
    /// Zero passes, and one other code stands for the given outcome.
    Special(i32, Outcome),
    /// After a failure a more lenient command decides. If that passes, only the note remains.
    SecondOpinion { argv: Vec<String>, note: String },
}

impl Command {
    pub fn new(argv: impl IntoIterator<Item = impl Into<String>>, dir: impl Into<PathBuf>) -> Self {
        Self {
            argv: argv.into_iter().map(Into::into).collect(),
            dir: dir.into(),
            env: BTreeMap::new(),
            searched_first: BTreeMap::new(),
            reading: Reading::ExitCode,
            install: "install it, or put its folder on PATH".to_owned(),
        }
    }

    /// The command as a person would type it.
    pub fn line(&self) -> String {
        match self.argv.as_slice() {
            [shell, flag, script] if matches!(shell.as_str(), "sh" | "bash") && flag == "-c" => {
                script.clone()
            }
            argv => argv.iter().map(|word| text::quoted(word)).collect::<Vec<_>>().join(" "),
        }
    }
}
