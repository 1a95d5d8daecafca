//! What people call a step.

use std::fmt;
use std::ops::Deref;

use serde::{Deserialize, Serialize};

/// `JS[web]: lint`, or a bare name such as `test`.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub struct Label {
    group: Option<LabelGroup>,
    name: String,
    whole: String,
}

/// Who planned a step, and for which folder: `JS[web]`.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct LabelGroup {
    pub source: String,
    pub folder: String,
}

impl Label {
    pub fn new(group: Option<LabelGroup>, name: &str) -> Self {
        let whole = group.as_ref().map_or_else(|| name.to_owned(), |it| format!("{it}: {name}"));
        Self { group, name: name.to_owned(), whole }
    }

    pub fn bare(name: &str) -> Self {
        Self::new(None, name)
    }

    /// What tells the step from the others of its group.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether a user who types `words` means this step. `JS[web]: lint` answers to that, to `lint`,
    /// to `JS[web]` and to `JS`.
    pub fn answers_to(&self, words: &str) -> bool {
        let is_group = |group: &LabelGroup| words == group.source || words == group.to_string();
        words == self.whole || words == self.name || self.group.as_ref().is_some_and(is_group)
    }
}

impl Deref for Label {
    type Target = str;

    fn deref(&self) -> &str {
        &self.whole
    }
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.whole)
    }
}

impl fmt::Display for LabelGroup {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}[{}]", self.source, self.folder)
    }
}

/// A record holds a label as it is shown.
impl From<String> for Label {
    fn from(stored: String) -> Self {
        let grouped = stored.split_once("]: ").and_then(|(group, name)| {
            let (source, folder) = group.split_once('[')?;
            let group = LabelGroup { source: source.to_owned(), folder: folder.to_owned() };
            Some(Self::new(Some(group), name))
        });
        grouped.unwrap_or_else(|| Self::bare(&stored))
    }
}

impl From<Label> for String {
    fn from(label: Label) -> Self {
        label.whole
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_stored_label_answers_to_each_of_its_parts() {
        let label = Label::from("JS[web]: lint [a]: b".to_owned());
        for words in ["JS[web]: lint [a]: b", "lint [a]: b", "JS[web]", "JS"] {
            assert!(label.answers_to(words), "{words}");
        }
        assert!(!label.answers_to("web") && !label.answers_to("lint"));
    }

    proptest! {
        #![proptest_config(crate::seeded(256))]

        #[test]
        fn any_stored_label_is_shown_as_it_was_stored(stored in r"[a\[\]: ]{0,12}") {
            prop_assert_eq!(String::from(Label::from(stored.clone())), stored);
        }
    }
}
