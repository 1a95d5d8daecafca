//! Values that users type, each checked as it is read so that an error can name its key.

use std::collections::BTreeMap;
use std::path::Path;
use std::str::FromStr;
use std::time::Duration;

use globset::{GlobBuilder, GlobSet};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::text;

#[derive(Deserialize, JsonSchema)]
#[serde(
    untagged,
    expecting = "it is no amount; write a whole number from 0 up, or text with a unit"
)]
#[schemars(inline)]
enum NumberOrText {
    Number(u64),
    Text(String),
}

/// Seconds, or text such as `90s`, `10m` or `1h 30m`.
#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(try_from = "NumberOrText")]
pub struct Span(pub Duration);

impl Span {
    /// Zero stands for no limit.
    pub fn limit(self) -> Option<Duration> {
        Some(self.0).filter(|limit| !limit.is_zero())
    }
}

impl FromStr for Span {
    type Err = String;

    fn from_str(span: &str) -> Result<Self, String> {
        let seconds = span.trim().parse().map(Duration::from_secs);
        seconds.or_else(|_| humantime::parse_duration(span)).map(Self).map_err(|_| {
            format!("`{span}` is no duration; write seconds, or text such as `90s`, `10m` or `1h`")
        })
    }
}

impl TryFrom<NumberOrText> for Span {
    type Error = String;

    fn try_from(span: NumberOrText) -> Result<Self, String> {
        match span {
            NumberOrText::Number(seconds) => Ok(Self(Duration::from_secs(seconds))),
            NumberOrText::Text(text) => text.parse(),
        }
    }
}

/// Bytes, or text such as `500MB` or `10GiB`.
#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(try_from = "NumberOrText")]
pub struct Size(pub u64);

impl TryFrom<NumberOrText> for Size {
    type Error = String;

    fn try_from(size: NumberOrText) -> Result<Self, String> {
        match size {
            NumberOrText::Number(bytes) => Ok(Self(bytes)),
            NumberOrText::Text(text) => match text.trim().parse::<bytesize::ByteSize>() {
                Ok(size) => Ok(Self(size.as_u64())),
                Err(_) => Err(format!("`{text}` is no size; write bytes, or text such as `10GiB`")),
            },
        }
    }
}

/// Text that is not blank.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(inline)]
pub struct Text(pub String);

impl TryFrom<String> for Text {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        match text.trim() {
            "" => Err("it is blank; give it a value"),
            _ if text.contains('\0') => Err("it holds a NUL character; take that out"),
            _ => Ok(Self(text)),
        }
    }
}

/// An http or https address.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(inline)]
pub struct WebUrl(pub String);

impl WebUrl {
    /// The address of `path` below this one.
    pub fn join(&self, path: &str) -> String {
        format!("{}/{}", self.0, text::url_path(path))
    }
}

impl TryFrom<String> for WebUrl {
    type Error = String;

    fn try_from(url: String) -> Result<Self, String> {
        match url.split_once("://") {
            Some(("http" | "https", rest))
                if !rest.is_empty() && !rest.contains(char::is_whitespace) =>
            {
                Ok(Self(url.trim_end_matches('/').to_owned()))
            }
            _ => Err(format!(
                "GitHub will not link to `{url}`; write an http:// or https:// address"
            )),
        }
    }
}

/// Environment variables by name.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(try_from = "BTreeMap<String, String>")]
#[schemars(inline)]
pub struct Env(pub BTreeMap<String, String>);

impl TryFrom<BTreeMap<String, String>> for Env {
    type Error = String;

    fn try_from(env: BTreeMap<String, String>) -> Result<Self, String> {
        let is_unfit = |(name, value): &(&String, &String)| {
            name.is_empty() || name.contains(['=', '\0']) || value.contains('\0')
        };
        match env.iter().find(is_unfit) {
            Some((name, _)) => {
                Err(format!("`{name}` cannot be a variable; write \"NAME\": \"value\""))
            }
            None => Ok(Self(env)),
        }
    }
}

/// Globs of paths from the top of a repository. A folder's name stands for all that is in it.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(try_from = "Vec<Text>")]
pub struct PathGlobs {
    pub patterns: Vec<String>,
    set: GlobSet,
}

impl PathGlobs {
    pub fn covers(&self, path: &Path) -> bool {
        !self.patterns.is_empty() && path.ancestors().any(|part| self.set.is_match(part))
    }
}

impl TryFrom<Vec<Text>> for PathGlobs {
    type Error = String;

    fn try_from(patterns: Vec<Text>) -> Result<Self, String> {
        let mut set = GlobSet::builder();
        for Text(pattern) in &patterns {
            let parts: Vec<&str> =
                pattern.trim().split('/').filter(|part| !matches!(*part, "" | ".")).collect();
            if parts.first().is_none_or(|first| first.starts_with(['~', '!', '$']))
                || parts.contains(&"..")
            {
                return Err(format!(
                    "`{pattern}` names nothing inside the repository; write a path from its top, \
                     such as `web/node_modules`"
                ));
            }
            let glob = GlobBuilder::new(&parts.join("/")).literal_separator(true).build();
            set.add(
                glob.map_err(|error| format!("`{pattern}` is no glob: {}; fix it", error.kind()))?,
            );
        }
        let set = set.build().map_err(|error| format!("{error}; write fewer globs"))?;
        Ok(Self { patterns: patterns.into_iter().map(|Text(pattern)| pattern).collect(), set })
    }
}
