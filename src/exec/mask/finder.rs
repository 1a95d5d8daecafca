//! Finding any of thousands of texts in output, at the speed of a pipe.

use std::ops::Range;

use aho_corasick::{AhoCorasick, AhoCorasickKind, Anchored, Input, MatchKind, StartKind};

const SAMPLE: usize = size_of::<u32>();
const HASH_BITS: u32 = 18;

/// With so many texts the matcher can skip nothing, and is several times slower than a pipe. So four
/// bytes are sampled at intervals, and it is asked only where those could be part of a text's start.
pub struct Finder {
    matcher: AhoCorasick,
    sorted: Vec<Vec<u8>>,
    pub longest: usize,
    /// Any text that is there has a sample begin in this many of its first bytes.
    interval: usize,
    /// By their hash, the samples that could.
    samples: Vec<bool>,
}

impl Finder {
    /// `None` if there are no texts. None of them is empty.
    pub fn new(whole: &[String]) -> Option<Self> {
        let mut texts: Vec<Vec<u8>> =
            whole.iter().flat_map(|it| pieces(it.as_bytes())).map(Vec::from).collect();
        texts.sort();
        texts.dedup();
        let lengths = || texts.iter().map(Vec::len);
        let (shortest, longest) = lengths().min().zip(lengths().max())?;
        // A text that is shorter than a sample could be anywhere.
        let (interval, mut samples) =
            (shortest.saturating_sub(SAMPLE) + 1, vec![shortest < SAMPLE; 1 << HASH_BITS]);
        for sample in texts.iter().flat_map(|text| text[..shortest].array_windows()) {
            samples[hash(*sample)] = true;
        }
        let matcher = (AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest))
            .start_kind(StartKind::Anchored)
            .kind(Some(AhoCorasickKind::NoncontiguousNFA))
            .prefilter(false)
            .dense_depth(1)
            .build(&texts)
            .expect("the limits on secrets are far below the matcher's");
        Some(Self { matcher, sorted: texts, longest, interval, samples })
    }

    /// The longest text at each place where one starts, in order. They may overlap.
    pub fn find<'a>(&'a self, bytes: &'a [u8]) -> impl Iterator<Item = Range<usize>> + 'a {
        let sampled = (0..bytes.len()).step_by(self.interval);
        let hits = sampled
            .filter(|&at| bytes[at..].first_chunk().is_none_or(|it| self.samples[hash(*it)]));
        let starts = hits.flat_map(|at| (at + 1).saturating_sub(self.interval)..=at);
        starts.filter_map(|start| {
            let found = self.matcher.find(Input::new(bytes).range(start..).anchored(Anchored::Yes));
            Some(found?.range())
        })
    }

    /// The first place from which the rest of `bytes` could grow into a text.
    pub fn open_end(&self, bytes: &[u8]) -> usize {
        let could_grow = |end: &[u8]| {
            end.first_chunk().is_none_or(|sample| self.samples[hash(*sample)]) && {
                let next = self.sorted.partition_point(|text| **text <= *end);
                self.sorted.get(next).is_some_and(|text| text.starts_with(end))
            }
        };
        let first = bytes.len().saturating_sub(self.longest);
        (first..bytes.len()).find(|&at| could_grow(&bytes[at..])).unwrap_or(bytes.len())
    }
}

/// Where the text is, these are, with no gap. So no look at one place takes long.
fn pieces(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    const LONGEST: usize = 256;
    text.chunks_exact(LONGEST).chain([&text[text.len().saturating_sub(LONGEST)..]])
}

fn hash(sample: [u8; SAMPLE]) -> usize {
    (u32::from_le_bytes(sample).wrapping_mul(0x9e37_79b1) >> (u32::BITS - HASH_BITS)) as usize
}
