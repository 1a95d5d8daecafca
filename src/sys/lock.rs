//! The machine lock: one check at a time, and a queue that a poll's backlog cannot starve.
//!
//! The kernel drops a lock when its holder dies, so none is ever stale.

use std::fs::TryLockError;
use std::io;
use std::path::Path;
use std::sync::mpsc;
use std::time::Duration;

use fs_err::File;

pub struct MachineLock {
    machine: File,
    /// Waiters share a lock on this, which is how the holder sees them.
    queue: File,
}

impl MachineLock {
    /// `None` if the machine is busy.
    pub fn try_take(state: &Path) -> io::Result<Option<Self>> {
        let lock = Self::open(state)?;
        Ok(acquired(lock.machine.file().try_lock())?.then_some(lock))
    }

    /// Queues for the machine, calling `on_wait` first if it is busy.
    pub fn take(state: &Path, on_wait: impl FnOnce()) -> io::Result<Self> {
        let lock = Self::open(state)?;
        if !acquired(lock.machine.file().try_lock())? {
            lock.queue.file().lock_shared()?;
            on_wait();
            lock.machine.file().lock()?;
            lock.queue.file().unlock()?;
        }
        Ok(lock)
    }

    /// Lets everyone in the queue go first, and says whether anyone did.
    pub fn give_way(&self) -> io::Result<bool> {
        let (machine, queue) = (self.machine.file(), self.queue.file());
        if acquired(queue.try_lock())? {
            queue.unlock()?;
            return Ok(false);
        }
        machine.unlock()?;
        queue.lock()?;
        queue.unlock()?;
        machine.lock()?;
        Ok(true)
    }

    fn open(state: &Path) -> io::Result<Self> {
        Ok(Self { machine: open(&state.join(".lock"))?, queue: open(&state.join(".queue"))? })
    }
}

/// Waits for the lock on `path`, and holds it until the file is dropped.
pub fn exclusive(path: &Path) -> io::Result<File> {
    let file = open(path)?;
    file.file().lock()?;
    Ok(file)
}

/// Whether a living process holds `path` through [`exclusive`].
pub fn is_held(path: &Path) -> bool {
    std::fs::File::open(path)
        .is_ok_and(|file| acquired(file.try_lock_shared()).is_ok_and(|got| !got))
}

/// Waits until nobody holds `path` through [`exclusive`], and says whether that came in time.
pub fn await_release(path: &Path, patience: Duration) -> bool {
    let ((released, news), path) = (mpsc::channel::<()>(), path.to_owned());
    std::thread::spawn(move || {
        let _ = std::fs::File::open(path).and_then(|file| file.lock_shared());
        drop(released);
    });
    news.recv_timeout(patience) != Err(mpsc::RecvTimeoutError::Timeout)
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
