//! The gate's entry in Claude Code's `settings.json`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;
use serde_json::ser::{PrettyFormatter, Serializer};
use serde_json::{Map, Value, json};

use crate::config::json;
use crate::error::Problem;
use crate::sys::{files, paths};
use crate::text;

const EVENT: &str = "PreToolUse";

pub struct Settings {
    pub file: PathBuf,
    source: String,
    keys: Map<String, Value>,
}

impl Settings {
    pub fn read() -> Result<Self> {
        let file = paths::xdg("CLAUDE_CONFIG_DIR", ".claude")?.join("settings.json");
        let name = file.to_string_lossy();
        let source = json::read(&file, &name)?.unwrap_or_default();
        let keys = if source.trim().is_empty() { Map::new() } else { json::parse(&source, &name)? };
        Ok(Self { file, source, keys })
    }

    /// Adds the hook, or points the one that is there at `binary`. Says whether anything changed.
    pub fn install(&self, binary: &Path) -> Result<bool> {
        let command = format!("{} gate", text::quoted_path(binary));
        let mut keys = self.keys.clone();
        let hooks = keys.entry("hooks").or_insert(json!({})).as_object_mut();
        let hooks = hooks.ok_or_else(|| self.misshapen("hooks", "an object, in { }"))?;
        let groups = hooks.entry(EVENT).or_insert(json!([])).as_array_mut();
        let groups = groups.ok_or_else(|| self.misshapen("hooks.PreToolUse", "a list, in [ ]"))?;
        let mut entries = groups.iter_mut().filter_map(hooks_of).flatten();
        match entries.find(|hook| is_ours(hook, binary)) {
            Some(hook) => hook["command"] = command.into(),
            None => groups.push(
                json!({ "matcher": "Bash", "hooks": [{ "type": "command", "command": command }] }),
            ),
        }
        self.save(&keys)
    }

    /// Takes the hook out, with whatever held nothing else. Says whether it was there.
    pub fn uninstall(&self, binary: &Path) -> Result<bool> {
        let mut keys = self.keys.clone();
        let Some(hooks) = keys.get_mut("hooks").and_then(Value::as_object_mut) else {
            return Ok(false);
        };
        let groups = hooks.get_mut(EVENT).and_then(Value::as_array_mut);
        let Some(groups) = groups.filter(|groups| !groups.is_empty()) else { return Ok(false) };
        groups.retain_mut(|group| {
            hooks_of(group).filter(|entries| !entries.is_empty()).is_none_or(|entries| {
                entries.retain(|hook| !is_ours(hook, binary));
                !entries.is_empty()
            })
        });
        if groups.is_empty() {
            hooks.shift_remove(EVENT);
        }
        if hooks.is_empty() {
            keys.shift_remove("hooks");
        }
        self.save(&keys)
    }

    /// Writes `keys` if they differ from the file's, with the file's own indent and line ends.
    fn save(&self, keys: &Map<String, Value>) -> Result<bool> {
        if *keys == self.keys {
            return Ok(false);
        }
        let mut indents = self.source.lines().filter_map(|line| line.split_once('"'));
        let indent = indents.find(|(indent, _)| !indent.is_empty() && indent.trim().is_empty());
        let formatter =
            PrettyFormatter::with_indent(indent.map_or("  ", |(indent, _)| indent).as_bytes());
        let mut bytes = Vec::new();
        keys.serialize(&mut Serializer::with_formatter(&mut bytes, formatter))?;
        let line_end = if self.source.contains("\r\n") { "\r\n" } else { "\n" };
        let content = (String::from_utf8(bytes)? + "\n").replace('\n', line_end);
        files::rewrite_users_file(&self.file, content.as_bytes())?;
        Ok(true)
    }

    fn misshapen(&self, key: &str, shape: &str) -> Problem {
        Problem::refused(
            format!("{}: `{key}` is not what Claude Code expects", self.file.display()),
            format!("make it {shape}"),
        )
    }
}

fn hooks_of(group: &mut Value) -> Option<&mut Vec<Value>> {
    group.get_mut("hooks")?.as_array_mut()
}

fn is_ours(hook: &Value, binary: &Path) -> bool {
    let words = hook["command"].as_str().and_then(shlex::split).unwrap_or_default();
    matches!(&words[..], [program, command]
        if command == "gate" && (Path::new(program).ends_with("local-ci") || Path::new(program) == binary))
}
