//! Keeping secret values out of all that a run stores.

mod forms;

use std::io::{self, Read};
use std::sync::Arc;

use aho_corasick::{AhoCorasick, MatchKind};
use anyhow::Result;

const STARS: &str = "***";

/// It knows the values, and so has no `Debug`.
#[derive(Clone, Default)]
pub struct SecretMask(Option<Arc<Forms>>);

struct Forms {
    finder: AhoCorasick,
    sorted: Vec<String>,
    longest: usize,
    /// For each two bytes, whether a form starts with them.
    starts: Vec<bool>,
}

/// Masks output that comes in pieces, between any two of which a value may be cut.
pub struct MaskedStream {
    mask: SecretMask,
    /// The end of the output so far, while it could be the start of a value.
    held: Vec<u8>,
}

impl SecretMask {
    /// Values that are too short are left alone.
    pub fn new<'a>(values: impl IntoIterator<Item = &'a str>) -> Result<Self> {
        let mut sorted: Vec<String> = values.into_iter().flat_map(forms::of).collect();
        sorted.sort();
        sorted.dedup();
        let Some(longest) = sorted.iter().map(String::len).max() else { return Ok(Self(None)) };
        let finder =
            AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(&sorted)?;
        let mut starts = vec![false; 1 << 16];
        for form in &sorted {
            starts[pair(form.as_bytes())] = true;
        }
        Ok(Self(Some(Arc::new(Forms { finder, sorted, longest, starts }))))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    pub fn hide(&self, text: &mut String) {
        if let Some(forms) = &self.0 {
            let mut hidden = String::new();
            forms.finder.replace_all_with(text, &mut hidden, |_, _, hidden| {
                hidden.push_str(STARS);
                true
            });
            *text = hidden;
        }
    }

    /// Whether there is a value anywhere in `source`, however large that is.
    pub fn finds_in(&self, mut source: impl Read) -> io::Result<bool> {
        const PIECE: u64 = 256 << 10;
        let Some(forms) = &self.0 else { return Ok(false) };
        let mut window = Vec::new();
        while source.by_ref().take(PIECE).read_to_end(&mut window)? > 0 {
            if forms.finder.is_match(&window) {
                return Ok(true);
            }
            window.drain(..window.len().saturating_sub(forms.longest));
        }
        Ok(false)
    }

    pub fn stream(&self) -> MaskedStream {
        MaskedStream { mask: self.clone(), held: Vec::new() }
    }
}

impl Forms {
    /// The first place at or after `from` where what is left of `bytes` could grow into a form.
    fn open_end(&self, bytes: &[u8], from: usize) -> usize {
        let could_grow = |end: &[u8]| {
            (end.len() < 2 || self.starts[pair(end)]) && {
                let next = self.sorted.partition_point(|form| form.as_bytes() <= end);
                self.sorted.get(next).is_some_and(|form| form.as_bytes().starts_with(end))
            }
        };
        let first = from.max(bytes.len().saturating_sub(self.longest));
        (first..bytes.len()).find(|&at| could_grow(&bytes[at..])).unwrap_or(bytes.len())
    }

    /// Gives `sink` as much of `bytes` as is decided, masked, and says how much that was.
    fn pass_on(&self, bytes: &[u8], is_last: bool, sink: &mut dyn FnMut(&[u8])) -> usize {
        let open_end = |from| if is_last { bytes.len() } else { self.open_end(bytes, from) };
        let (mut masked, mut done, mut decided) = (Vec::new(), 0, open_end(0));
        for found in self.finder.find_iter(bytes) {
            if found.start() >= decided {
                break;
            }
            masked.extend_from_slice(&bytes[done..found.start()]);
            masked.extend_from_slice(STARS.as_bytes());
            done = found.end();
            decided = if done > decided { open_end(done) } else { decided };
        }
        for part in [&masked, &bytes[done..decided]].into_iter().filter(|part| !part.is_empty()) {
            sink(part);
        }
        decided
    }
}

impl MaskedStream {
    pub fn feed(&mut self, bytes: &[u8], sink: &mut dyn FnMut(&[u8])) {
        let Some(forms) = &self.mask.0 else { return sink(bytes) };
        if self.held.is_empty() {
            self.held.extend_from_slice(&bytes[forms.pass_on(bytes, false, sink)..]);
        } else {
            self.held.extend_from_slice(bytes);
            self.held.drain(..forms.pass_on(&self.held, false, sink));
        }
    }

    /// Once no more can come, gives what was held back.
    pub fn finish(&mut self, sink: &mut dyn FnMut(&[u8])) {
        if let Some(forms) = &self.mask.0 {
            forms.pass_on(&std::mem::take(&mut self.held), true, sink);
        }
    }
}

fn pair(bytes: &[u8]) -> usize {
    u16::from_le_bytes([bytes[0], bytes[1]]).into()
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
        let (mut stream, mut out) = (SecretMask::new(["hunter22"]).unwrap().stream(), Vec::new());
        stream.feed(b"Building... hunt", &mut |bytes| out.extend_from_slice(bytes));
        assert_eq!(out, b"Building... ");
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
            let mask = SecretMask::new(values.iter().map(String::as_str)).unwrap();
            let mut whole = text.clone();
            mask.hide(&mut whole);
            prop_assert_eq!(&streamed(&mask, &text, piece), &whole);
            prop_assert!(!values.iter().any(|value| whole.contains(value)));
            prop_assert_eq!(mask.finds_in(text.as_bytes()).unwrap(), whole != text);
        }

        #[test]
        fn a_value_is_found_in_the_base64_of_any_text_around_it(
            value in "[!-~]{8,40}", before in ".{0,5}", after in ".{0,5}",
        ) {
            let encoded = base64::prelude::BASE64_STANDARD.encode(format!("{before}{value}{after}"));
            let masked = streamed(&SecretMask::new([&*value]).unwrap(), &encoded, 7);
            prop_assert!(masked.len() + value.len() * 4 / 3 <= encoded.len() + STARS.len() + 2, "{masked}");
        }
    }
}
