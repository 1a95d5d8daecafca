//! Requests to stop: TERM, INT, HUP and `local-ci cancel`.
//!
//! A signal ends the process at once with 128+N, unless a [`Deferral`] says that there is
//! something to clean up first.
#![allow(unsafe_code)]

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::sync::Once;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicUsize};
use std::thread::{self, JoinHandle};

use nix::libc;
use nix::sys::signal::{SIGCHLD, raise};
use nix::sys::stat::Mode;

use crate::error::Exit;
use crate::model::Outcome;

static DEFERRALS: AtomicUsize = AtomicUsize::new(0);
static FIRST_SIGNAL: AtomicU8 = AtomicU8::new(0);
static SIGNALS: AtomicUsize = AtomicUsize::new(0);
static CANCELLED: AtomicBool = AtomicBool::new(false);
/// How many signals the clean-up under way sits out; 0 when there is none.
static TOLERATED: AtomicUsize = AtomicUsize::new(0);

/// The first signal that was deferred.
pub fn signal() -> Option<u8> {
    Some(FIRST_SIGNAL.load(SeqCst)).filter(|&number| number != 0)
}

/// Whether the user has asked twice, and so wants no grace period.
pub fn is_urgent() -> bool {
    SIGNALS.load(SeqCst) > 1
}

/// Why the work under way must stop now, if it must.
pub fn pending() -> Option<Outcome> {
    let tolerated = TOLERATED.load(SeqCst);
    if SIGNALS.load(SeqCst) > tolerated {
        Some(Outcome::Interrupted)
    } else {
        (tolerated == 0 && CANCELLED.load(SeqCst)).then_some(Outcome::Cancelled)
    }
}

/// Whether a child ended as it would of a request to stop. A shell passes one on as 128+N.
pub fn may_have_stopped(child: ExitStatus) -> bool {
    let signal = child.signal().or_else(|| Some(child.code()? - 128));
    stop_signals().any(|stop| Some(stop) == signal)
}

/// While one lives, signals are noted and left for [`pending`] to report.
pub struct Deferral(());

pub fn defer() -> Deferral {
    DEFERRALS.fetch_add(1, SeqCst);
    install();
    Deferral(())
}

impl Drop for Deferral {
    fn drop(&mut self) {
        DEFERRALS.fetch_sub(1, SeqCst);
    }
}

/// While one lives, commands run on despite the request to stop, until one more signal comes.
pub struct CleanUp {
    tolerated_before: usize,
    _deferral: Deferral,
}

pub fn clean_up() -> CleanUp {
    let deferral = defer();
    let tolerated_before = TOLERATED.swap(SIGNALS.load(SeqCst).max(1), SeqCst);
    CleanUp { tolerated_before, _deferral: deferral }
}

impl Drop for CleanUp {
    fn drop(&mut self) {
        TOLERATED.store(self.tolerated_before, SeqCst);
    }
}

/// Takes over the stop signals. Doing so twice changes nothing.
pub fn install() {
    static INSTALLED: Once = Once::new();
    INSTALLED.call_once(|| {
        for number in stop_signals() {
            let small = u8::try_from(number).expect("signal numbers are small");
            let action = move || {
                if DEFERRALS.load(SeqCst) == 0 {
                    signal_hook::low_level::exit(Exit::Signal(small).code().into());
                }
                let _ = FIRST_SIGNAL.compare_exchange(0, small, SeqCst, SeqCst);
                SIGNALS.fetch_add(1, SeqCst);
            };
            // SAFETY: the action uses only atomics and `_exit`, which are safe in a handler.
            unsafe { signal_hook::low_level::register(number, action) }
                .expect("TERM, INT and HUP can be caught");
        }
    });
}

/// TERM and INT, and HUP unless `nohup` has said to ignore it.
pub(super) fn stop_signals() -> impl Iterator<Item = i32> {
    // SAFETY: with no new action given, `sigaction` only fills in `current`.
    let ignores_hangup = unsafe {
        let mut current: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGHUP, std::ptr::null(), &raw mut current);
        current.sa_sigaction == libc::SIG_IGN
    };
    [libc::SIGTERM, libc::SIGINT].into_iter().chain((!ignores_hangup).then_some(libc::SIGHUP))
}

const CANCEL: u8 = b'c';
const HANG_UP: u8 = b'q';

/// A named pipe through which any shell can cancel the run, with no pid to go stale.
pub struct CancelLine {
    path: PathBuf,
    pipe: File,
    listener: Option<JoinHandle<()>>,
}

impl CancelLine {
    pub fn open(path: &Path) -> io::Result<Self> {
        nix::unistd::mkfifo(path, Mode::S_IRUSR | Mode::S_IWUSR)?;
        // Holding both ends means that a caller's leaving never reads as the end of the pipe.
        let pipe = File::options().read(true).write(true).open(path)?;
        let mut incoming = pipe.try_clone()?;
        let listener = thread::Builder::new().spawn(move || {
            let mut byte = [0];
            while incoming.read_exact(&mut byte).is_ok() && byte == [CANCEL] {
                CANCELLED.store(true, SeqCst);
                // Every wait listens for this signal.
                let _ = raise(SIGCHLD);
            }
        })?;
        Ok(Self { path: path.to_owned(), pipe, listener: Some(listener) })
    }

    /// Asks the run behind `path` to stop, and says whether one was listening.
    pub fn call(path: &Path) -> bool {
        let pipe = File::options().write(true).custom_flags(libc::O_NONBLOCK).open(path);
        pipe.and_then(|mut pipe| pipe.write_all(&[CANCEL])).is_ok()
    }
}

impl Drop for CancelLine {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.path);
        if self.pipe.write_all(&[HANG_UP]).is_ok() {
            self.listener.take().map(JoinHandle::join);
        }
        CANCELLED.store(false, SeqCst);
    }
}
