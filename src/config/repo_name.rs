//! A repo's name, which is also that of its folder of records.

use schemars::JsonSchema;
use serde::Deserialize;

/// Letters, digits, `-`, `_` and `.`, not starting with `.` or `-`.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct RepoName(pub String);

impl RepoName {
    /// Longer, and a status has no room left to say more than where the log is.
    const MAX_BYTES: usize = 64;

    /// The valid name closest to `words`, with room for a suffix.
    pub fn from_words(words: &str) -> Self {
        let name = words.replace(|c| !Self::allows(c), "-");
        let name = name.trim_start_matches(['.', '-']);
        let name = &name[..name.floor_char_boundary(Self::MAX_BYTES - 16)];
        Self(if name.is_empty() { "project" } else { name }.to_owned())
    }

    fn allows(c: char) -> bool {
        (c.is_alphanumeric() && c <= '\u{ffff}') || "-_.".contains(c)
    }
}

impl TryFrom<String> for RepoName {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        let fits = (1..=Self::MAX_BYTES).contains(&name.len());
        if fits && name.chars().all(Self::allows) && !name.starts_with(['.', '-']) {
            return Ok(Self(name));
        }
        Err(format!(
            "`{name}` is no safe folder name; use up to {} letters, digits, `-`, `_` and `.`, as in `{}`",
            Self::MAX_BYTES,
            Self::from_words(&name).0,
        ))
    }
}
