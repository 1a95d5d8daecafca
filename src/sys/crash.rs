//! Lets tests of a debug build kill the process between two writes.

/// Dies by SIGKILL if `LOCAL_CI_CRASH_AT` names this point. A release build has no such switch.
pub fn point(name: &str) {
    if cfg!(debug_assertions) && std::env::var_os("LOCAL_CI_CRASH_AT").is_some_and(|at| at == name)
    {
        let _ = nix::sys::signal::raise(nix::sys::signal::SIGKILL);
    }
}
