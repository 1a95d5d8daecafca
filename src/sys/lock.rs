//! Locks on files.
//!
//! The kernel drops a lock when its holder dies, so none is ever stale. A holder can be suspended,
//! though, so every wait has a deadline, but for those that wait for a whole check to end.

use std::fs::TryLockError;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use anyhow::{bail, ensure};
use fs_err::File;

use super::interrupt;

/// For a wait that `flock` cannot do.
pub const LOOK_EVERY: Duration = Duration::from_millis(10);

/// A lock whose file goes with it, for when there is no end to the things that may be locked.
pub struct PassingLock {
    file: File,
    leaves_file: bool,
}

impl PassingLock {
    /// `None` if it is held, unless `waits`.
    pub fn take(path: &Path, waits: bool) -> io::Result<Option<Self>> {
        loop {
            let file = open(path)?;
            if waits {
                file.file().lock()?;
            } else if !try_past_lookers(file.file())? {
                return Ok(None);
            }
            // The last holder may have removed the file since we opened it.
            if file.metadata()?.nlink() > 0 {
                return Ok(Some(Self { file, leaves_file: false }));
            }
        }
    }

    /// Lets go as a process that died would, so that the file is there for the next to find.
    pub fn abandon(mut self) {
        self.leaves_file = true;
    }
}

impl Drop for PassingLock {
    fn drop(&mut self) {
        if !self.leaves_file {
            let _ = std::fs::remove_file(self.file.path());
        }
    }
}

/// Tries for a lock that is only ever held alone. [`is_held`] shares it for a moment, which must not
/// count as holding it.
pub(super) fn try_past_lookers(file: &std::fs::File) -> io::Result<bool> {
    const TRIES: usize = 100;
    for _ in 0..TRIES {
        if acquired(file.try_lock())? {
            return Ok(true);
        }
        if !acquired(file.try_lock_shared())? {
            break;
        }
        file.unlock()?;
        std::thread::sleep(Duration::from_millis(1));
    }
    Ok(false)
}

/// Waits at most `patience` for the lock on `path`, and holds it until the file is dropped.
pub fn exclusive(path: &Path, patience: Duration) -> io::Result<File> {
    take(path, patience, std::fs::File::try_lock, std::fs::File::lock)
}

/// Like [`exclusive`], for a lock that many may hold at once.
pub fn shared(path: &Path, patience: Duration) -> io::Result<File> {
    take(path, patience, std::fs::File::try_lock_shared, std::fs::File::lock_shared)
}

/// Like [`exclusive`], for a wait so long that a request to stop must end it.
pub fn unless_stopped(path: &Path, patience: Duration) -> anyhow::Result<File> {
    let deadline = Instant::now() + patience;
    loop {
        if let Some(file) = try_exclusive(path)? {
            return Ok(file);
        }
        if let Some(reason) = interrupt::pending() {
            bail!("the wait for {} was {reason}", path.display());
        }
        ensure!(Instant::now() < deadline, not_let_go(path));
        std::thread::sleep(LOOK_EVERY);
    }
}

fn not_let_go(path: &Path) -> io::Error {
    let cause = format!("another local-ci has not let go of {}", path.display());
    io::Error::new(io::ErrorKind::TimedOut, cause)
}

fn take(
    path: &Path,
    patience: Duration,
    attempt: fn(&std::fs::File) -> Result<(), TryLockError>,
    wait: fn(&std::fs::File) -> io::Result<()>,
) -> io::Result<File> {
    let file = open(path)?;
    if acquired(attempt(file.file()))? {
        return Ok(file);
    }
    within(patience, move || wait(file.file()).map(|()| file))
        .unwrap_or_else(|| Err(not_let_go(path)))
}

/// `None` if anyone holds the lock on `path`, in either way.
pub fn try_exclusive(path: &Path) -> io::Result<Option<File>> {
    let file = open(path)?;
    Ok(acquired(file.file().try_lock())?.then_some(file))
}

/// Whether a living process holds `path` through [`exclusive`].
pub fn is_held(path: &Path) -> bool {
    std::fs::File::open(path)
        .is_ok_and(|file| acquired(file.try_lock_shared()).is_ok_and(|got| !got))
}

/// Waits until nobody holds `path` through [`exclusive`], and says whether that came in time.
pub fn await_release(path: &Path, patience: Duration) -> bool {
    let Ok(file) = std::fs::File::open(path) else { return true };
    within(patience, move || file.lock_shared()).is_some()
}

/// `flock` has no deadline of its own. A lock that comes too late is dropped at once.
fn within<T: Send + 'static>(
    patience: Duration,
    wait: impl FnOnce() -> T + Send + 'static,
) -> Option<T> {
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || sender.send(wait()).is_ok());
    receiver.recv_timeout(patience).ok()
}

fn open(path: &Path) -> io::Result<File> {
    File::options().create(true).append(true).read(true).open(path)
}

fn acquired(attempt: Result<(), TryLockError>) -> io::Result<bool> {
    match attempt {
        Ok(()) => Ok(true),
        Err(TryLockError::WouldBlock) => Ok(false),
        Err(TryLockError::Error(error)) => Err(error),
    }
}
