//! Requests to stop: TERM, INT, HUP and `local-ci cancel`.
//!
//! A signal ends the process at once with 128+N, unless a [`Deferral`] says that there is
//! something to clean up first.
#![allow(unsafe_code)]

use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU8, AtomicUsize};
use std::sync::{Mutex, Once, PoisonError};

use nix::libc;
use nix::sys::signal::Signal;

use crate::error::Exit;
use crate::model::Outcome;

/// How a poll passes a stop signal on to its workers. They may have had the same one themselves, as at
/// shutdown, and must not take that for a second.
pub(super) const PASSED_ON: Signal = Signal::SIGUSR1;

static DEFERRALS: AtomicUsize = AtomicUsize::new(0);
static FIRST_SIGNAL: AtomicU8 = AtomicU8::new(0);
/// Our own, and those that were passed on.
static SIGNALS: [AtomicUsize; 2] = [const { AtomicUsize::new(0) }; 2];
static CANCELLED: Mutex<Option<Outcome>> = Mutex::new(None);
/// How many signals the clean-up under way sits out; 0 when there is none.
static TOLERATED: AtomicUsize = AtomicUsize::new(0);

/// The first signal that was deferred.
pub fn signal() -> Option<u8> {
    Some(FIRST_SIGNAL.load(SeqCst)).filter(|&number| number != 0)
}

/// How many times we have been told to stop.
pub(super) fn count() -> usize {
    SIGNALS[0].load(SeqCst).max(SIGNALS[1].load(SeqCst))
}

/// Says why the run under way is to stop, or that none is.
pub(super) fn set_cancelled(reason: Option<Outcome>) {
    *CANCELLED.lock().unwrap_or_else(PoisonError::into_inner) = reason;
}

/// Whether the user has asked twice, and so wants no grace period.
pub fn is_urgent() -> bool {
    count() > 1
}

/// Why the work under way must stop now, if it must.
pub fn pending() -> Option<Outcome> {
    let tolerated = TOLERATED.load(SeqCst);
    if count() > tolerated {
        Some(Outcome::Interrupted)
    } else {
        CANCELLED.lock().ok()?.clone().filter(|_| tolerated == 0)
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
    let tolerated_before = TOLERATED.swap(count().max(1), SeqCst);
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
            let signals = &SIGNALS[usize::from(number == PASSED_ON as i32)];
            let small = u8::try_from(number).expect("signal numbers are small");
            let action = move || {
                if DEFERRALS.load(SeqCst) == 0 {
                    signal_hook::low_level::exit(Exit::Signal(small).code().into());
                }
                let _ = FIRST_SIGNAL.compare_exchange(0, small, SeqCst, SeqCst);
                signals.fetch_add(1, SeqCst);
            };
            // SAFETY: the action uses only atomics and `_exit`, which are safe in a handler.
            unsafe { signal_hook::low_level::register(number, action) }
                .expect("TERM, INT and HUP can be caught");
        }
    });
}

/// TERM, INT and [`PASSED_ON`], and HUP unless `nohup` has said to ignore it.
pub(super) fn stop_signals() -> impl Iterator<Item = i32> {
    // SAFETY: with no new action given, `sigaction` only fills in `current`.
    let ignores_hangup = unsafe {
        let mut current: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGHUP, std::ptr::null(), &raw mut current);
        current.sa_sigaction == libc::SIG_IGN
    };
    [libc::SIGTERM, libc::SIGINT, PASSED_ON as i32]
        .into_iter()
        .chain((!ignores_hangup).then_some(libc::SIGHUP))
}
