//! A stamp of each file and folder as git had just written it. Whatever has no such stamp later is a
//! check's doing, whichever way it came about and whatever git would say of it.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::path::Path;
use std::time::SystemTime;

use anyhow::Result;
use fs_err as fs;

use super::extent::Brought;
use super::scan::Scan;
use crate::sys::files::{self, Durability};
use crate::sys::stamp::FileStamp;

/// These decide how other files are written, and git does not write those again when one changes.
const RULE_FILES: [&str; 3] = [".gitattributes", ".gitmodules", ".lfsconfig"];

pub struct Inventory {
    /// A hash of the rule files, of where the submodules are, and of how much was brought.
    pub rules: u64,
    /// Sorted.
    stamps: Vec<FileStamp>,
    /// Those of the files, each ended by a NUL.
    pub paths: Vec<u8>,
}

impl Inventory {
    /// Of a tree that git has just written.
    pub fn of(scan: &Scan, submodules: &[&Path], brought: Brought) -> Self {
        let is_rule =
            |path: &Path| RULE_FILES.iter().any(|name| path.file_name() == Some(name.as_ref()));
        let mut rules: Vec<u64> =
            scan.files().filter(|(path, _)| is_rule(path)).map(|(_, stamp)| stamp.0).collect();
        rules.sort_unstable();
        let mut hasher = DefaultHasher::new();
        (rules, submodules, brought).hash(&mut hasher);
        let folders = scan.folders.iter().map(|folder| folder.stamp);
        let mut stamps: Vec<FileStamp> =
            scan.files().map(|(_, stamp)| *stamp).chain(folders).collect();
        stamps.sort_unstable();
        let mut paths = Vec::new();
        for (path, _) in scan.files() {
            paths.extend(path.as_os_str().as_encoded_bytes());
            paths.push(0);
        }
        Self { rules: hasher.finish(), stamps, paths }
    }

    /// Reads and removes the file, so that after a kill from here on nothing is vouched for.
    pub fn take(file: &Path) -> Result<Option<Self>> {
        let Some(bytes) = files::if_present(fs::read(file))? else { return Ok(None) };
        fs::remove_file(file)?;
        Ok(Self::parse(&bytes))
    }

    pub fn save(&self, file: &Path) -> io::Result<()> {
        let stamps = self.stamps.iter().map(|stamp| stamp.0);
        let head = [self.rules, self.stamps.len() as u64, self.paths.len() as u64];
        let mut bytes: Vec<u8> =
            head.into_iter().chain(stamps).flat_map(u64::to_le_bytes).collect();
        bytes.extend(&self.paths);
        files::write_atomic(file, &bytes, Durability::Cached)
    }

    /// `None` for a file that a power cut left short.
    fn parse(bytes: &[u8]) -> Option<Self> {
        let mut numbers = bytes.as_chunks().0.iter().map(|&number| u64::from_le_bytes(number));
        let rules = numbers.next()?;
        let mut length = || usize::try_from(numbers.next()?).ok();
        let (count, size) = (length()?, length()?);
        let stamps: Vec<FileStamp> = numbers.take(count).map(FileStamp).collect();
        let paths = bytes.get(8 * (3 + stamps.len())..)?.to_vec();
        (stamps.len() == count && paths.len() == size).then_some(Self { rules, stamps, paths })
    }

    /// Rejects all in `top` that has no stamp here.
    pub fn compare(&self, top: &Path) -> io::Result<Scan> {
        let now = SystemTime::now();
        Scan::of(top, &Scan::default(), &|_, stamp, found| {
            // A source that is dated in the future would hide its next change from a build tool.
            self.stamps.binary_search(&stamp).is_ok()
                && (found.is_dir() || found.modified().is_ok_and(|written| written <= now))
        })
    }
}
