//! What an expression evaluates to.

use std::cmp::Ordering;
use std::fmt;
use std::sync::Arc;

use github_actions_expressions::Evaluation;

/// Unlike [`Evaluation`], whose rules it follows, it keeps an object's keys in order and is cheap to copy.
#[derive(Debug, Clone, Default)]
pub enum Value {
    #[default]
    Null,
    Bool(bool),
    Number(f64),
    Text(Arc<str>),
    Array(Arc<[Value]>),
    Object(Arc<[(String, Value)]>),
}

impl Value {
    pub fn object<K: Into<String>>(entries: impl IntoIterator<Item = (K, Self)>) -> Self {
        Self::Object(entries.into_iter().map(|(key, value)| (key.into(), value)).collect())
    }

    pub fn of_texts<'a>(entries: impl IntoIterator<Item = (&'a String, &'a String)>) -> Self {
        Self::object(entries.into_iter().map(|(key, text)| (key, text.as_str().into())))
    }

    pub fn is_truthy(&self) -> bool {
        self.plain().as_boolean()
    }

    pub fn is_scalar(&self) -> bool {
        !matches!(self, Self::Array(_) | Self::Object(_))
    }

    pub fn as_number(&self) -> f64 {
        self.plain().as_number()
    }

    /// Nothing, unless it is an object.
    pub fn entries(&self) -> &[(String, Self)] {
        match self {
            Self::Object(entries) => entries,
            _ => &[],
        }
    }

    /// Case is ignored, unless that is all that tells two keys apart.
    pub fn get(&self, key: &str) -> Option<&Self> {
        let is_alike = |own: &str| {
            if own.is_ascii() && key.is_ascii() {
                own.eq_ignore_ascii_case(key)
            } else {
                Self::from(own).equals(&key.into())
            }
        };
        let alike = self.entries().iter().filter(|(own, _)| is_alike(own));
        alike.min_by_key(|(own, _)| own != key).map(|(_, value)| value)
    }

    /// The same object, with one more key or with that one replaced.
    pub fn with(&self, key: &str, value: Self) -> Self {
        let others = self.entries().iter().filter(|(own, _)| own != key).cloned();
        Self::object(others.chain([(key.to_owned(), value)]))
    }

    /// What is under `key` as text; empty if there is nothing.
    pub fn text_at(&self, key: &str) -> String {
        self.get(key).map(Self::to_string).unwrap_or_default()
    }

    /// An array's items, or an object's values.
    pub fn children(&self) -> Vec<Self> {
        match self {
            Self::Array(items) => items.to_vec(),
            _ => self.entries().iter().map(|(_, value)| value.clone()).collect(),
        }
    }

    /// As `==` and `<` see it. An array or an object is equal only to itself.
    pub fn compare(&self, other: &Self) -> Option<Ordering> {
        match (self, other) {
            (Self::Array(a), Self::Array(b)) => Arc::ptr_eq(a, b).then_some(Ordering::Equal),
            (Self::Object(a), Self::Object(b)) => Arc::ptr_eq(a, b).then_some(Ordering::Equal),
            _ => self.plain().sema().partial_cmp(&other.plain().sema()),
        }
    }

    pub fn equals(&self, other: &Self) -> bool {
        self.compare(other) == Some(Ordering::Equal)
    }

    pub fn to_json(&self) -> serde_json::Value {
        match self {
            Self::Array(items) => items.iter().map(Self::to_json).collect(),
            Self::Object(all) => all.iter().map(|(key, value)| (key, value.to_json())).collect(),
            scalar => scalar.plain().try_into().unwrap_or_default(),
        }
    }

    /// No rule for a single value looks inside an array or an object.
    fn plain(&self) -> Evaluation {
        match self {
            Self::Null => Evaluation::Null,
            Self::Bool(bool) => Evaluation::Boolean(*bool),
            Self::Number(number) => Evaluation::Number(*number),
            Self::Text(text) => Evaluation::String(text.to_string()),
            Self::Array(_) => Evaluation::Array(Vec::new()),
            Self::Object(_) => Evaluation::Object([].into()),
        }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text(text) => f.write_str(text),
            other => other.plain().sema().fmt(f),
        }
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl From<serde_json::Value> for Value {
    fn from(json: serde_json::Value) -> Self {
        use serde_json::Value as Json;
        match json {
            Json::Null => Self::Null,
            Json::Bool(bool) => Self::Bool(bool),
            Json::Number(number) => Self::Number(number.as_f64().unwrap_or(f64::NAN)),
            Json::String(text) => Self::Text(text.into()),
            Json::Array(items) => Self::Array(items.into_iter().map(Self::from).collect()),
            Json::Object(all) => Self::object(all.into_iter().map(|(key, it)| (key, it.into()))),
        }
    }
}
