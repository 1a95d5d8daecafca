//! Wording shared by statuses, logs and every view.

use std::borrow::Cow;
use std::path::Path;
use std::time::{Duration, SystemTime};

/// Makes foreign text safe for one line of a terminal, a status or a TSV row.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unprintable) {
        return Cow::Borrowed(text);
    }
    let visible = |c: char| match c {
        c if !is_unprintable(c) => c,
        c if c.is_whitespace() => ' ',
        _ => char::REPLACEMENT_CHARACTER,
    };
    Cow::Owned(text.chars().map(visible).collect())
}

/// Control characters, and the marks that reorder the text around them.
pub fn is_unprintable(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Cuts `text` to at most `bytes`, marking the cut.
pub fn shorten(text: &str, bytes: usize) -> Cow<'_, str> {
    if text.len() <= bytes {
        return Cow::Borrowed(text);
    }
    let kept = text.floor_char_boundary(bytes.saturating_sub('…'.len_utf8()));
    Cow::Owned(format!("{}…", &text[..kept]))
}

/// `41s`, `2m 5s`, `1h 3m`, `4d 2h`: the two largest units.
pub fn duration(duration: Duration) -> String {
    let seconds = duration.as_secs();
    let (major, minor) = match seconds {
        0..60 => return format!("{seconds}s"),
        60..3600 => ((seconds / 60, 'm'), (seconds % 60, 's')),
        3600..86400 => ((seconds / 3600, 'h'), (seconds % 3600 / 60, 'm')),
        _ => ((seconds / 86400, 'd'), (seconds % 86400 / 3600, 'h')),
    };
    match minor.0 {
        0 => format!("{}{}", major.0, major.1),
        _ => format!("{}{} {}{}", major.0, major.1, minor.0, minor.1),
    }
}

/// Like [`duration`], with tenths below a minute: `2.1s`.
pub fn precise_duration(elapsed: Duration) -> String {
    if elapsed.as_secs() < 60 {
        format!("{:.1}s", elapsed.as_secs_f64())
    } else {
        duration(elapsed)
    }
}

/// `2027-01-02T10:25:17Z`.
pub fn timestamp(time: SystemTime) -> String {
    humantime::format_rfc3339_seconds(time).to_string()
}

/// `3m ago`.
pub fn ago(time: SystemTime) -> String {
    let elapsed = duration(time.elapsed().unwrap_or_default());
    format!("{} ago", elapsed.split(' ').next().unwrap_or_default())
}

/// `1 step`, `2 steps`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The first few names, and how many more there are.
pub fn some_of(names: &[impl AsRef<str>]) -> String {
    const SHOWN: usize = 5;
    let shown: Vec<&str> = names.iter().take(SHOWN).map(AsRef::as_ref).collect();
    match names.len() - shown.len() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// One word that a user can paste into a shell.
pub fn quoted(word: &str) -> Cow<'_, str> {
    shlex::try_quote(word).unwrap_or(Cow::Borrowed(word))
}

pub fn quoted_path(path: &Path) -> String {
    quoted(&path.to_string_lossy()).into_owned()
}

/// A relative path as part of a URL.
pub fn url_path(path: &str) -> String {
    use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
    const UNSAFE: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');
    utf8_percent_encode(path, UNSAFE).to_string()
}

/// The candidate that `word` is most likely a slip for.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    candidates
        .into_iter()
        .map(|candidate| (strsim::jaro_winkler(word, candidate), candidate))
        .filter(|(likeness, _)| *likeness > 0.8)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, candidate)| candidate)
}

/// A SHA-256 of the parts in hex, in which no part can run into the next.
pub fn digest(parts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> String {
    use sha2::Digest as _;
    let mut hasher = sha2::Sha256::new();
    for part in parts {
        hasher.update((part.as_ref().len() as u64).to_le_bytes());
        hasher.update(part);
    }
    hex(hasher.finalize().into())
}

pub fn hex(hash: [u8; 32]) -> String {
    let halves = hash.as_chunks().0;
    format!("{:032x}{:032x}", u128::from_be_bytes(halves[0]), u128::from_be_bytes(halves[1]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_keep_their_two_largest_units() {
        let worded =
            [0, 41, 60, 125, 3600, 3785, 180_000].map(|s| duration(Duration::from_secs(s)));
        assert_eq!(worded, ["0s", "41s", "1m", "2m 5s", "1h", "1h 3m", "2d 2h"]);
    }

    #[test]
    fn escape_codes_and_line_breaks_become_text() {
        assert_eq!(printable("a\tb\nc\x1b[2J\u{202e}é"), "a b c\u{fffd}[2J\u{fffd}é");
    }

    #[test]
    fn a_digest_tells_where_its_parts_end() {
        assert_ne!(digest(["ab", "c"]), digest(["a", "bc"]));
    }
}
