//! The files that a step answers in: `GITHUB_ENV`, `GITHUB_OUTPUT` and their like.

use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use fs_err as fs;

use crate::text;
use crate::workflow::answers::Answers;

/// By their names in the `github` context.
pub const KINDS: [&str; 5] = ["env", "output", "path", "state", "step_summary"];

const LONGEST: u64 = 16 << 20;
/// GitHub's limit.
const LONGEST_SUMMARY: u64 = 1 << 20;

/// Those of one command.
pub struct Exchange {
    /// What each name starts with.
    stem: String,
}

impl Exchange {
    /// `number` is another for each command of the job.
    pub fn open(folder: &Path, number: usize) -> io::Result<Self> {
        let exchange = Self { stem: folder.join(format!("{number}-")).display().to_string() };
        KINDS.iter().try_for_each(|kind| exchange.write(kind, "").map(drop))?;
        Ok(exchange)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        format!("{}{name}", self.stem).into()
    }

    /// It follows no link that a step may have left, which could lead out of a sandbox.
    pub fn write(&self, name: &str, content: &str) -> io::Result<PathBuf> {
        let path = self.path(name);
        fs::File::create_new(&path)?.write_all(content.as_bytes())?;
        Ok(path)
    }

    /// The error is why the step fails.
    pub fn answers(&self) -> Result<Answers, String> {
        let pairs = |kind: &str| {
            let pairs = parse(&self.read(kind, LONGEST)?);
            pairs.map_err(|fault| format!("{}: {fault}", variable(kind)))
        };
        let path = self
            .read("path", LONGEST)?
            .lines()
            .filter(|it| !it.is_empty())
            .map(String::from)
            .collect();
        Ok(Answers { env: pairs("env")?, outputs: pairs("output")?, state: pairs("state")?, path })
    }

    /// The error is why there is none.
    pub fn summary(&self) -> Result<String, String> {
        self.read("step_summary", LONGEST_SUMMARY)
    }

    fn read(&self, kind: &str, limit: u64) -> Result<String, String> {
        let (path, mut bytes) = (self.path(kind), Vec::new());
        match path.symlink_metadata() {
            Ok(found) if !found.is_file() => {
                return Err(format!("{} is no plain file", variable(kind)));
            }
            Ok(found) if found.len() > limit => {
                return Err(format!("{} is over {} MiB", variable(kind), limit >> 20));
            }
            Ok(found) if found.len() > 0 => {
                let read =
                    fs::File::open(path).and_then(|file| file.take(limit).read_to_end(&mut bytes));
                read.map_err(|error| error.to_string())?;
            }
            _ => {}
        }
        Ok(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').to_owned())
    }
}

pub fn variable(kind: &str) -> String {
    format!("GITHUB_{}", kind.to_uppercase())
}

/// A line is `name=value` or opens `name<<MARK`, whichever sign comes first.
fn parse(content: &str) -> Result<Vec<(String, String)>, String> {
    let (mut pairs, mut lines) = (Vec::new(), content.split('\n'));
    while let Some(line) = lines.find(|line| !line.is_empty()) {
        let opening = line.split_once("<<").filter(|(name, _)| !name.contains('='));
        let (name, value) = match (opening, line.split_once('=')) {
            (Some((name, mark)), _) if !name.is_empty() && !mark.is_empty() => {
                let length = lines.clone().position(|line| line == mark);
                let length = length.ok_or_else(|| {
                    format!("no line `{}` ends `{name}`", text::shorten(mark, 60))
                })?;
                let value = lines.by_ref().take(length).collect::<Vec<_>>().join("\n");
                lines.next();
                (name, value)
            }
            (None, Some((name, value))) if !name.is_empty() => (name, value.to_owned()),
            _ => {
                return Err(format!(
                    "`{}` is neither `name=value` nor `name<<MARK`",
                    text::shorten(line, 60)
                ));
            }
        };
        pairs.push((name.to_owned(), value));
    }
    Ok(pairs)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(1024))]

        #[test]
        fn what_is_written_in_either_form_reads_back(
            pairs in prop::collection::vec(("[a-c]{1,3}", "[a=< é\r\n]{0,9}"), 0..5),
        ) {
            let entry = |(name, value): &(String, String)| {
                if value.contains('\n') { format!("{name}<<E=F\n{value}\nE=F\n\n") } else { format!("{name}={value}\n") }
            };
            prop_assert_eq!(parse(&pairs.iter().map(entry).collect::<String>()), Ok(pairs));
        }

        #[test]
        fn any_jumble_gives_named_values_or_a_reason(content in "[a=<\n]{0,24}") {
            prop_assert!(parse(&content).into_iter().flatten().all(|(name, _)| !name.is_empty()));
        }
    }
}
