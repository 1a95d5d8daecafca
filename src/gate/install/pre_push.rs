//! The gate as a repository's `pre-push` hook.

use std::ffi::OsStr;
use std::fs::Permissions;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use fs_err as fs;

use crate::error::Problem;
use crate::sys::{Cmd, files};
use crate::text;

const HEADER: &str = "#!/bin/sh\n# Added by `local-ci install pre-push`.\n";
const ARGUMENTS: &str = "gate --pre-push";

pub struct Hook {
    pub file: PathBuf,
    /// `None` if there is no hook.
    script: Option<String>,
}

impl Hook {
    /// The hook that git would run for a push from the current folder.
    pub fn read() -> Result<Self> {
        // Not through `Git`, which sets `core.hooksPath` to keep hooks from running.
        let ask = Cmd::new("git").args(["rev-parse", "--git-path", "hooks"]).output()?;
        if !ask.status.success() {
            bail!(Problem::refused(
                ask.stderr,
                "run this inside the repository that you push from"
            ));
        }
        let folder = OsStr::from_bytes(ask.stdout.strip_suffix(b"\n").unwrap_or(&ask.stdout));
        let folder = std::path::absolute(folder)?;
        let folder = folder.canonicalize().unwrap_or(folder);
        if folder.exists() && !folder.is_dir() {
            bail!(Problem::refused(
                format!("git looks for hooks in {}, which is no folder", folder.display()),
                "point `core.hooksPath` at a folder, or unset it",
            ));
        }
        let file = folder.join("pre-push");
        let bytes = files::if_present(fs::read(&file))?;
        let bytes = bytes.or_else(|| files::is_taken(&file).then(Vec::new));
        Ok(Self { script: bytes.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()), file })
    }

    /// Writes the hook unless another is there. Says whether anything changed.
    pub fn install(&self, binary: &Path) -> Result<bool> {
        let call = format!("{} {ARGUMENTS} \"$@\"", text::quoted_path(binary));
        if self.script.is_some() && !self.is_ours() {
            if self.calls_gate() {
                return Ok(false);
            }
            // Both the gate and the rest of that hook need the refs on stdin.
            bail!(Problem::refused(
                format!(
                    "{} is another hook, and stays as it is. This line adds the gate to it:\n\
                     refs=$(mktemp); cat >\"$refs\"; exec <\"$refs\" 3<\"$refs\"; rm \"$refs\"; \
                     {call} <&3 || exit",
                    self.file.display(),
                ),
                "put it before that hook's first command",
            ));
        }
        let script = format!("{HEADER}exec {call}\n");
        let is_runnable =
            self.file.metadata().is_ok_and(|file| file.permissions().mode() & 0o100 != 0);
        if is_runnable && self.script.as_ref() == Some(&script) {
            return Ok(false);
        }
        files::rewrite_users_file(&self.file, script.as_bytes())?;
        fs::set_permissions(&self.file, Permissions::from_mode(0o755))?;
        Ok(true)
    }

    /// Removes the hook if it is wholly ours. Says whether it was there.
    pub fn uninstall(&self) -> Result<bool> {
        if self.is_ours() {
            fs::remove_file(&self.file)?;
        } else if self.calls_gate() {
            bail!(Problem::refused(
                format!("{} holds more than the gate, and stays as it is", self.file.display()),
                format!("take out its line with `{ARGUMENTS}`"),
            ));
        }
        Ok(self.is_ours())
    }

    fn is_ours(&self) -> bool {
        let body = self.script.as_ref().and_then(|script| script.strip_prefix(HEADER));
        body.is_some_and(|body| {
            body.lines().count() == 1
                && body.trim_end().trim_end_matches(" \"$@\"").ends_with(ARGUMENTS)
        })
    }

    fn calls_gate(&self) -> bool {
        let mut lines = self.script.iter().flat_map(|script| script.lines());
        lines.any(|line| line.contains(ARGUMENTS) && !line.trim_start().starts_with('#'))
    }
}
