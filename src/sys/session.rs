//! A child in a session of its own, and the pipes that it writes to.
//!
//! With no controlling terminal nothing in the session can prompt, and the whole session can be
//! told from other processes.
#![allow(unsafe_code)]

use std::io::{self, ErrorKind, PipeReader, PipeWriter, Read};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::process::CommandExt;
use std::process::ExitStatus;

use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::sys::signal::{SIGKILL, killpg};
use nix::unistd::{Pid, setsid};

use super::token;

pub struct Session {
    handle: duct::Handle,
    leader: Pid,
}

/// What becomes of a child if this process is killed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum IfOrphaned {
    /// It lives, so that recovery can find its descendants through it and stop them in good order.
    Lives,
    /// It dies too, where the system can arrange that: a late `gh` must not post over newer news.
    Dies,
}

impl Session {
    pub fn start(
        expression: &duct::Expression,
        orphaned: IfOrphaned,
        limit_mark: Option<u64>,
    ) -> io::Result<Self> {
        let detach = move || {
            setsid()?;
            limit_mark.inspect(|&mark| token::take_limit_mark(mark));
            if orphaned == IfOrphaned::Dies {
                #[cfg(target_os = "linux")]
                nix::sys::prctl::set_pdeathsig(SIGKILL)?;
            }
            Ok(())
        };
        let expression = expression.unchecked().before_spawn(move |command| {
            // SAFETY: `detach` makes only system calls, which are safe between fork and exec.
            unsafe { command.pre_exec(detach) };
            Ok(())
        });
        let handle = expression.start()?;
        let leader = Pid::from_raw(handle.pids()[0].cast_signed());
        Ok(Self { handle, leader })
    }

    /// The id of the session, its first process group and its first process.
    pub fn id(&self) -> Pid {
        self.leader
    }

    pub fn try_wait(&self) -> io::Result<Option<ExitStatus>> {
        Ok(self.handle.try_wait()?.map(|output| output.status))
    }

    pub fn group_has_members(&self) -> bool {
        killpg(self.leader, None).is_ok()
    }

    /// Kills the group. Call it only before the leader's exit is seen: till then its id is ours.
    pub fn kill(&self) {
        let _ = killpg(self.leader, SIGKILL);
    }
}

/// Our end of a child's output. Reading never blocks, since a background child may hold the other
/// end open for ever.
pub struct Outlet(Option<PipeReader>);

impl Outlet {
    /// The most that a pipe holds, and so the most that can be waiting when its writer exits.
    const CAPACITY: usize = 1 << 20;

    pub fn new() -> io::Result<(Self, PipeWriter)> {
        let (reader, writer) = io::pipe()?;
        // A roomier pipe lets a loud step write on while we write its log.
        #[cfg(target_os = "linux")]
        let _ = fcntl(&reader, FcntlArg::F_SETPIPE_SZ(256 << 10));
        fcntl(&reader, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
        Ok((Self(Some(reader)), writer))
    }

    /// `None` once every writer has left.
    pub fn fd(&self) -> Option<BorrowedFd<'_>> {
        self.0.as_ref().map(AsFd::as_fd)
    }

    /// Hands what is waiting to `sink`, and returns even if the writer never pauses.
    pub fn drain(&mut self, buffer: &mut [u8], mut sink: impl FnMut(&[u8])) -> io::Result<()> {
        let mut taken = 0;
        while let Some(reader) = self.0.as_mut().filter(|_| taken < Self::CAPACITY) {
            match reader.read(buffer) {
                Ok(0) => self.0 = None,
                Ok(length) => {
                    sink(&buffer[..length]);
                    taken += length;
                }
                Err(error) if error.kind() == ErrorKind::WouldBlock => break,
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    /// If a detached service still holds the pipe, leaves a `cat` to read it for as long as the
    /// service lives. With no reader, the service's next line would kill it.
    pub fn leave_to_daemon(self) -> io::Result<()> {
        let Some(reader) = self.0 else { return Ok(()) };
        fcntl(&reader, FcntlArg::F_SETFL(OFlag::empty()))?;
        let cat = duct::cmd!("cat").dir("/").stdin_file(reader).stdout_null().stderr_null();
        Session::start(&cat, IfOrphaned::Lives, None).map(drop)
    }
}
