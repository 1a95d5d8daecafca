//! `${{ … }}`: finding expressions in text, and evaluating them.

mod evaluate;
mod functions;
mod hash_files;
mod value;

use std::path::Path;
use std::sync::Arc;

use github_actions_expressions::call::Function;
use github_actions_expressions::{Expr, SpannedExpr};

pub use value::Value;

/// GitHub's limits.
const LONGEST_EXPRESSION: usize = 21_000;
const LONGEST_PATH: usize = 50;
const LONGEST_RESULT: usize = 1 << 20;

/// What expressions can see.
#[derive(Debug, Clone, Default)]
pub struct Scope {
    /// An object.
    contexts: Value,
    pub course: Course,
    /// Where `hashFiles` looks, once a job has begun.
    pub workspace: Option<Arc<Path>>,
}

/// How things have gone so far, as `success()` and its like tell it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Course {
    #[default]
    Success,
    /// A job that is needed was skipped, so none of the three holds.
    Skipped,
    Failure,
    Cancelled,
}

/// Text with expressions in it.
pub struct Template<'a>(Vec<Part<'a>>);

enum Part<'a> {
    Text(&'a str),
    Expression(SpannedExpr<'a>),
}

/// Something that an expression needs from its surroundings.
#[derive(Debug, PartialEq, Eq)]
pub struct Reference {
    /// A context in lower case, or `hashFiles`, or `status` for any of `success()` and its like.
    pub name: String,
    /// The first key after a context, where that is known.
    pub key: Option<String>,
}

impl Scope {
    /// The same, with one more context or with that one replaced.
    pub fn with(&self, name: &str, context: Value) -> Self {
        Self { contexts: self.contexts.with(name, context), ..self.clone() }
    }

    pub fn without(&self, name: &str) -> Self {
        let others = self.contexts.entries().iter().filter(|(own, _)| own != name).cloned();
        Self { contexts: Value::object(others), ..self.clone() }
    }

    /// Null if there is none.
    pub fn context(&self, name: &str) -> Value {
        self.contexts.get(name).cloned().unwrap_or_default()
    }

    /// Whether it has all that the template uses.
    pub fn can_evaluate(&self, template: &Template<'_>) -> bool {
        template.references().iter().all(|used| match &*used.name {
            "status" => true,
            "hashFiles" => self.workspace.is_some(),
            context => self.contexts.get(context).is_some(),
        })
    }

    /// An expression that is all there is keeps its type. Anything else makes text.
    pub fn evaluate(&self, Template(parts): &Template<'_>) -> Result<Value, String> {
        if let [Part::Expression(only)] = &parts[..] {
            return self.value_of(only);
        }
        let mut text = String::new();
        for part in parts {
            match part {
                Part::Text(part) => text.push_str(part),
                Part::Expression(part) => text.push_str(&self.value_of(part)?.to_string()),
            }
            require_short(&text)?;
        }
        Ok(text.as_str().into())
    }
}

impl<'a> Template<'a> {
    pub fn parse(mut text: &'a str) -> Result<Self, String> {
        let mut parts = Vec::new();
        while let Some((before, rest)) = text.split_once("${{") {
            parts.extend((!before.is_empty()).then_some(Part::Text(before)));
            let end = end_of_expression(rest).ok_or("a `${{` has no `}}`")?;
            parts.push(parse_expression(&rest[..end])?);
            text = &rest[end + 2..];
        }
        parts.extend((!text.is_empty()).then_some(Part::Text(text)));
        Ok(Self(parts))
    }

    /// An `if` is an expression even with no `${{ }}` around it.
    pub fn parse_condition(text: &'a str) -> Result<Self, String> {
        match text.trim() {
            "" => Self::parse("${{ success() }}"),
            _ if text.contains("${{") => Self::parse(text),
            bare => Ok(Self(vec![parse_expression(bare)?])),
        }
    }

    /// Whether it may give any kind of value, and not just text.
    pub fn is_one_expression(&self) -> bool {
        matches!(self.0[..], [Part::Expression(_)])
    }

    pub fn references(&self) -> Vec<Reference> {
        self.references_in(&Scope::default())
    }

    /// With the keys that `scope` can work out, as in `secrets[matrix.name]`.
    pub fn references_in(&self, scope: &Scope) -> Vec<Reference> {
        let mut found = Vec::new();
        for part in &self.0 {
            if let Part::Expression(expression) = part {
                collect_references(expression, scope, &mut found);
            }
        }
        found
    }
}

fn parse_expression(text: &str) -> Result<Part<'_>, String> {
    if text.len() > LONGEST_EXPRESSION {
        return Err(format!("an expression is over {LONGEST_EXPRESSION} characters long"));
    }
    let shown = || crate::text::shorten(text.trim(), 60).into_owned();
    let parsed = Expr::parse(text.trim()).map_err(|error| format!("`{}`: {error}", shown()))?;
    if parsed.contexts().iter().any(|(path, _)| path.parts.len() > LONGEST_PATH) {
        return Err(format!("`{}` has a path of over {LONGEST_PATH} parts", shown()));
    }
    Ok(Part::Expression(parsed))
}

/// Where the first `}}` outside quotes is.
fn end_of_expression(text: &str) -> Option<usize> {
    let mut is_quoted = false;
    text.as_bytes().windows(2).position(|pair| {
        is_quoted ^= pair[0] == b'\'';
        !is_quoted && pair == b"}}"
    })
}

fn collect_references(expression: &Expr<'_>, scope: &Scope, found: &mut Vec<Reference>) {
    let mut add = |name: &str, key| found.push(Reference { name: name.to_owned(), key });
    let inner: Vec<&SpannedExpr<'_>> = match expression {
        Expr::Identifier(name) => return add(&name.as_str().to_lowercase(), None),
        Expr::Context(path) => {
            if let Some(Expr::Identifier(name)) = path.parts.first().map(|it| &it.inner) {
                add(
                    &name.as_str().to_lowercase(),
                    path.parts.get(1).and_then(|it| key_of(it, scope)),
                );
            }
            path.parts.iter().filter(|it| !matches!(it.inner, Expr::Identifier(_))).collect()
        }
        Expr::Call(call) => {
            match call.func {
                Function::HashFiles => add("hashFiles", None),
                Function::Success | Function::Always | Function::Failure | Function::Cancelled => {
                    add("status", None);
                }
                _ => {}
            }
            call.args.iter().collect()
        }
        Expr::BinExpr(binary) => vec![&binary.lhs, &binary.rhs],
        Expr::Index(inner) | Expr::UnExpr { expr: inner, .. } => vec![inner],
        Expr::Literal(_) | Expr::Star => Vec::new(),
    };
    for inner in inner {
        collect_references(inner, scope, found);
    }
}

fn key_of(step: &Expr<'_>, scope: &Scope) -> Option<String> {
    match step {
        Expr::Identifier(key) => Some(key.as_str().to_owned()),
        Expr::Index(index) => {
            Some(scope.value_of(index).ok()?.to_string()).filter(|key| !key.is_empty())
        }
        _ => None,
    }
}

fn require_short(text: &str) -> Result<(), String> {
    if text.len() > LONGEST_RESULT {
        Err("an expression gives over 1 MiB of text".into())
    } else {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn text_of(template: &str) -> Result<String, String> {
        let legs =
            serde_json::json!({ "legs": [{ "os": "a", "n": 1 }, { "os": "b" }], "off": "false" });
        let scope = Scope::default().with("matrix", legs.into());
        Ok(scope.evaluate(&Template::parse_condition(template)?)?.to_string())
    }

    #[test]
    fn the_rules_that_are_easy_to_get_wrong() {
        for (template, expected) in [
            ("true && '' || 'x'", "x"),
            ("'true' == true", "false"),
            ("'ABC' == 'abc' && null == 0 && '' == 0", "true"),
            ("!matrix.off", "false"),
            ("${{ false }} && ${{ false }}", "false && false"),
            ("false && fromJSON('{')", "false"),
            ("join(MATRIX.legs.*.os, '+')", "a+b"),
            ("matrix.legs[1].n", ""),
            ("fromJSON('{\"a\": [3.10]}').A[0]", "3.1"),
            ("<${{ format('é {{{0}}}', '}}') }}>", "<é {}}}>"),
            ("contains(matrix.legs.*.n, '1') && !contains(matrix.legs, 'a')", "true"),
        ] {
            assert_eq!(text_of(template).as_deref(), Ok(expected), "{template}");
        }
    }

    #[test]
    fn text_that_doubles_and_doubles_is_refused() {
        let doubled =
            (0..25).fold("'x'".to_owned(), |inner, _| format!("format('{{0}}{{0}}', {inner})"));
        assert_eq!(text_of(&doubled), Err("an expression gives over 1 MiB of text".into()));
    }

    proptest! {
        #![proptest_config(crate::seeded(2048))]

        #[test]
        fn any_quoted_text_comes_back_as_it_is(text in "[a-z'{}$ é]{0,12}") {
            let quoted = format!("[${{{{ '{}' }}}}]", text.replace('\'', "''"));
            prop_assert_eq!(text_of(&quoted), Ok(format!("[{text}]")));
        }

        #[test]
        fn any_jumble_of_tokens_gives_a_value_or_a_reason(
            tokens in prop::collection::vec(
                r"\$\{\{|\}\}|matrix|legs|format\(|join\(|case\(|toJSON\(|[.*\[\](),!é]|&&|<=|'\{[0é]?\}?'|-?[01]",
                0..10,
            ),
        ) {
            prop_assert_ne!(text_of(&tokens.concat()), Err(String::new()));
        }
    }
}
