//! Keeping secret values out of all that a run stores.

mod finder;
mod forms;

use std::io::{self, Read};
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use self::finder::Finder;
use crate::config::Secret;
use crate::sys::files;

pub(super) use forms::is_telling;

const STARS: &[u8] = b"***";
/// Room for about a thousand tokens.
const MOST_FORMS: usize = 200_000;

/// It knows the values, and so has no `Debug`. Its copies learn of each value that is added to it.
#[derive(Clone, Default)]
pub struct SecretMask(Arc<Mutex<Known>>);

#[derive(Default)]
struct Known {
    forms: Vec<String>,
    /// For all of them. It is made when it is first needed, since values come in bursts.
    finder: Option<Arc<Finder>>,
}

/// Masks output that comes in pieces, between any two of which a value may be cut.
pub struct MaskedStream {
    mask: SecretMask,
    /// The end of the output so far, while it could be the start of a value.
    held: Vec<u8>,
    /// If the last thing passed on was stars, how much of `held` they stand for too.
    starred: Option<usize>,
}

impl SecretMask {
    /// Values that are too short are left alone.
    pub fn new<'a>(values: impl IntoIterator<Item = &'a str>) -> Self {
        let forms = values.into_iter().flat_map(forms::of).collect();
        Self(Arc::new(Mutex::new(Known { forms, finder: None })))
    }

    /// For a value that a step asks to have masked, however short. Says whether there was room for it.
    pub fn add(&self, value: &str) -> bool {
        let lines = value.lines().map(str::trim).filter(|line| !line.is_empty());
        let mut known = self.known();
        let has_room = known.forms.len() < MOST_FORMS && value.len() <= Secret::LONGEST;
        if has_room {
            known.forms.extend(lines.map(String::from).chain(forms::of(value)));
            known.finder = None;
        }
        has_room
    }

    pub fn is_empty(&self) -> bool {
        self.known().forms.is_empty()
    }

    fn known(&self) -> MutexGuard<'_, Known> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn finder(&self) -> Option<Arc<Finder>> {
        let mut known = self.known();
        if known.finder.is_none() {
            known.finder = Finder::new(&known.forms).map(Arc::new);
        }
        known.finder.clone()
    }

    pub fn hide(&self, text: &mut String) {
        if let Some(finder) = self.finder() {
            let (bytes, mut hidden) = (text.as_bytes(), Vec::new());
            pass_on(bytes, finder.find(bytes), None, &mut |part| hidden.extend_from_slice(part));
            *text = String::from_utf8_lossy(&hidden).into_owned();
        }
    }

    /// Whether there is a value anywhere in `source`, however large that is.
    pub fn finds_in(&self, source: impl Read) -> io::Result<bool> {
        let Some(finder) = self.finder() else { return Ok(false) };
        files::any_piece(source, finder.longest, |piece| finder.find(piece).next().is_some())
    }

    pub fn stream(&self) -> MaskedStream {
        MaskedStream { mask: self.clone(), held: Vec::new(), starred: None }
    }
}

impl MaskedStream {
    pub fn feed(&mut self, bytes: &[u8], sink: &mut dyn FnMut(&[u8])) {
        let Some(finder) = self.mask.finder() else { return sink(bytes) };
        self.held.extend_from_slice(bytes);
        let decided = finder.open_end(&self.held);
        let found = finder.find(&self.held).take_while(|found| found.start < decided);
        self.starred = pass_on(&self.held[..decided], found, self.starred, sink);
        self.held.drain(..decided);
    }

    /// Once no more can come, gives what was held back. Much of it means a value that was cut off.
    pub fn finish(&mut self, sink: &mut dyn FnMut(&[u8])) {
        let held = std::mem::take(&mut self.held);
        let cut_off = (held.len() >= forms::TELLING_RUN).then_some(0..held.len());
        let finder = (!held.is_empty()).then(|| self.mask.finder()).flatten();
        let whole = finder.iter().flat_map(|finder| finder.find(&held));
        pass_on(&held, cut_off.into_iter().chain(whole), self.starred.take(), sink);
    }
}

/// Gives `sink` the bytes, with one row of stars for all that is `found` without a gap. `starred` and the
/// result say how far the last such row reaches: into these bytes, and into the next.
fn pass_on(
    bytes: &[u8],
    found: impl Iterator<Item = Range<usize>>,
    mut starred: Option<usize>,
    sink: &mut dyn FnMut(&[u8]),
) -> Option<usize> {
    let mut masked = Vec::new();
    for Range { start, end } in found {
        if starred < Some(start) {
            masked.extend_from_slice(&bytes[starred.unwrap_or(0)..start]);
            masked.extend_from_slice(STARS);
        }
        starred = starred.max(Some(end));
    }
    let rest = bytes.get(starred.unwrap_or(0)..).unwrap_or_default();
    [&masked, rest].into_iter().filter(|part| !part.is_empty()).for_each(sink);
    starred?.checked_sub(bytes.len())
}

#[cfg(test)]
mod tests {
    use base64::Engine as _;
    use proptest::prelude::*;

    use super::*;

    fn streamed(mask: &SecretMask, text: &str, piece: usize) -> String {
        let (mut stream, mut out) = (mask.stream(), Vec::new());
        for piece in text.as_bytes().chunks(piece) {
            stream.feed(piece, &mut |bytes| out.extend_from_slice(bytes));
        }
        stream.finish(&mut |bytes| out.extend_from_slice(bytes));
        String::from_utf8(out).unwrap()
    }

    #[test]
    fn only_what_could_start_a_value_is_held_back() {
        let (mut stream, mut out) = (SecretMask::new(["hunter22"]).stream(), Vec::new());
        stream.feed(b"Building... hunt", &mut |bytes| out.extend_from_slice(bytes));
        assert_eq!(out, b"Building... ");
    }

    #[test]
    fn a_value_is_masked_as_tools_quote_shorten_or_cut_it() {
        let key = r#"{"type": "service_account", "key": "first+line/of\nsecond+line/of"}"#;
        let url = "postgres://app:p%40ss-word@db.internal:5432/app";
        let mask = SecretMask::new([" it's <é> & b ", "pat_0123-4567-89ab-cdEf-ghij", key, url]);
        for (printed, shown) in [
            (r"+ echo 'it'\''s <é> & b'", "+ echo '***'"),
            (r"it\'s\ \<é\>\ \&\ b.", "***."),
            (r#""it's <\u00e9> & b""#, r#""***""#),
            ("<x>it's &lt;é&gt; &amp; b</x>", "<x>***</x>"),
            ("?q=it's%20%3C%C3%A9%3E%20&%20b&", "?q=***&"),
            ("'pat_01...89ab-cdEf-ghij'", "'pat_01...***'"),
            (r"it's \u003cé\u003e \u0026 b", "***"),
            (
                "password=p@ss-word host=db.internal:5432 service_account",
                "password=*** host=db.internal:5432 service_account",
            ),
            ("cannot reach postgres", "cannot reach postgres"),
            ("account first+line/of\nsecond+line/of\n", "account ***\n"),
            ("cut off at pat_0123-4567-8", "cut off at ***"),
        ] {
            assert_eq!(streamed(&mask, printed, 5), shown);
        }
    }

    #[test]
    fn a_long_value_is_one_row_of_stars_even_if_it_repeats_itself() {
        for value in
            ["a".repeat(5000), (0..1500).map(|n| n.to_string()).collect::<Vec<_>>().join(" ")]
        {
            assert_eq!(streamed(&SecretMask::new([&*value]), &format!("<{value}>"), 999), "<***>");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded(256))]

        /// Few letters, so that values overlap each other and themselves.
        #[test]
        fn where_output_is_cut_changes_nothing_and_no_value_is_left(
            values in prop::collection::vec("[ab]{6,9}", 1..4),
            text in "[ab\n]{0,200}",
            piece in 1..20_usize,
        ) {
            let mask = SecretMask::new(values.iter().map(String::as_str));
            let mut whole = text.clone();
            mask.hide(&mut whole);
            prop_assert_eq!(&streamed(&mask, &text, piece), &whole);
            prop_assert!(!values.iter().any(|value| whole.contains(value)));
            let is_there = values.iter().any(|value| text.contains(value));
            prop_assert_eq!(mask.finds_in(text.as_bytes()).unwrap(), is_there);
        }

        #[test]
        fn a_value_is_found_in_the_base64_of_any_text_around_it_wherever_lines_break(
            value in "[!-~]{8,200}", before in 0..60_usize, width in prop::sample::select(vec![64, 76]),
        ) {
            let text = format!("{}{value}{}", "\0".repeat(before), "\0".repeat(9));
            let encoded = base64::prelude::BASE64_STANDARD.encode(text);
            let lines: Vec<_> = encoded.as_bytes().chunks(width).map(String::from_utf8_lossy).collect();
            let masked = streamed(&SecretMask::new([&*value]), &lines.join("\n"), 7);
            // One character at either end has bits of a neighbour.
            prop_assert!(masked.replace(['A', '*', '=', '\n'], "").len() <= 2, "{masked}");
        }
    }
}
