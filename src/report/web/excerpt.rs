//! The part of a log that a page shows: numbered, coloured lines from its start and its end.

use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use ansi_to_tui::IntoText;
use anyhow::Result;
use fs_err::File;
use ratatui::style::{Color, Modifier, Style};

use crate::report::ansi;
use crate::sys::files;

/// A part of an excerpt may take this many bytes for each line that it may have.
const BYTES_PER_LINE: usize = 256;

/// How many lines to show from each end.
#[derive(Clone, Copy)]
pub struct Extent {
    head: usize,
    tail: usize,
}

#[derive(Default)]
pub struct Excerpt {
    pub head: Vec<Line>,
    /// Whether anything is left out between the two.
    pub is_cut: bool,
    pub tail: Vec<Line>,
}

pub struct Line {
    pub number: usize,
    pub spans: Vec<Span>,
}

pub struct Span {
    pub text: String,
    pub css: String,
}

impl Extent {
    pub const LONG: Self = Self { head: 200, tail: 1500 };
    pub const SHORT: Self = Self { head: 50, tail: 200 };
}

impl Excerpt {
    /// Takes the same memory for a file of any size.
    pub fn of(path: &Path, limits: Extent) -> Result<Self> {
        let (size, count) = measure(path)?;
        let (head_bytes, tail_bytes) = (limits.head * BYTES_PER_LINE, limits.tail * BYTES_PER_LINE);
        let mut start = Vec::new();
        File::open(path)?.take((head_bytes + tail_bytes) as u64).read_to_end(&mut start)?;
        if count <= limits.head + limits.tail && start.len() >= size {
            return Ok(Self { head: numbered(&split(&start), 1)?, ..Self::default() });
        }
        // The head and the tail must not both show the same bytes.
        let mut head = split(&start[..start.len().min(head_bytes)]);
        head.truncate(limits.head);
        let after_head = size.saturating_sub(head.iter().map(|line| line.len()).sum());
        let end = files::tail(path, after_head.min(tail_bytes) as u64)?;
        let lines = split(&end);
        let tail = &lines[lines.len().saturating_sub(limits.tail)..];
        let first = (count + 1).saturating_sub(tail.len());
        head.truncate(first.saturating_sub(1));
        Ok(Self { head: numbered(&head, 1)?, is_cut: true, tail: numbered(tail, first)? })
    }
}

/// The file's bytes and lines.
fn measure(path: &Path) -> Result<(usize, usize)> {
    let mut file = BufReader::with_capacity(128 << 10, File::open(path)?);
    let (mut size, mut breaks, mut is_mid_line) = (0, 0, false);
    while let chunk @ [.., last] = file.fill_buf()? {
        let length = chunk.len();
        breaks += memchr::memchr_iter(b'\n', chunk).count();
        (size, is_mid_line) = (size + length, *last != b'\n');
        file.consume(length);
    }
    Ok((size, breaks + usize::from(is_mid_line)))
}

fn split(bytes: &[u8]) -> Vec<&[u8]> {
    bytes.split_inclusive(|&byte| byte == b'\n').collect()
}

fn numbered(lines: &[&[u8]], first: usize) -> Result<Vec<Line>> {
    // Read as one text, since a colour lasts until it is changed.
    let safe: String = lines.iter().map(|line| with_colours_kept(line) + "\n").collect();
    let styled = safe.into_text()?.lines.into_iter().take(lines.len());
    let line = |(line, number): (ratatui::text::Line<'_>, usize)| {
        let spans = line.spans.into_iter().filter(|span| !span.content.is_empty());
        let spans =
            spans.map(|span| Span { css: css(span.style), text: span.content.into_owned() });
        Line { number, spans: spans.collect() }
    };
    Ok(styled.zip(first..).map(line).collect())
}

/// A line that only changes the colour shows nothing, and the lines after it need that change.
fn with_colours_kept(line: &[u8]) -> String {
    match ansi::final_form(line) {
        shown if shown.is_empty() => {
            ansi::Sanitiser::default().feed(line).replace(['\r', '\n'], "")
        }
        shown => shown,
    }
}

fn css(style: Style) -> String {
    let modifiers = [
        (Modifier::BOLD, "font-weight:700"),
        (Modifier::DIM, "opacity:.7"),
        (Modifier::ITALIC, "font-style:italic"),
        (Modifier::UNDERLINED, "text-decoration:underline"),
    ];
    let set = modifiers.into_iter().filter(|&(modifier, _)| style.add_modifier.contains(modifier));
    // Plain text on a coloured ground is dark, since the palette is light.
    let ground = style.bg.and_then(colour).filter(|_| style.bg != Some(Color::Black));
    let colours = match ground {
        Some(ground) => Some(format!("background:{ground};color:var(--log)")),
        None => style.fg.and_then(colour).map(|ink| format!("color:{ink}")),
    };
    set.map(|(_, rule)| rule.to_owned()).chain(colours).collect::<Vec<_>>().join(";")
}

fn colour(colour: Color) -> Option<String> {
    let named = match colour {
        Color::Reset => return None,
        Color::Rgb(red, green, blue) => return Some(format!("rgb({red} {green} {blue})")),
        Color::Indexed(grey @ 232..) => {
            return Some(format!("hsl(0 0% {}%)", 50 + 2 * (grey - 232)));
        }
        Color::Indexed(cube @ 16..) => {
            let level = |place: u8| 80 + (cube - 16) / place % 6 * 35;
            return Some(format!("rgb({} {} {})", level(36), level(6), level(1)));
        }
        Color::Indexed(basic) => basic % 8,
        Color::Black | Color::DarkGray => 0,
        Color::Red | Color::LightRed => 1,
        Color::Green | Color::LightGreen => 2,
        Color::Yellow | Color::LightYellow => 3,
        Color::Blue | Color::LightBlue => 4,
        Color::Magenta | Color::LightMagenta => 5,
        Color::Cyan | Color::LightCyan => 6,
        Color::Gray | Color::White => 7,
    };
    Some(format!("var(--c{named})"))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(128))]

        #[test]
        fn each_line_shown_has_its_own_number_and_the_last_is_there(
            lengths in prop::collection::vec(prop_oneof![0..3_usize, 0..900_usize], 1..12),
            code in "(\x1b\\[[0-9;:]{0,9}m)?",
        ) {
            let letter = |number: usize| char::from(b'a' + u8::try_from(number).unwrap());
            let line = |(length, number)| format!("{code}{}\n", letter(number).to_string().repeat(length));
            let file = tempfile::NamedTempFile::new().unwrap();
            std::fs::write(&file, lengths.iter().copied().zip(1..).map(line).collect::<String>()).unwrap();

            let excerpt = Excerpt::of(file.path(), Extent { head: 2, tail: 3 }).unwrap();
            let shown: Vec<&Line> = excerpt.head.iter().chain(&excerpt.tail).collect();
            prop_assert!(shown.is_sorted_by(|a, b| a.number < b.number));
            prop_assert_eq!(shown.last().unwrap().number, lengths.len());
            for Line { number, spans } in shown {
                let text: String = spans.iter().map(|span| span.text.as_str()).collect();
                let whole = letter(*number).to_string().repeat(lengths[number - 1]);
                prop_assert!(text == whole || (excerpt.is_cut && whole.contains(text.trim_matches(|c| c != letter(*number)))));
            }
        }
    }
}
