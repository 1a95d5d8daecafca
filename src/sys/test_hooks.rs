//! Switches for tests of a debug build. A release build has none of them.

use std::time::Duration;

/// Dies by SIGKILL if `LOCAL_CI_CRASH_AT` names this point between two writes.
pub fn crash_point(name: &str) {
    if switch("LOCAL_CI_CRASH_AT").is_some_and(|at| at == name) {
        let _ = nix::sys::signal::raise(nix::sys::signal::SIGKILL);
    }
}

/// `usual`, unless the variable has another duration, so that no test has to sit one out.
pub fn duration(variable: &str, usual: Duration) -> Duration {
    switch(variable).and_then(|value| humantime::parse_duration(&value).ok()).unwrap_or(usual)
}

fn switch(variable: &str) -> Option<String> {
    cfg!(debug_assertions).then(|| std::env::var(variable).ok())?
}
