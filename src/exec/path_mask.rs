//! Keeping local paths out of what local-ci publishes.

use std::cmp::Reverse;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::PathBuf;

use crate::config::Config;
use crate::sys::paths;

/// How a line of our own starts in a step's log.
const NOTE: &[u8] = b"local-ci: ";
const CHUNK: u64 = 256 << 10;

/// Folders and what stands for each, the deepest first.
pub struct PathMask(Vec<(String, &'static str)>);

impl PathMask {
    pub fn new(config: &Config) -> Self {
        let workdirs = config.repos.iter().filter_map(|repo| repo.workdir.clone());
        let named = (workdirs.map(|dir| (dir, "<workdir>")))
            .chain([(config.state().to_owned(), "<state>")])
            .chain(paths::home().map(|home| (home, "~")));
        let spellings = |(dir, name): (PathBuf, _)| {
            dir.canonicalize().into_iter().chain([dir]).map(move |dir| (dir, name))
        };
        let mut folders: Vec<_> = (named.flat_map(spellings))
            .filter(|(dir, _)| dir.parent().is_some())
            .map(|(dir, name)| (dir.display().to_string(), name))
            .collect();
        folders.sort_by_key(|(dir, _)| Reverse(dir.len()));
        Self(folders)
    }

    /// A folder that we know gets its stand-in; any other absolute path keeps only its last name.
    pub fn apply(&self, words: &str) -> String {
        let known = self.0.iter().fold(words.to_owned(), |all, (dir, name)| all.replace(dir, name));
        let shorten = |word: &str| match word.rsplit_once('/') {
            Some((above, name)) if above.starts_with('/') => format!("…/{name}"),
            _ => word.to_owned(),
        };
        let is_border = |c: char| c.is_whitespace() || "`'\"(=,".contains(c);
        known.split_inclusive(is_border).map(shorten).collect()
    }

    /// Copies a log with our notes masked. What the step printed stays as it is.
    pub fn copy_log(&self, from: impl Read, to: &mut impl Write) -> io::Result<()> {
        let (mut from, mut chunk) = (BufReader::new(from), Vec::new());
        while from.by_ref().take(CHUNK).read_to_end(&mut chunk)? > 0 {
            from.by_ref().take(CHUNK).read_until(b'\n', &mut chunk)?;
            let mut copied = 0;
            for start in memchr::memmem::find_iter(&chunk, NOTE) {
                if start == 0 || chunk[start - 1] == b'\n' {
                    let rest = &chunk[start..];
                    let note = &rest[..memchr::memchr(b'\n', rest).unwrap_or(rest.len())];
                    to.write_all(&chunk[copied..start])?;
                    to.write_all(self.apply(&String::from_utf8_lossy(note)).as_bytes())?;
                    copied = start + note.len();
                }
            }
            to.write_all(&chunk[copied..])?;
            chunk.clear();
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn notes_lose_their_paths_wherever_a_chunk_ends() {
        let mask = PathMask(vec![("/srv/ci state".to_owned(), "<state>")]);
        for slack in 0..40 {
            let printed = format!("{} /srv/ci state\n", "x".repeat((256 << 10) - slack));
            let log = format!("{printed}local-ci: /srv/ci state/app lacks `/opt/me/tool` or a/b\n");
            let mut copy = Vec::new();
            mask.copy_log(log.as_bytes(), &mut copy).unwrap();
            assert_eq!(
                String::from_utf8(copy).unwrap().strip_prefix(&printed),
                Some("local-ci: <state>/app lacks `…/tool` or a/b\n")
            );
        }
    }
}
