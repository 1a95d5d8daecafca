//! A part of a workflow, with its expressions filled in.

use std::collections::BTreeMap;

use super::Mistake;
use super::expression::{Course, Scope, Template, Value};
use super::yaml::{Content, Node};

/// `None` if it uses a context that there is not yet.
pub fn evaluate(node: &Node, scope: &Scope) -> Result<Option<Value>, Mistake> {
    let all = |nodes: &mut dyn Iterator<Item = &Node>| -> Result<Option<Vec<Value>>, Mistake> {
        nodes.map(|node| evaluate(node, scope)).collect()
    };
    Ok(match &node.content {
        Content::Scalar(Value::Text(text)) => {
            let template = Template::parse(text).or_else(|what| Mistake::at(node.line, what))?;
            scope
                .can_evaluate(&template)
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
        Content::Map(entries) => {
            let keys = all(&mut entries.iter().map(|(key, _)| key))?;
            let both = keys.zip(all(&mut entries.iter().map(|(_, value)| value))?);
            both.map(|(keys, values)| Value::object(keys.iter().map(Value::to_string).zip(values)))
        }
    })
}

/// What is under `key`, for when all contexts are there. Null if there is nothing.
pub fn value_at(node: &Node, key: &str, scope: &Scope) -> Result<Value, Mistake> {
    Ok(node.get(key).map(|it| evaluate(it, scope)).transpose()?.flatten().unwrap_or_default())
}

/// False if there is nothing under `key`, or its expressions leave no name or image there.
pub fn may_be_set(node: &Node, key: &str, scope: &Scope) -> bool {
    let Some(given) = node.given(key) else { return false };
    let core = given.get("name").or(given.get("image")).unwrap_or(given);
    evaluate(core, scope)
        .ok()
        .flatten()
        .is_none_or(|value| value.get("name").or(value.get("image")).unwrap_or(&value).is_truthy())
}

/// The map under `key`, as variables.
pub fn texts_at(
    node: &Node,
    key: &str,
    scope: &Scope,
) -> Result<BTreeMap<String, String>, Mistake> {
    let (map, line) = (value_at(node, key, scope)?, node.get(key).map_or(0, |it| it.line));
    if !matches!(map, Value::Null | Value::Object(_)) {
        return Mistake::at(line, format!("`{key}` must be a map"));
    }
    let as_text = |(name, value): &(String, Value)| {
        if value.is_scalar() {
            Ok((name.clone(), value.to_string()))
        } else {
            Mistake::at(line, format!("`{name}` must be a single value; `toJSON` makes one"))
        }
    };
    map.entries().iter().map(as_text).collect()
}

/// The switch under `key`, such as `continue-on-error`.
pub fn switch_at(node: &Node, key: &str, scope: &Scope) -> Result<Option<bool>, Mistake> {
    match value_at(node, key, scope)? {
        Value::Null => Ok(None),
        Value::Bool(is_on) => Ok(Some(is_on)),
        Value::Text(text) if text.is_empty() => Ok(None),
        Value::Text(text) if let Ok(is_on) = text.parse() => Ok(Some(is_on)),
        _ => Mistake::at(
            node.get(key).map_or(0, |it| it.line),
            format!("`{key}` must be true or false"),
        ),
    }
}

/// Whether the `if` under `key` lets a job or a step run. Unless it asks how things have gone, they
/// must have gone well. `None` if it uses a context that there is not yet.
pub fn condition_at(node: &Node, key: &str, scope: &Scope) -> Result<Option<bool>, Mistake> {
    let (line, text) = node.get(key).map_or((0, String::new()), |it| (it.line, it.text()));
    let condition = Template::parse_condition(&text).or_else(|what| Mistake::at(line, what))?;
    if scope.course != Course::Success
        && condition.references().iter().all(|it| it.name != "status")
    {
        return Ok(Some(false));
    }
    let value = scope.can_evaluate(&condition).then(|| scope.evaluate(&condition)).transpose();
    Ok(value.or_else(|what| Mistake::at(line, what))?.map(|it| it.is_truthy()))
}
