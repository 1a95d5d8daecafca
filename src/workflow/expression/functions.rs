//! The functions that depend on their arguments alone.

use super::Value;

pub fn contains(search: &Value, item: &Value) -> bool {
    match search {
        Value::Array(items) => items.iter().any(|own| own.equals(item)),
        _ => as_texts(search, item, |text, part| text.contains(part)),
    }
}

/// Applies `holds` with case ignored. It fails for an array or an object.
pub fn as_texts(text: &Value, part: &Value, holds: fn(&str, &str) -> bool) -> bool {
    // GitHub keeps the dotless i apart from `i`.
    let upper = |value: &Value| {
        value.to_string().split('ı').map(str::to_uppercase).collect::<Vec<_>>().join("ı")
    };
    text.is_scalar() && part.is_scalar() && holds(&upper(text), &upper(part))
}

pub fn join(items: &Value, separator: Option<&Value>) -> String {
    let separator = separator.filter(|it| it.is_scalar()).map_or(",".into(), Value::to_string);
    match items {
        Value::Array(items) => {
            items.iter().map(Value::to_string).collect::<Vec<_>>().join(&separator)
        }
        Value::Object(_) => String::new(),
        scalar => scalar.to_string(),
    }
}

/// `argument` is asked only for those that the template names.
pub fn format(
    template: &str,
    argument: impl Fn(usize) -> Option<Result<Value, String>>,
) -> Result<String, String> {
    let invalid = || format!("`{template}` is no valid template for `format`");
    let (mut text, mut rest) = (String::new(), template);
    while let Some(brace) = rest.find(['{', '}']) {
        let (before, from_brace) = rest.split_at(brace);
        text.push_str(before);
        if from_brace.starts_with("{{") || from_brace.starts_with("}}") {
            text.push_str(&from_brace[..1]);
            rest = &from_brace[2..];
            continue;
        }
        let inside = from_brace.strip_prefix('{').and_then(|it| it.split_once('}'));
        let (digits, after) = inside.filter(|(it, _)| !it.starts_with('+')).ok_or_else(invalid)?;
        let value = argument(digits.parse().map_err(|_| invalid())?);
        let value =
            value.ok_or_else(|| format!("`format` has no argument for `{{{digits}}}`"))??;
        text.push_str(&value.to_string());
        super::require_short(&text)?;
        rest = after;
    }
    Ok(text + rest)
}
