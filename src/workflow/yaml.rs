//! YAML as a tree in which every node knows its line.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use saphyr_parser::{Event, Parser, ScalarStyle};

use super::Mistake;
use super::expression::Value;

const MOST_DEPTH: usize = 50;
/// With each alias counted as all that it stands for.
const MOST_WEIGHT: usize = 10 << 20;
/// What a node weighs beside its text.
const NODE_WEIGHT: usize = 100;

#[derive(Debug, Clone)]
pub struct Node {
    pub line: usize,
    pub content: Content,
    weight: usize,
    depth: usize,
}

#[derive(Debug, Clone)]
pub enum Content {
    Scalar(Value),
    List(Arc<[Node]>),
    /// Each key is a scalar.
    Map(Arc<[(Node, Node)]>),
}

/// A list or map whose end is still to come.
struct Open {
    line: usize,
    anchor: usize,
    children: Vec<Node>,
}

impl Node {
    pub fn parse(source: &str) -> Result<Self, Mistake> {
        let (mut open, mut anchors, mut top) = (Vec::<Open>::new(), HashMap::new(), None);
        for event in Parser::new_from_str(source) {
            let (event, span) = event.or_else(|error| {
                Mistake::at(error.marker().line(), format!("not valid YAML: {}", error.info()))
            })?;
            let line = span.start.line();
            let (node, anchor) = match event {
                Event::SequenceStart(anchor, _) | Event::MappingStart(anchor, _) => {
                    open.push(Open { line, anchor, children: Vec::new() });
                    continue;
                }
                Event::SequenceEnd | Event::MappingEnd => {
                    let Some(ended) = open.pop() else { continue };
                    let anchor = ended.anchor;
                    (ended.close(event == Event::MappingEnd)?, anchor)
                }
                Event::Scalar(text, style, anchor, tag) => {
                    let is_text =
                        style != ScalarStyle::Plain || tag.is_some_and(|it| it.suffix == "str");
                    let value = if is_text { Value::from(&*text) } else { typed(&text) };
                    let weight = NODE_WEIGHT + text.len();
                    (Self { line, content: Content::Scalar(value), weight, depth: 0 }, anchor)
                }
                Event::Alias(anchor) => match anchors.get(&anchor) {
                    Some(node) => (Self::clone(node), 0),
                    None => return Mistake::at(line, "an alias stands inside its own anchor"),
                },
                _ => continue,
            };
            anchors.extend((anchor > 0).then(|| (anchor, node.clone())));
            match open.last_mut() {
                Some(parent) => parent.children.push(node),
                None if top.is_some() => {
                    return Mistake::at(line, "there is a second YAML document");
                }
                None => top = Some(node),
            }
        }
        top.map_or_else(|| Mistake::at(1, "it is empty"), Ok)
    }

    /// A scalar as text; empty for anything else.
    pub fn text(&self) -> String {
        match &self.content {
            Content::Scalar(value) => value.to_string(),
            _ => String::new(),
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(self.content, Content::Scalar(Value::Null))
    }

    /// Nothing, unless it is a map.
    pub fn entries(&self) -> &[(Self, Self)] {
        match &self.content {
            Content::Map(entries) => entries,
            _ => &[],
        }
    }

    pub fn get(&self, key: &str) -> Option<&Self> {
        let is_meant =
            |own: &Self| matches!(&own.content, Content::Scalar(Value::Text(own)) if **own == *key);
        self.entries().iter().find(|(own, _)| is_meant(own)).map(|(_, value)| value)
    }

    /// Like [`Self::get`]. A key with no value is as good as none.
    pub fn given(&self, key: &str) -> Option<&Self> {
        self.get(key).filter(|value| !value.is_null())
    }

    /// A list's items. Anything else but null stands for a list of one.
    pub fn items(&self) -> &[Self] {
        match &self.content {
            Content::List(items) => items,
            _ if self.is_null() => &[],
            _ => std::slice::from_ref(self),
        }
    }

    /// Every scalar in it that is no key.
    pub fn scalars(&self) -> Vec<&Self> {
        match &self.content {
            Content::Scalar(_) => vec![self],
            Content::List(items) => items.iter().flat_map(Self::scalars).collect(),
            Content::Map(entries) => {
                entries.iter().flat_map(|(_, value)| value.scalars()).collect()
            }
        }
    }
}

impl Open {
    fn close(self, is_map: bool) -> Result<Node, Mistake> {
        let Self { line, children, .. } = self;
        let weight = children.iter().map(|child| child.weight).sum::<usize>() + NODE_WEIGHT;
        let depth = children.iter().map(|child| child.depth).max().unwrap_or(0) + 1;
        if depth > MOST_DEPTH {
            return Mistake::at(line, format!("it is nested more than {MOST_DEPTH} deep"));
        }
        if weight > MOST_WEIGHT {
            return Mistake::at(line, "it is over 10 MiB with its aliases written out");
        }
        if !is_map {
            return Ok(Node { line, content: Content::List(children.into()), weight, depth });
        }
        let mut seen = HashSet::new();
        for key in children.iter().step_by(2) {
            if !matches!(key.content, Content::Scalar(_)) {
                return Mistake::at(key.line, "a key must be text");
            }
            // GitHub ignores case in keys.
            if !seen.insert(key.text().to_uppercase()) {
                return Mistake::at(key.line, format!("`{}` is there twice", key.text()));
            }
        }
        let entries = children.chunks_exact(2).map(|pair| (pair[0].clone(), pair[1].clone()));
        Ok(Node { line, content: Content::Map(entries.collect()), weight, depth })
    }
}

/// A scalar with no quotes, by YAML 1.2's core schema: `yes` is text, and `3.10` is 3.1.
fn typed(text: &str) -> Value {
    let radix = |prefix, radix| u32::from_str_radix(text.strip_prefix(prefix)?, radix).ok();
    let is_decimal = text.bytes().all(|byte| byte.is_ascii_digit() || b"+-.eE".contains(&byte));
    let decimal = text.parse().ok().filter(|_| is_decimal);
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Value::Null,
        "true" | "True" | "TRUE" => Value::Bool(true),
        "false" | "False" | "FALSE" => Value::Bool(false),
        _ => {
            let whole = radix("0x", 16).or_else(|| radix("0o", 8)).map(f64::from);
            decimal.or(whole).map_or_else(|| text.into(), Value::Number)
        }
    }
}
