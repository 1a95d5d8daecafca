//! Where things are in the user's own home folder.

use std::path::{Path, PathBuf};

use crate::sys::Environment;

/// Variables that say where a part of it really is. A job has its own of each.
pub const MOVED: [(&str, &str); 8] = [
    ("CARGO_HOME", ".cargo"),
    ("RUSTUP_HOME", ".rustup"),
    ("GOPATH", "go"),
    ("MISE_CONFIG_DIR", ".config/mise"),
    ("XDG_CACHE_HOME", ".cache"),
    ("XDG_CONFIG_HOME", ".config"),
    ("XDG_DATA_HOME", ".local/share"),
    ("XDG_STATE_HOME", ".local/state"),
];

/// Where the managers of toolchains keep theirs, which their shims on `PATH` must still find.
pub const MANAGERS: [(&str, &str); 5] = [
    ("MISE_DATA_DIR", ".local/share/mise"),
    ("ASDF_DATA_DIR", ".asdf"),
    ("PYENV_ROOT", ".pyenv"),
    ("RBENV_ROOT", ".rbenv"),
    ("VOLTA_HOME", ".volta"),
];

/// Where what is usually at `~/path` is, for a program that has these variables.
pub fn in_real_home(real: &Environment, path: &str) -> Option<PathBuf> {
    let moved = |(name, folder): &(&str, &str)| {
        Some(Path::new(real.get(name)?).join(Path::new(path).strip_prefix(folder).ok()?))
    };
    MANAGERS
        .iter()
        .chain(&MOVED)
        .find_map(moved)
        .or_else(|| Some(Path::new(real.get("HOME")?).join(path)))
}
