//! The user's desktop, if this session has one.

use std::env;
use std::path::Path;

use anyhow::{Context, Result};

pub fn is_present() -> bool {
    let is_set = |name: &str| env::var_os(name).is_some_and(|value| !value.is_empty());
    if cfg!(target_os = "macos") {
        !is_set("SSH_CONNECTION")
    } else {
        is_set("DISPLAY") || is_set("WAYLAND_DISPLAY")
    }
}

/// Hands `path` to the program that the desktop has for it, and does not wait.
pub fn open(path: &Path) -> Result<()> {
    open::that_detached(path).with_context(|| format!("could not open {}", path.display()))
}
