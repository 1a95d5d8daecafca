//! The forms in which a secret value may be printed.

use base64::Engine as _;
use base64::engine::general_purpose::{STANDARD, STANDARD_NO_PAD};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::config::Secret;

const UNRESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
/// What URL encoders escape: RFC 3986 and curl, Python's `quote`, JavaScript, a web form, and PHP.
const URL_ESCAPES: [&AsciiSet; 5] = [
    &UNRESERVED.remove(b'~'),
    &UNRESERVED.remove(b'~').remove(b'/'),
    &UNRESERVED.remove(b'~').remove(b'!').remove(b'*').remove(b'\'').remove(b'(').remove(b')'),
    &UNRESERVED.remove(b'*'),
    UNRESERVED,
];
/// Where `openssl` and `base64` break their lines.
const BASE64_WIDTHS: [usize; 2] = [64, 76];

/// None if the value is too short to mask.
pub fn of(value: &str) -> Vec<String> {
    let mut forms = vec![value.to_owned()];
    if value.trim().len() < Secret::SHORTEST {
        return Vec::new();
    }
    forms.extend(value.lines().map(|line| line.trim().to_owned()));
    forms.extend(in_base64(value).flat_map(|it| [it.replace('+', "-").replace('/', "_"), it]));
    forms.extend(in_urls(value));
    let quoted = serde_json::Value::from(value).to_string();
    forms.push(quoted[1..quoted.len() - 1].to_owned());
    forms.retain(|form| form.len() >= Secret::SHORTEST);
    forms
}

fn in_base64(value: &str) -> impl Iterator<Item = String> {
    // Inside a longer text, such as `user:value`, it may begin at any of three places in a group.
    // The characters at either end also depend on its neighbours.
    let inside = (0..3).map(move |lead: usize| {
        let encoded = STANDARD_NO_PAD.encode(" ".repeat(lead) + value);
        encoded[(lead * 4).div_ceil(3)..(lead + value.len()) * 4 / 3].to_owned()
    });
    let whole = [STANDARD.encode(value), STANDARD.encode(format!("{value}\n"))];
    let lines = |text: &str, width: usize| -> Vec<String> {
        text.as_bytes().chunks(width).map(|line| String::from_utf8_lossy(line).into()).collect()
    };
    let broken = whole.into_iter().flat_map(move |text| BASE64_WIDTHS.map(|it| lines(&text, it)));
    inside.chain(broken.flatten())
}

fn in_urls(value: &str) -> impl Iterator<Item = String> {
    URL_ESCAPES.into_iter().flat_map(move |escapes| {
        let parts = || utf8_percent_encode(value, escapes);
        let lower =
            |part: &str| if part.starts_with('%') { part.to_lowercase() } else { part.into() };
        let cases: [String; 2] = [parts().collect(), parts().map(lower).collect()];
        cases.into_iter().flat_map(|form| [form.replace("%20", "+"), form])
    })
}
