//! From how a process ended to its step's outcome.

use std::io::{self, ErrorKind};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::ExitStatus;

use super::Ending;
use crate::error;
use crate::model::{Command, Fault, Outcome, Reading, StepId};
use crate::store::RunFolder;
use crate::sys::files;

/// The outcome for an error in getting a commit's files to `places`. git's words name branches and
/// paths, so it is the disks that are asked whether they are full.
pub fn checkout_fault(error: &anyhow::Error, places: &[&Path]) -> Outcome {
    // git frees a little as it gives up.
    const TOO_LITTLE: u64 = 1 << 20;
    let is_full = files::is_out_of_room(error) || first_with_less(TOO_LITTLE, places).is_some();
    let fault = if is_full { Fault::DiskFull } else { Fault::Checkout };
    Outcome::Fault { fault, cause: error::explain(error) }
}

pub fn disk_full(place: &Path) -> Outcome {
    let cause =
        format!("the disk that holds {} has no room left; try `local-ci prune`", place.display());
    Outcome::Fault { fault: Fault::DiskFull, cause }
}

pub(super) fn of_failed_start(error: &io::Error, program: &str, command: &Command) -> Outcome {
    let cause = format!("could not start {program}: {error}");
    if !command.dir.is_dir() {
        return Outcome::BrokenSetup {
            cause: format!("there is no folder {}", command.dir.display()),
        };
    }
    match error.kind() {
        ErrorKind::NotFound => {
            let is_wrapper = command.argv.first().is_none_or(|own| own != program);
            let install =
                if is_wrapper { "install it, or fix `wrapper`" } else { &command.install };
            Outcome::ToolMissing { tool: program.to_owned(), install: install.to_owned() }
        }
        ErrorKind::PermissionDenied | ErrorKind::ArgumentListTooLong | ErrorKind::InvalidInput => {
            Outcome::BrokenSetup { cause }
        }
        _ => Outcome::Fault { fault: Fault::Machine, cause },
    }
}

pub(super) fn of_exit(status: ExitStatus, reading: &Reading, has_printed: bool) -> Outcome {
    match (status.code(), reading) {
        (None, _) => Outcome::Signalled { signal: status.signal().unwrap_or_default() },
        (Some(0), Reading::Silence) if has_printed => {
            Outcome::Rejected { cause: "it printed findings".to_owned() }
        }
        (Some(code), Reading::Special(special, outcome)) if code == *special => outcome.clone(),
        (Some(0), _) | (_, Reading::AnyExit) => Outcome::Passed,
        (Some(code), _) => Outcome::Exited { code },
    }
}

/// Holds the outcome against what the step left: its manifest, and the room on the disk.
pub(super) fn in_the_end(
    outcome: Outcome,
    command: &Command,
    folder: &RunFolder,
    id: StepId,
) -> Ending {
    let manifest = folder.read_manifest(id);
    let outcome = match (outcome, &manifest) {
        (outcome, Err(cause)) if outcome.is_clear() => Outcome::Rejected { cause: cause.clone() },
        (outcome, _) => outcome,
    };
    let has_failed = matches!(
        outcome,
        Outcome::Exited { .. } | Outcome::Signalled { .. } | Outcome::Rejected { .. }
    );
    let outcome = has_failed
        .then(|| lack_of_room(&command.dir, &folder.step_log(id)))
        .flatten()
        .unwrap_or(outcome);
    Ending { outcome, artifacts: manifest.unwrap_or_default() }
}

/// A tool that ran out of room often frees some as it exits, so its own word widens the test.
fn lack_of_room(dir: &Path, log: &Path) -> Option<Outcome> {
    const FULL: u64 = 64 << 10;
    const NEARLY_FULL: u64 = 1 << 30;
    let last_words = files::tail(log, 64 << 10).unwrap_or_default();
    let last_words = String::from_utf8_lossy(&last_words).to_lowercase();
    let has_complained = ["no space left on device", "quota exceeded", "enospc"]
        .iter()
        .any(|it| last_words.contains(it));
    let temp = std::env::temp_dir();
    let (places, least) = if has_complained {
        (&[dir, log, &temp][..], NEARLY_FULL)
    } else {
        (&[dir, log][..], FULL)
    };
    first_with_less(least, places).map(disk_full)
}

fn first_with_less<'a>(least: u64, places: &[&'a Path]) -> Option<&'a Path> {
    places.iter().copied().find(|place| files::free_space(place).is_ok_and(|free| free < least))
}
