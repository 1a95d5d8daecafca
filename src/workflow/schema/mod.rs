//! Holding a workflow to the table in `shapes.rs`.

#[rustfmt::skip]
mod shapes;

use self::shapes::Shape;
use super::Mistake;
use super::expression::Template;
use super::yaml::{Content, Node};
use crate::text;

const EVERYWHERE: [&str; 3] = ["github", "inputs", "vars"];

pub fn check(workflow: &Node) -> Result<(), Mistake> {
    check_node(workflow, shapes::WORKFLOW, None)?;
    let on = workflow.get("on").filter(|on| on.entries().is_empty());
    on.iter().flat_map(|on| on.items()).try_for_each(|name| known(name, shapes::EVENTS).map(drop))
}

/// `runs` is that of a composite action.
pub fn check_composite(runs: &Node) -> Result<(), Mistake> {
    check_node(runs, shapes::COMPOSITE, None)
}

/// Where `contexts` is `None`, a `${{` is plain text.
fn check_node(node: &Node, shape: Shape, contexts: Option<&str>) -> Result<(), Mistake> {
    if let Shape::Using(contexts, inner) = shape {
        return check_node(node, *inner, Some(contexts));
    }
    // An expression may give a value of any shape, and a key with no value is as good as none.
    if node.is_null() || check_expressions(node, shape, contexts)? {
        return Ok(());
    }
    let values = || node.entries().iter().map(|(_, value)| value);
    match (shape, &node.content) {
        (Shape::Any | Shape::Scalar | Shape::Condition, Content::Scalar(_)) => Ok(()),
        (Shape::Any, _) => {
            node.scalars().into_iter().try_for_each(|it| check_node(it, shape, contexts))
        }
        (Shape::List(inner), Content::List(items)) => {
            items.iter().try_for_each(|it| check_filled(it, *inner, contexts))
        }
        (Shape::Named(inner), Content::Map(_)) => {
            values().try_for_each(|it| check_node(it, *inner, contexts))
        }
        (Shape::Keys(keys), Content::Map(entries)) => {
            for (key, value) in entries.iter() {
                check_node(value, known(key, keys)?, contexts)?;
            }
            let mut needed = keys.iter().filter_map(|(key, _)| key.strip_suffix('!'));
            let missing = needed.find(|key| node.get(key).is_none_or(Node::is_null));
            missing.map_or(Ok(()), |key| Mistake::at(node.line, format!("`{key}` is missing")))
        }
        (Shape::By(choices), Content::Map(_)) => {
            match choices.iter().find(|(key, _)| node.get(key).is_some()) {
                Some((_, shape)) => check_node(node, *shape, contexts),
                None => Mistake::at(
                    node.line,
                    format!("it needs `{}` or `{}`", choices[0].0, choices[1].0),
                ),
            }
        }
        (Shape::Either(choices), _)
            if let Some(fit) = choices.iter().find(|it| kind_of(**it) == kind(node)) =>
        {
            check_node(node, *fit, contexts)
        }
        _ => Mistake::at(
            node.line,
            format!("this must be {}, and is {}", kind_of(shape), kind(node)),
        ),
    }
}

/// An item of a list must not be left empty, unless any value will do.
fn check_filled(item: &Node, shape: Shape, contexts: Option<&str>) -> Result<(), Mistake> {
    if item.is_null() && !matches!(shape, Shape::Any) {
        return Mistake::at(item.line, "an item of the list is empty");
    }
    check_node(item, shape, contexts)
}

/// Says whether the node is one expression and nothing else.
fn check_expressions(node: &Node, shape: Shape, contexts: Option<&str>) -> Result<bool, Mistake> {
    let (Content::Scalar(_), Some(contexts)) = (&node.content, contexts) else { return Ok(false) };
    let text = node.text();
    let parse =
        if matches!(shape, Shape::Condition) { Template::parse_condition } else { Template::parse };
    let template = parse(&text).or_else(|what| Mistake::at(node.line, what))?;
    let allowed: Vec<&str> = EVERYWHERE.into_iter().chain(contexts.split_whitespace()).collect();
    match template.references().into_iter().find(|used| !allowed.contains(&&*used.name)) {
        None => Ok(template.is_one_expression()),
        Some(used) if used.name == "status" => {
            Mistake::at(node.line, "only an `if` can use `success()` and its like")
        }
        Some(used) => {
            let others: Vec<&str> = allowed.into_iter().filter(|name| *name != "status").collect();
            Mistake::at(
                node.line,
                format!("`{}` cannot be used here, only {}", used.name, others.join(", ")),
            )
        }
    }
}

fn known(key: &Node, keys: &[(&str, Shape)]) -> Result<Shape, Mistake> {
    let (name, all) =
        (key.text(), keys.iter().map(|(name, shape)| (name.trim_end_matches('!'), *shape)));
    if let Some((_, shape)) = all.clone().find(|(own, _)| *own == name) {
        return Ok(shape);
    }
    let meant =
        text::nearest(&name, all.map(|(own, _)| own)).map(|it| format!("; did you mean `{it}`?"));
    Mistake::at(key.line, format!("GitHub knows no `{name}` here{}", meant.unwrap_or_default()))
}

fn kind(node: &Node) -> &'static str {
    kind_of(match node.content {
        Content::Scalar(_) => Shape::Scalar,
        Content::List(_) => Shape::List(&Shape::Any),
        Content::Map(_) => Shape::Named(&Shape::Any),
    })
}

fn kind_of(shape: Shape) -> &'static str {
    match shape {
        Shape::Any | Shape::Scalar | Shape::Condition => "a single value",
        Shape::List(_) => "a list",
        Shape::Named(_) | Shape::Keys(_) | Shape::By(_) => "a map",
        Shape::Either(choices) => kind_of(choices[choices.len() - 1]),
        Shape::Using(_, inner) => kind_of(*inner),
    }
}
