//! Finding the pushes in a command line, without running any of it.
//!
//! `syntax` turns the line into tokens, and `walk` follows them as a shell would, keeping track of
//! the folder and the variables.

mod disguise;
mod expand;
mod git;
mod heredoc;
mod options;
mod scope;
mod syntax;
mod walk;
mod wrappers;

use std::collections::BTreeSet;
use std::fmt;
use std::path::PathBuf;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use super::push::Push;

pub const MAX_BYTES: usize = 256 << 10;
const MAX_DEPTH: usize = 64;
/// Loops and functions can make a short line long, and broken syntax can make the parser slow.
const MAX_TIME: Duration = Duration::from_secs(3);

/// Stands in a word for what only running the line would tell, such as the output of `$(…)`.
const UNKNOWN: char = '\u{e000}';

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum OverLimit {
    Size,
    Depth,
    Time,
}

/// How deep in blocks, inner shells and wrappers a part of the line is.
#[derive(Clone, Copy)]
struct Depth(usize);

/// A quick test that clears most lines: does `push` appear once quoting is taken out?
pub fn may_push(line: &str) -> bool {
    let is_quoting = |byte: &u8| matches!(byte, b'"' | b'\'' | b'\\' | b'$' | b'\n');
    let bare: Vec<u8> = line.bytes().filter(|byte| !is_quoting(byte)).collect();
    bare.windows(4).any(|letters| letters == b"push")
}

/// The pushes that `line` would make if it started in `dir`, less those that it bypasses.
pub fn find_pushes(line: &str, dir: PathBuf) -> Result<BTreeSet<Push>, OverLimit> {
    // The parser cannot be stopped at every point, so it gets a thread that we can leave behind.
    let (line, (sender, receiver)) = (line.to_owned(), mpsc::channel());
    thread::spawn(move || {
        let mut walk = walk::Walk::default();
        let walked = walk.script(&line, &mut scope::ShellScope::new(dir), Depth(0));
        let _ = sender.send(walked.map(|()| walk.into_pushes()));
    });
    match receiver.recv_timeout(MAX_TIME) {
        Ok(pushes) => pushes,
        Err(RecvTimeoutError::Timeout) => Err(OverLimit::Time),
        Err(RecvTimeoutError::Disconnected) => panic!("the thread that reads the line panicked"),
    }
}

impl Depth {
    fn deeper(self) -> Result<Self, OverLimit> {
        if self.0 < MAX_DEPTH { Ok(Self(self.0 + 1)) } else { Err(OverLimit::Depth) }
    }
}

fn check_size(bytes: usize) -> Result<(), OverLimit> {
    if bytes <= MAX_BYTES { Ok(()) } else { Err(OverLimit::Size) }
}

impl fmt::Display for OverLimit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Size => write!(f, "is longer than {} KiB", MAX_BYTES >> 10),
            Self::Depth => write!(f, "is nested more than {MAX_DEPTH} deep"),
            Self::Time => write!(f, "takes more than {}s to read", MAX_TIME.as_secs()),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const PIECES: &str = "git ¦push ¦cd ¦pushd ¦popd¦bash -c ¦eval ¦env ¦-C ¦-S¦--¦f¦f() ¦A=¦$A¦${¦$(¦$((¦$'¦\
                          (¦)¦{¦}¦{ ¦[[ ¦`¦'¦\"¦\\¦\n¦\r¦ ¦;¦&¦|¦<¦>¦<<¦<<-¦E¦#¦~¦:¦é¦𐍈¦\0¦for a in ¦do ¦\
                          done¦if ¦then ¦fi¦case ¦export ¦mkdir ¦clone ";

    fn count(line: &str) -> Result<usize, OverLimit> {
        find_pushes(line, PathBuf::from("/")).map(|pushes| pushes.len())
    }

    proptest! {
        #![proptest_config(crate::seeded(2000))]

        #[test]
        fn no_line_panics_or_runs_out_of_time(
            pieces in prop::collection::vec(
                prop::sample::select(PIECES.split('¦').collect::<Vec<_>>()),
                0..40,
            ),
        ) {
            prop_assert_ne!(count(&pieces.concat()), Err(OverLimit::Time));
        }

        #[test]
        fn quoted_text_neither_makes_a_push_nor_hides_one(text in "(git push|[ -~\né]){0,20}") {
            let word = shlex::try_quote(&text).unwrap();
            prop_assert_eq!(count(&format!("GIT_DIR=/a; export GIT_DIR; echo {word}")), Ok(0));
            prop_assert_eq!(count(&format!("echo {word} && git --git-dir=/a push")), Ok(1));
        }
    }
}
