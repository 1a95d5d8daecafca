//! Looking for words in a log, a slice at a time so that keys are still heard.

use std::ops::Range;

use anyhow::Result;
use ratatui::style::{Color, Modifier, Style};
use ratatui::text::{Line, Span};

use super::source::LogFile;
use crate::report::ansi::{self, Sanitiser};

const SLICE: u64 = 256 << 10;
pub const MATCH: Style = Style::new().fg(Color::Yellow).add_modifier(Modifier::REVERSED);

/// Words to find as they are shown. With no capital in them, case is ignored.
#[derive(Default)]
pub struct Pattern(pub String);

/// A search under way. It goes round the end of the file and stops where it began.
pub struct Scan {
    /// The start of a line, or the end of the file.
    at: u64,
    is_forward: bool,
    scanned: u64,
}

pub enum Progress {
    Searching,
    /// In the line that starts here.
    Found(u64),
    NotFound,
}

impl Pattern {
    fn matches(&self, plain: &str) -> Vec<Range<usize>> {
        if self.0.is_empty() {
            return Vec::new();
        }
        let places = self.folded(plain);
        places.match_indices(&self.0).map(|(at, words)| at..at + words.len()).collect()
    }

    /// Folding ASCII alone keeps every offset as it is.
    fn folded(&self, plain: &str) -> String {
        if self.0.contains(char::is_uppercase) { plain.into() } else { plain.to_ascii_lowercase() }
    }

    /// Whether a match starts in `range`, which holds whole lines.
    fn is_in(&self, source: &LogFile, range: Range<u64>) -> Result<bool> {
        let mut bytes = source.read(range.clone())?;
        if !bytes.ends_with(b"\n") {
            bytes.extend(source.read(range.end..range.end + self.0.len() as u64 - 1)?);
        }
        let plain = match memchr::memchr(0x1b, &bytes) {
            Some(_) => ansi::without_colour(&Sanitiser::default().feed(&bytes)).into(),
            None => String::from_utf8_lossy(&bytes),
        };
        Ok(self.folded(&plain).contains(&self.0))
    }

    /// The line with each match in the [`MATCH`] style.
    pub fn mark(&self, line: Line<'static>) -> Line<'static> {
        let matches = self.matches(&line.to_string());
        if matches.is_empty() {
            return line;
        }
        let (mut marked, mut offset) = (Line::default(), 0);
        for span in line.spans {
            let within = |at: usize| at.saturating_sub(offset).min(span.content.len());
            let mut push = |part: Range<usize>, style| {
                if !part.is_empty() {
                    marked.push_span(Span::styled(span.content[part].to_owned(), style));
                }
            };
            let mut done = 0;
            for found in &matches {
                push(done..within(found.start), span.style);
                done = within(found.end);
                push(within(found.start)..done, MATCH);
            }
            push(done..span.content.len(), span.style);
            offset += span.content.len();
        }
        marked
    }
}

impl Scan {
    pub fn new(at: u64, is_forward: bool) -> Self {
        Self { at, is_forward, scanned: 0 }
    }

    pub fn percent(&self, source: &LogFile) -> u64 {
        (100 * self.scanned / source.length().max(1)).min(100)
    }

    pub fn advance(&mut self, source: &LogFile, pattern: &Pattern) -> Result<Progress> {
        let slice = self.next_slice(source)?;
        self.scanned += slice.end - slice.start;
        let mut found = None;
        if pattern.is_in(source, slice.clone())? {
            let mut start = slice.start;
            while start < slice.end && !(self.is_forward && found.is_some()) {
                let (_, next) = source.line(start)?;
                found = pattern.is_in(source, start..next)?.then_some(start).or(found);
                start = next;
            }
        }
        Ok(match found {
            Some(start) => Progress::Found(start),
            None if self.scanned >= source.length() => Progress::NotFound,
            None => Progress::Searching,
        })
    }

    fn next_slice(&mut self, source: &LogFile) -> Result<Range<u64>> {
        let length = source.length();
        if self.is_forward {
            let start = if self.at < length { self.at } else { 0 };
            self.at =
                if start + SLICE < length { source.line_start(start + SLICE)? } else { length };
            Ok(start..self.at)
        } else {
            let end = if self.at > 0 { self.at.min(length) } else { length };
            self.at = source.line_start(end.saturating_sub(SLICE))?;
            Ok(self.at..end)
        }
    }
}
