//! A file of any size, read a line at a time from any byte offset.
//!
//! A line also ends at a multiple of [`STRIDE`] when the stride before it has no line break. So no
//! line is longer than two strides, and walking back meets the same lines as walking forward.

use std::ops::Range;
use std::path::Path;

use anyhow::Result;
use fs_err::File;
use fs_err::os::unix::fs::FileExt;

use crate::report::ansi;
use crate::sys::files;

const STRIDE: u64 = 4 << 10;

pub struct LogFile {
    file: File,
    length: u64,
}

impl LogFile {
    pub fn open(path: &Path) -> Result<Option<Self>> {
        let Some(file) = files::if_present(File::open(path))? else { return Ok(None) };
        Ok(Some(Self { length: file.metadata()?.len(), file }))
    }

    pub fn length(&self) -> u64 {
        self.length
    }

    pub fn refresh(&mut self) -> Result<()> {
        self.length = self.file.metadata()?.len();
        Ok(())
    }

    /// As much of `range` as the file has.
    pub fn read(&self, range: Range<u64>) -> Result<Vec<u8>> {
        let mut bytes = vec![0; range.end.min(self.length).saturating_sub(range.start).try_into()?];
        self.file.read_exact_at(&mut bytes, range.start)?;
        Ok(bytes)
    }

    /// Where the line starts that holds the byte at `offset`.
    pub fn line_start(&self, offset: u64) -> Result<u64> {
        let stride = offset - offset % STRIDE;
        let from = stride.saturating_sub(STRIDE);
        let line_break = memchr::memrchr(b'\n', &self.read(from..offset)?);
        Ok(line_break.map_or(stride, |at| from + at as u64 + 1))
    }

    /// The line at `start`, safe to show and with its colour codes, and where the next starts.
    pub fn line(&self, start: u64) -> Result<(String, u64)> {
        let limit = (start.next_multiple_of(STRIDE) + STRIDE).min(self.length);
        let bytes = self.read(start..limit + 3)?;
        let room = limit.saturating_sub(start).try_into()?;
        // A character that a cut runs through belongs to the line that it starts in.
        let rest_of_character = |from: usize| {
            bytes[from..].iter().take(3).take_while(|&&byte| byte & 0xc0 == 0x80).count()
        };
        let (end, next) = match memchr::memchr(b'\n', &bytes[..room]) {
            Some(at) => (at, start + at as u64 + 1),
            None => (room + rest_of_character(room), limit),
        };
        Ok((ansi::final_form(&bytes[rest_of_character(0).min(end)..end]), next))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(32))]

        #[test]
        fn both_directions_meet_the_same_bounded_lines_and_lose_no_character(
            lengths in prop::collection::vec(prop_oneof![0..40_usize, 0..9000_usize], 0..8),
        ) {
            let lines: Vec<String> = lengths.iter().map(|&length| "€".repeat(length)).collect();
            let file = tempfile::NamedTempFile::new().unwrap();
            std::fs::write(&file, lines.join("\n")).unwrap();
            let source = LogFile::open(file.path()).unwrap().unwrap();

            let (mut start, mut shown) = (0, String::new());
            while start < source.length() {
                let (line, next) = source.line(start).unwrap();
                prop_assert!(next - start <= 2 * STRIDE);
                prop_assert_eq!(source.line_start(start).unwrap(), start);
                prop_assert_eq!(source.line_start(next - 1).unwrap(), start);
                shown += &line;
                start = next;
            }
            prop_assert_eq!(shown, lines.concat());
        }
    }
}
