//! The forms in which a secret value may be printed, whole or in part.

use base64::Engine as _;
use base64::engine::general_purpose::{STANDARD, STANDARD_NO_PAD};
use percent_encoding::percent_decode_str;
use serde_json::Value;

use crate::config::Secret;

/// This many characters in a row give a value away, as when a test shortens it.
pub const TELLING_RUN: usize = 12;
/// The same for base64, which tools break into lines wherever they like.
const TELLING_BASE64: usize = 16;

/// What URL encoders leave as it is: curl, Python's `quote`, JavaScript's two, a web form, and PHP.
const KEPT_IN_URLS: [&str; 6] =
    ["-_.~", "-_.~/", "-_.~!*'()", "-_.~!*'();/?:@&=+$,#", "-_.*", "-_."];
/// How a shell's trace, a language's `repr`, and XML or HTML write what they must escape.
const ESCAPES: [&[(char, &str)]; 5] = [
    &[('\'', r"'\''")],
    &[('\\', r"\\"), ('\'', r"\'")],
    &[('&', "&amp;"), ('<', "&lt;"), ('>', "&gt;")],
    &[('&', "&amp;"), ('<', "&lt;"), ('>', "&gt;"), ('"', "&quot;")],
    &[('&', "&amp;"), ('<', "&lt;"), ('>', "&gt;"), ('"', "&quot;"), ('\'', "&apos;")],
];

/// Whether a variable or a field of this name is taken to hold a secret.
pub fn is_telling(name: &str) -> bool {
    let name = name.to_uppercase();
    let mut words = name.split(|c: char| !c.is_ascii_alphabetic());
    ["TOKEN", "SECRET", "PASSWORD"].iter().any(|word| name.contains(word))
        || words.any(|word| word.ends_with("KEY") || word.ends_with("KEYS"))
}

/// None if the value is too short to mask. They may overlap.
pub fn of(value: &str) -> Vec<String> {
    let value = value.trim();
    if value.len() < Secret::SHORTEST {
        return Vec::new();
    }
    let mut forms = parts_of(value);
    forms.extend(in_base64(value));
    forms.extend(in_urls(value));
    forms.extend(in_quotes(value));
    forms.extend(secrets_inside(value).iter().flat_map(|inner| of(inner)));
    forms.retain(|form| form.len() >= Secret::SHORTEST);
    forms
}

/// What a program may take out of the value and print alone: a URL's password, or a field of JSON.
fn secrets_inside(value: &str) -> Vec<String> {
    let mut inside = Vec::new();
    let json = serde_json::from_str::<Value>(value).ok();
    let mut fields = Vec::from_iter(json.map(|json| (false, json)));
    while let Some((is_secret, field)) = fields.pop() {
        match field {
            Value::Object(all) => {
                fields.extend(all.into_iter().map(|(name, it)| (is_telling(&name), it)));
            }
            Value::Array(all) => fields.extend(all.into_iter().map(|it| (is_secret, it))),
            Value::String(text) if is_secret => inside.push(text),
            Value::String(text) => inside.extend(passwords_in(&text)),
            _ => {}
        }
    }
    inside.extend(passwords_in(value));
    inside
}

/// As the URL has it, and decoded.
fn passwords_in(url: &str) -> Vec<String> {
    let authority = url.split_once("://").and_then(|(_, rest)| rest.split(['/', '\n']).next());
    let password = authority.and_then(|it| it.rsplit_once('@')?.0.split_once(':'));
    let both = |(_, raw): (&str, &str)| {
        vec![raw.into(), percent_decode_str(raw).decode_utf8_lossy().into()]
    };
    password.map(both).unwrap_or_default()
}

fn parts_of(value: &str) -> Vec<String> {
    // Anything else has parts that are no secret, such as a host or a folder.
    let is_one_token = !value.starts_with(['/', '~', '.', '{', '['])
        && !value.contains("://")
        && !value.contains(char::is_whitespace);
    let runs = value.split(|c: char| !(c.is_ascii_alphanumeric() || is_one_token && c.is_ascii()));
    let is_no_word =
        |part: &&str| part.bytes().skip(1).any(|it| it.is_ascii_digit() || it.is_ascii_uppercase());
    let runs = runs.flat_map(|run| windows(run, TELLING_RUN)).filter(is_no_word);
    value.lines().map(str::trim).chain(runs).chain([value]).map(String::from).collect()
}

fn in_base64(value: &str) -> Vec<String> {
    let mut forms = Vec::new();
    for whole in [STANDARD.encode(value), STANDARD.encode(format!("{value}\n"))] {
        forms.push(whole[whole.len().saturating_sub(TELLING_BASE64)..].to_owned());
    }
    // Inside a longer text, such as `user:value`, it may begin at any of three places in a group.
    for lead in 0..3 {
        let encoded = STANDARD_NO_PAD.encode(" ".repeat(lead) + value);
        // The characters at either end also depend on its neighbours.
        let (start, end) = ((lead * 4).div_ceil(3), (lead + value.len()) * 4 / 3);
        let inside = &encoded[start..end];
        forms.extend([inside.to_owned(), inside.replace('+', "-").replace('/', "_")]);
        // Lines are broken between groups. At either end that may leave too little to tell by itself.
        let groups = &encoded[start.next_multiple_of(4)..end];
        forms.extend(windows(groups, TELLING_BASE64).step_by(4).map(String::from));
        let length = TELLING_BASE64.min(inside.len());
        for edge in [&inside[..length], &inside[inside.len() - length..]] {
            forms.push(edge.to_owned());
            forms.extend((1..length).map(|at| format!("{}\n{}", &edge[..at], &edge[at..])));
        }
    }
    forms
}

fn in_urls(value: &str) -> Vec<String> {
    let encode = |kept: &str, hex: fn(u8) -> String| -> String {
        let is_kept = |byte: u8| byte.is_ascii_alphanumeric() || kept.as_bytes().contains(&byte);
        value.bytes().map(|it| if is_kept(it) { char::from(it).into() } else { hex(it) }).collect()
    };
    let cases: [fn(u8) -> String; 2] =
        [|byte| format!("%{byte:02X}"), |byte| format!("%{byte:02x}")];
    let all = KEPT_IN_URLS.into_iter().flat_map(|kept| cases.map(|hex| encode(kept, hex)));
    all.flat_map(|form| [form.replace("%20", "+"), form]).collect()
}

fn in_quotes(value: &str) -> Vec<String> {
    let json = Value::from(value).to_string();
    let json = &json[1..json.len() - 1];
    let in_ascii = |unit: u16| match u8::try_from(unit) {
        Ok(byte @ ..128) => char::from(byte).into(),
        _ => format!(r"\u{unit:04x}"),
    };
    let for_shell = |c: char| {
        if c.is_alphanumeric() || "%+-./:=@_#~".contains(c) { c.into() } else { format!(r"\{c}") }
    };
    let replaced =
        ESCAPES.map(|all| all.iter().fold(value.to_owned(), |it, (c, by)| it.replace(*c, by)));
    let others = [
        json.to_owned(),
        json.encode_utf16().map(in_ascii).collect(),
        value.chars().map(for_shell).collect(),
    ];
    let by_go = json.replace('&', r"\u0026").replace('<', r"\u003c").replace('>', r"\u003e");
    let as_bytes = value.as_bytes().escape_ascii().to_string();
    replaced.into_iter().chain(others).chain([by_go, json.replace('/', r"\/"), as_bytes]).collect()
}

/// Each stretch of that length of an ASCII text.
fn windows(text: &str, length: usize) -> impl Iterator<Item = &str> {
    (length..=text.len()).map(move |end| &text[end - length..end])
}
