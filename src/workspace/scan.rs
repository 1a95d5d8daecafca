//! Going through every file of a tree, on all cores, to stamp it.

use std::collections::HashMap;
use std::fs::Metadata;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use fs_err as fs;

use crate::sys::stamp::FileStamp;
use crate::sys::{files, parallel};

/// Paths count from the top.
#[derive(Default)]
pub struct Scan {
    /// Outer ones first.
    pub folders: Vec<ScannedFolder>,
    /// What was not accepted. A folder stands for all that is in it.
    pub rejected: Vec<PathBuf>,
}

#[derive(Clone)]
pub struct ScannedFolder {
    pub path: PathBuf,
    pub stamp: FileStamp,
    pub files: Vec<(PathBuf, FileStamp)>,
    subfolders: Vec<PathBuf>,
    /// When an entry last came or went. `None` if that was so lately that the next change could get
    /// the same time.
    changed: Option<(i64, i64)>,
}

type Accepts<'a> = &'a (dyn Fn(&Path, FileStamp, &Metadata) -> bool + Sync);

impl Scan {
    /// Since `earlier`, only git may have been at work. It replaces a file and never writes over one,
    /// so a folder whose entries have not changed is not read again.
    pub fn of(top: &Path, earlier: &Self, accepts: Accepts<'_>) -> io::Result<Self> {
        let earlier: HashMap<&Path, &ScannedFolder> =
            earlier.folders.iter().map(|folder| (&*folder.path, folder)).collect();
        let (mut scan, mut level) = (Self::default(), vec![PathBuf::new()]);
        while !level.is_empty() {
            let shares = parallel::on_each_core(&level, |paths| {
                let mut share = Self::default();
                for path in paths {
                    share.add_folder(top, path, earlier.get(&**path).copied(), accepts)?;
                }
                Ok::<_, io::Error>(share)
            });
            level.clear();
            for share in shares {
                let share = share?;
                level.extend(share.folders.iter().flat_map(|folder| &folder.subfolders).cloned());
                scan.folders.extend(share.folders);
                scan.rejected.extend(share.rejected);
            }
        }
        Ok(scan)
    }

    pub fn files(&self) -> impl Iterator<Item = &(PathBuf, FileStamp)> {
        self.folders.iter().flat_map(|folder| &folder.files)
    }

    fn add_folder(
        &mut self,
        top: &Path,
        path: &Path,
        earlier: Option<&ScannedFolder>,
        accepts: Accepts<'_>,
    ) -> io::Result<()> {
        let place: PathBuf = top.iter().chain(path).collect();
        let Some(found) = files::if_present(fs::symlink_metadata(&place))? else { return Ok(()) };
        let (stamp, changed) = (FileStamp::new(path, &found), (found.ctime(), found.ctime_nsec()));
        if !found.is_dir() || !accepts(path, stamp, &found) {
            self.rejected.push(path.to_owned());
            return Ok(());
        }
        if let Some(same) = earlier.filter(|earlier| earlier.changed == Some(changed)) {
            self.folders.push(same.clone());
            return Ok(());
        }
        let (mut files, mut subfolders) = (Vec::new(), Vec::new());
        for entry in fs::read_dir(place)? {
            let entry = entry?;
            let path = path.join(entry.file_name());
            if entry.file_type()?.is_dir() {
                subfolders.push(path);
                continue;
            }
            let found = entry.metadata()?;
            let stamp = FileStamp::new(&path, &found);
            if accepts(&path, stamp, &found) {
                files.push((path, stamp));
            } else {
                self.rejected.push(path);
            }
        }
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs().cast_signed();
        // The coarsest disks count in twos of seconds.
        let changed = Some(changed).filter(|&(second, _)| second + 2 < now);
        self.folders.push(ScannedFolder {
            path: path.to_owned(),
            stamp,
            files,
            subfolders,
            changed,
        });
        Ok(())
    }
}
