//! Reading a file's lines from its end, in constant memory.

use std::io;

use fs_err::File;
use fs_err::os::unix::fs::FileExt;

/// Gives the finished lines of a file, last first. An unfinished last line is left out.
pub struct LinesBackwards {
    file: File,
    /// Where `buffer` starts in the file.
    start: u64,
    buffer: Vec<u8>,
    /// How much of `buffer` is still to be read.
    end: usize,
}

impl LinesBackwards {
    pub fn new(file: File) -> io::Result<Self> {
        let start = file.metadata()?.len();
        let mut lines = Self { file, start, buffer: Vec::new(), end: 0 };
        lines.end = lines.line_start(0)?;
        Ok(lines)
    }

    /// The next line towards the start of the file, without its line break.
    pub fn previous(&mut self) -> io::Result<Option<&[u8]>> {
        if self.end == 0 {
            return Ok(None);
        }
        let start = self.line_start(1)?;
        let line = &self.buffer[start..self.end - 1];
        self.end = start;
        Ok(Some(line))
    }

    /// Where the line starts that ends `skip` bytes before `end`, reading more as needed.
    fn line_start(&mut self, skip: usize) -> io::Result<usize> {
        loop {
            if let Some(at) = memchr::memrchr(b'\n', &self.buffer[..self.end - skip]) {
                return Ok(at + 1);
            }
            if self.start == 0 {
                return Ok(0);
            }
            // Most readers want a few lines, so reads start small.
            let wanted = (self.buffer.len() * 2).clamp(4 << 10, 128 << 10).max(self.end);
            let length = usize::try_from(self.start).map_or(wanted, |left| left.min(wanted));
            self.buffer.resize(length + self.end, 0);
            self.buffer.copy_within(..self.end, length);
            self.start -= length as u64;
            self.file.read_exact_at(&mut self.buffer[..length], self.start)?;
            self.end += length;
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(64))]

        #[test]
        fn it_gives_every_finished_line_in_reverse(
            lengths in prop::collection::vec(prop_oneof![0..80_usize, 0..20_000_usize], 0..40),
            torn in 0..9000_usize,
        ) {
            let lines: Vec<String> =
                lengths.iter().enumerate().map(|(n, &length)| n.to_string().repeat(length)).collect();
            let file = tempfile::NamedTempFile::new().unwrap();
            let finished: Vec<String> = lines.iter().map(|line| format!("{line}\n")).collect();
            std::fs::write(&file, finished.concat() + &"x".repeat(torn)).unwrap();

            let mut reader = LinesBackwards::new(File::open(file.path()).unwrap()).unwrap();
            for line in lines.iter().rev() {
                prop_assert_eq!(reader.previous().unwrap(), Some(line.as_bytes()));
            }
            prop_assert_eq!(reader.previous().unwrap(), None);
        }
    }
}
