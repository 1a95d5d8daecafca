//! Telling from a file's metadata alone that nothing has been done to it.

use std::fs::Metadata;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, Instant};

/// Changes with any write, move or change of mode, even one that puts the old content back. A
/// folder's leaves out what is in it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct FileStamp(pub u64);

impl FileStamp {
    pub fn new(path: &Path, found: &Metadata) -> Self {
        let mut hasher = DefaultHasher::new();
        (path.as_os_str(), found.mode(), found.uid(), found.gid()).hash(&mut hasher);
        if !found.is_dir() {
            (found.ino(), found.len(), found.mtime(), changed(found)).hash(&mut hasher);
        }
        Self(hasher.finish())
    }

    /// `None` if nothing is at `path` below `root`.
    pub fn of(root: &Path, path: &Path) -> Option<Self> {
        Some(Self::new(path, &root.join(path).symlink_metadata().ok()?))
    }
}

/// Returns once the clock of the disk that holds `dir` has moved on. That clock is coarse, and a
/// write in the same tick as the last would leave a stamp as it was.
pub fn await_next_tick(dir: &Path) -> io::Result<()> {
    let now = || Ok::<_, io::Error>(changed(&tempfile::tempfile_in(dir)?.metadata()?));
    // The coarsest disks count in twos of seconds.
    let (start, deadline) = (now()?, Instant::now() + Duration::from_secs(2));
    while now()? == start && Instant::now() < deadline {
        std::thread::sleep(Duration::from_micros(250));
    }
    Ok(())
}

fn changed(found: &Metadata) -> (i64, i64) {
    (found.ctime(), found.ctime_nsec())
}
