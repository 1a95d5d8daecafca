//! A part of a workflow, with its expressions filled in.

use super::Mistake;
use super::expression::{Scope, Template, Value};
use super::yaml::{Content, Node};

/// `None` if it uses a context that there is not yet.
pub fn evaluate(node: &Node, scope: &Scope) -> Result<Option<Value>, Mistake> {
    let all = |nodes: &mut dyn Iterator<Item = &Node>| -> Result<Option<Vec<Value>>, Mistake> {
        nodes.map(|node| evaluate(node, scope)).collect()
    };
    Ok(match &node.content {
        Content::Scalar(Value::Text(text)) => {
            let template = Template::parse(text).or_else(|what| Mistake::at(node.line, what))?;
            let is_known = template.references().iter().all(|used| scope.has(&used.name));
            is_known
                .then(|| scope.evaluate(&template))
                .transpose()
                .or_else(|what| Mistake::at(node.line, what))?
        }
        Content::Scalar(value) => Some(value.clone()),
        Content::List(items) => all(&mut items.iter())?.map(|values| {
            // A list that an expression gives is spliced in.
            let spliced =
                items.iter().zip(values).flat_map(|(item, value)| match (&item.content, value) {
                    (Content::Scalar(_), Value::Array(inner)) => inner.to_vec(),
                    (_, value) => vec![value],
                });
            Value::Array(spliced.collect())
        }),
        Content::Map(entries) => all(&mut entries.iter().map(|(_, value)| value))?
            .map(|values| Value::object(entries.iter().map(|(key, _)| key.text()).zip(values))),
    })
}
