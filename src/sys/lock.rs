//! The machine lock: one check at a time, and a queue that a poll's backlog cannot starve.
//!
//! The kernel drops a lock when its holder dies, so none is ever stale. A holder can be suspended,
//! though, so every wait but that for the machine itself has a deadline.

use std::fs::TryLockError;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::Duration;

use fs_err::File;

pub struct MachineLock {
    machine: File,
    /// Waiters share a lock on this, which is how the holder sees them.
    queue: PathBuf,
    /// Our pid and a random number. It stands in the lock file while we hold that.
    id: String,
}

/// How a step learns the id of the lock that its run holds.
const HELD_AS: &str = "LOCAL_CI_MACHINE";

impl MachineLock {
    /// `None` if the machine is busy.
    pub fn try_take(state: &Path) -> io::Result<Option<Self>> {
        let lock = Self::open(state)?;
        Ok(acquired(lock.machine.file().try_lock())?.then(|| lock.signed()))
    }

    /// Queues for the machine, calling `on_wait` first if it is busy.
    pub fn take(state: &Path, on_wait: impl FnOnce()) -> io::Result<Self> {
        let lock = Self::open(state)?;
        if !acquired(lock.machine.file().try_lock())? {
            let place = open(&lock.queue)?;
            place.file().lock_shared()?;
            on_wait();
            lock.machine.file().lock()?;
        }
        Ok(lock.signed())
    }

    /// Lets everyone in the queue go first, and says whether anyone may have.
    pub fn give_way(&self) -> io::Result<bool> {
        // A waiter that has not taken a free machine by then is suspended.
        const TIME_TO_STEP_UP: Duration = Duration::from_secs(5);
        let (machine, mut gave_way) = (self.machine.file(), false);
        while !acquired(open(&self.queue)?.file().try_lock())? {
            gave_way = true;
            machine.unlock()?;
            drop(exclusive(&self.queue, TIME_TO_STEP_UP));
            if acquired(machine.try_lock())? {
                break;
            }
            machine.lock()?;
        }
        if gave_way {
            self.sign();
        }
        Ok(gave_way)
    }

    /// The variable to give to each step.
    pub fn variable(&self) -> (&'static str, String) {
        (HELD_AS, self.id.clone())
    }

    /// Whether the run that started this process holds the machine, so that a wait would never end.
    pub fn is_held_by_our_parent(state: &Path) -> bool {
        let path = state.join(".lock");
        let id = std::fs::read_to_string(&path).unwrap_or_default();
        let holder = id.split('-').next().and_then(|pid| pid.parse().ok());
        // A sandbox hides the pid, and a runner that clears the environment hides the variable.
        is_held(&path)
            && (std::env::var(HELD_AS).is_ok_and(|ours| ours == id)
                || holder.is_some_and(super::processes::is_our_ancestor))
    }

    fn open(state: &Path) -> io::Result<Self> {
        let random = super::token::random().map_err(io::Error::other)?;
        let id = format!("{:010}-{random:016x}", std::process::id());
        let machine = File::options().create(true).write(true).open(state.join(".lock"))?;
        Ok(Self { machine, queue: state.join(".queue"), id })
    }

    fn signed(self) -> Self {
        self.sign();
        self
    }

    /// On a full disk this may fail, and the run must still be recorded.
    fn sign(&self) {
        let _ = self.machine.file().write_all_at(self.id.as_bytes(), 0);
    }
}

/// Waits at most `patience` for the lock on `path`, and holds it until the file is dropped.
pub fn exclusive(path: &Path, patience: Duration) -> io::Result<File> {
    take(path, patience, std::fs::File::try_lock, std::fs::File::lock)
}

/// Like [`exclusive`], for a lock that many may hold at once.
pub fn shared(path: &Path, patience: Duration) -> io::Result<File> {
    take(path, patience, std::fs::File::try_lock_shared, std::fs::File::lock_shared)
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
    within(patience, move || wait(file.file()).map(|()| file)).unwrap_or_else(|| {
        let cause = format!("another local-ci has not let go of {}", path.display());
        Err(io::Error::new(io::ErrorKind::TimedOut, cause))
    })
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
