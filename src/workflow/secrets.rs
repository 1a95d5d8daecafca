//! The secrets that a workflow can see.

use super::expression::{Scope, Template, Value};
use super::yaml::Node;

#[derive(Clone)]
pub struct SecretContext {
    /// One that the config withholds from this run is there, and empty.
    pub values: Value,
    /// False in a called workflow that was handed some by name. It sees no others, on GitHub too.
    is_the_configs: bool,
}

impl SecretContext {
    pub fn of_config(secrets: &[(String, String)]) -> Self {
        let own = Value::of_texts(secrets.iter().map(|(name, value)| (name, value)));
        Self { values: with_token(own), is_the_configs: true }
    }

    pub fn handed_over(values: Value) -> Self {
        Self { values: with_token(values), is_the_configs: false }
    }

    /// Each that the node uses and the config lacks, in words, less those that it `can_do_without`.
    pub fn lacking_in(
        &self,
        node: &Node,
        scope: &Scope,
        can_do_without: fn(&str) -> bool,
    ) -> Vec<String> {
        let used = node.scalars().into_iter().filter(|_| self.is_the_configs).flat_map(|scalar| {
            Template::parse(&scalar.text()).map(|it| it.references_in(scope)).unwrap_or_default()
        });
        let names = used.filter(|it| it.name == "secrets").filter_map(|it| it.key);
        names
            .filter(|name| self.values.get(name).is_none() && !can_do_without(name))
            .map(|name| format!("the secret {name}"))
            .collect()
    }
}

fn with_token(values: Value) -> Value {
    const TOKEN: &str = "GITHUB_TOKEN";
    if values.get(TOKEN).is_some() { values } else { values.with(TOKEN, "".into()) }
}
