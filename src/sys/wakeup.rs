//! Sleeping until something happens: output, a child's exit, a request to stop, a deadline.

use std::io::{self, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use signal_hook::SigId;
use signal_hook::consts::SIGCHLD;

use super::interrupt::{self, Deferral};

/// Make one before starting the children to wait for, so that no exit slips past.
pub struct Wakeup {
    bell: UnixStream,
    rope: UnixStream,
    registrations: Vec<SigId>,
    _deferral: Deferral,
}

impl Wakeup {
    pub fn new() -> io::Result<Self> {
        let deferral = interrupt::defer();
        let (bell, rope) = UnixStream::pair()?;
        bell.set_nonblocking(true)?;
        let mut wakeup = Self { bell, rope, registrations: Vec::new(), _deferral: deferral };
        for signal in interrupt::stop_signals().chain([SIGCHLD]) {
            let rope = wakeup.rope.try_clone()?;
            wakeup.registrations.push(signal_hook::low_level::pipe::register(signal, rope)?);
        }
        Ok(wakeup)
    }

    /// A way for another thread to end the wait.
    pub fn waker(&self) -> io::Result<impl FnOnce() + Send + use<>> {
        let mut rope = self.rope.try_clone()?;
        Ok(move || drop(rope.write(&[0])))
    }

    /// Blocks until one of `pipes` can be read, a signal comes, or `deadline` passes.
    pub fn wait<'a>(
        &'a self,
        pipes: impl IntoIterator<Item = BorrowedFd<'a>>,
        deadline: Option<Instant>,
    ) -> io::Result<()> {
        let mut watched: Vec<PollFd<'_>> = std::iter::once(self.bell.as_fd())
            .chain(pipes)
            .map(|fd| PollFd::new(fd, PollFlags::POLLIN))
            .collect();
        let timeout = deadline.map_or(PollTimeout::NONE, |deadline| {
            // `poll` counts whole milliseconds; rounding down would spin just short of the deadline.
            let left =
                deadline.saturating_duration_since(Instant::now()) + Duration::from_millis(1);
            left.try_into().unwrap_or(PollTimeout::MAX)
        });
        match poll(&mut watched, timeout) {
            Ok(_) | Err(Errno::EINTR) => {}
            Err(error) => return Err(error.into()),
        }
        if watched[0].any() == Some(true) {
            let _ = (&self.bell).read(&mut [0; 256]);
        }
        Ok(())
    }
}

impl Drop for Wakeup {
    fn drop(&mut self) {
        for registration in self.registrations.drain(..) {
            signal_hook::low_level::unregister(registration);
        }
    }
}

/// Has every [`Wakeup`] of this process look again.
pub fn wake_all() {
    let _ = signal_hook::low_level::raise(SIGCHLD);
}

/// Sleeps, but not past a request to stop.
pub fn pause(length: Duration) -> io::Result<()> {
    let (wakeup, end) = (Wakeup::new()?, Instant::now() + length);
    while Instant::now() < end && interrupt::pending().is_none() {
        wakeup.wait([], Some(end))?;
    }
    Ok(())
}
