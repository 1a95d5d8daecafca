//! The two hook protocols: what each sends, turned into pushes and decided on.

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Deserialize;

use super::push::{self, Push, PushRemote, Source};
use super::shell::{self, OverLimit};
use super::{BYPASS, Block, decision};

/// Room for the longest command with every character escaped.
const MAX_EVENT_BYTES: usize = 8 * shell::MAX_BYTES;

pub enum Ruling {
    Allow,
    /// Allowed without a look.
    Unread(OverLimit),
    Block(Block),
}

#[derive(Deserialize)]
struct Event {
    cwd: Option<PathBuf>,
    tool_input: ToolInput,
}

#[derive(Deserialize)]
struct ToolInput {
    /// Tools other than the shell have none.
    #[serde(default)]
    command: String,
}

/// Rules on the `PreToolUse` event that Claude Code writes to `input`.
pub fn claude(input: impl Read) -> Result<Ruling> {
    let mut bytes = Vec::with_capacity(4096);
    input.take(MAX_EVENT_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > MAX_EVENT_BYTES {
        return Ok(Ruling::Unread(OverLimit::Size));
    }
    let json = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
    let Event { cwd, tool_input } =
        serde_json::from_slice(json).context("stdin is not a PreToolUse event")?;
    if !shell::may_push(&tool_input.command) {
        return Ok(Ruling::Allow);
    }
    let dir = cwd.map_or_else(std::env::current_dir, std::path::absolute)?;
    match shell::find_pushes(&tool_input.command, dir) {
        Ok(pushes) => rule(pushes),
        Err(limit) => Ok(Ruling::Unread(limit)),
    }
}

/// Rules on the lines that git writes to `input`: local ref and id, then remote ref and id.
pub fn pre_push(mut input: impl Read, remote: Option<&str>) -> Result<Ruling> {
    let mut bytes = Vec::new();
    input.read_to_end(&mut bytes)?;
    if std::env::var_os(BYPASS).is_some_and(|value| value == "1") {
        return Ok(Ruling::Allow);
    }
    let source = |line: &str| {
        // The local ref is as it was typed, so it may hold spaces.
        let mut fields = line.rsplitn(4, ' ').skip(2);
        let (id, name) = (fields.next()?, fields.next()?);
        let is_delete = id.bytes().all(|digit| digit == b'0');
        (!is_delete).then(|| Source::Revision { name: name.to_owned(), revision: id.to_owned() })
    };
    let sources = String::from_utf8_lossy(&bytes).lines().filter_map(source).collect();
    let named = std::env::var_os("GIT_DIR");
    let git_dir = push::git_dir(&std::env::current_dir()?, named.as_deref().map(Path::new));
    let remote = remote.map_or(PushRemote::Unknown, |name| PushRemote::Named(name.to_owned()));
    rule(git_dir.map(|git_dir| Push { git_dir, remote, checkouts: Vec::new(), sources }))
}

fn rule(pushes: impl IntoIterator<Item = Push>) -> Result<Ruling> {
    for push in pushes {
        if let Some(block) = decision::decide(&push)? {
            return Ok(Ruling::Block(block));
        }
    }
    Ok(Ruling::Allow)
}
