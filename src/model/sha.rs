//! A commit's name.

use std::ffi::OsStr;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// The whole id of a git object, in lower case.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Sha(String);

#[derive(Debug, PartialEq, Eq)]
pub struct NotASha(String);

impl Sha {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn short(&self) -> &str {
        &self.0[..7]
    }

    /// Whether git would take `word` for the start of a sha.
    pub fn may_start_with(word: &str) -> bool {
        (4..=64).contains(&word.len()) && word.bytes().all(|byte| byte.is_ascii_hexdigit())
    }

    pub fn is_abbreviated_by(&self, word: &str) -> bool {
        Self::may_start_with(word) && self.0.starts_with(&word.to_ascii_lowercase())
    }
}

impl FromStr for Sha {
    type Err = NotASha;

    fn from_str(word: &str) -> Result<Self, NotASha> {
        if matches!(word.len(), 40 | 64) && Self::may_start_with(word) {
            return Ok(Self(word.to_ascii_lowercase()));
        }
        Err(NotASha(word.to_owned()))
    }
}

impl TryFrom<String> for Sha {
    type Error = NotASha;

    fn try_from(word: String) -> Result<Self, NotASha> {
        word.parse()
    }
}

impl AsRef<OsStr> for Sha {
    fn as_ref(&self) -> &OsStr {
        self.0.as_ref()
    }
}

impl fmt::Display for Sha {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

impl fmt::Display for NotASha {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}` is no sha", self.0)
    }
}

impl std::error::Error for NotASha {}

/// For `#[serde(with = …)]`: records spell a missing sha as empty text.
pub(super) mod or_empty {
    use serde::de::Error as _;
    use serde::{Deserialize, Deserializer, Serializer};

    use super::Sha;

    #[allow(clippy::ref_option, reason = "serde sets the signature")]
    pub fn serialize<S: Serializer>(sha: &Option<Sha>, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_str(sha.as_ref().map_or("", Sha::as_str))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Sha>, D::Error> {
        let word = String::deserialize(from)?;
        (!word.is_empty()).then(|| word.parse()).transpose().map_err(D::Error::custom)
    }
}
