//! A repo's `workflows`: whether its GitHub Actions workflows decide, and which of their jobs run.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;

use globset::{Glob, GlobMatcher};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::value::MapAccessDeserializer;
use serde::de::{Error, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::values::Text;

/// `None` is `false`.
#[derive(Debug, Clone, Serialize)]
pub struct WorkflowSetting(pub Option<JobChoice>);

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct JobChoice {
    /// Globs of the only jobs to run, as `FILE/JOB-ID` or `FILE/JOB NAME`. Default: all.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Vec<String>>")]
    pub only: Option<Vec<JobPattern>>,
    /// Globs of jobs to leave out, such as `codeql/*` or `ci/test (3.9)`.
    #[serde(default)]
    #[schemars(with = "Vec<String>")]
    pub skip: Vec<JobPattern>,
    /// The `vars` context.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub vars: BTreeMap<String, String>,
}

/// A job's name may have any sign in it, so a pattern also matches itself as plain text.
#[derive(Debug, Clone, Deserialize)]
#[serde(from = "Text")]
pub struct JobPattern {
    text: String,
    glob: Option<GlobMatcher>,
}

impl JobPattern {
    pub fn new(text: &str) -> Self {
        Self { text: text.to_owned(), glob: Glob::new(text).ok().map(|it| it.compile_matcher()) }
    }

    pub fn matches(&self, name: &str) -> bool {
        self.text == name || self.glob.as_ref().is_some_and(|glob| glob.is_match(name))
    }

    /// Whether it could match a job of the file with this name, whatever its jobs are.
    pub fn may_match_in(&self, file: &str) -> bool {
        self.text.split_once('/').is_none_or(|(own, _)| Self::new(own).matches(file))
    }
}

impl From<Text> for JobPattern {
    fn from(Text(text): Text) -> Self {
        Self::new(text.trim())
    }
}

impl Serialize for JobPattern {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_str(&self.text)
    }
}

/// An untagged enum would do the same, but its errors name no key.
impl<'de> Deserialize<'de> for WorkflowSetting {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_any(SwitchOrChoice).map(Self)
    }
}

struct SwitchOrChoice;

impl<'de> Visitor<'de> for SwitchOrChoice {
    type Value = Option<JobChoice>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("true, false, or an object with `only`, `skip` or `vars`")
    }

    fn visit_bool<E: Error>(self, is_on: bool) -> Result<Self::Value, E> {
        Ok(is_on.then(JobChoice::default))
    }

    fn visit_map<A: MapAccess<'de>>(self, keys: A) -> Result<Self::Value, A::Error> {
        JobChoice::deserialize(MapAccessDeserializer::new(keys)).map(Some)
    }
}

impl JsonSchema for WorkflowSetting {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        "WorkflowSetting".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        json_schema!({ "anyOf": [{ "type": "boolean" }, generator.subschema_for::<JobChoice>()] })
    }
}
