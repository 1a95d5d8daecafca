//! Asking the kernel what has changed in some folders, so that many looks cost no more than a few.

use std::path::{Path, PathBuf};

/// Setting a watch up and taking it down costs about as much as this many looks.
const LOOKS_BEFORE_WATCHING: usize = 6;

pub struct FolderWatch {
    root: PathBuf,
    /// Whether every writer is on this machine, where the kernel sees it.
    is_local: bool,
    looks: usize,
    watching: Option<kernel::Watching>,
}

impl FolderWatch {
    pub fn new(root: &Path, is_local: bool) -> Self {
        Self { root: root.to_owned(), is_local, looks: 0, watching: None }
    }

    /// The files that may have changed since the last call, or `None` if any may have and the caller
    /// must look at all. `folders` gives those to watch. All paths count from the root.
    pub fn changes(&mut self, folders: impl FnOnce() -> Vec<PathBuf>) -> Option<Vec<PathBuf>> {
        if let Some(watching) = &self.watching {
            let changes = watching.changes();
            self.watching.take_if(|_| changes.is_none());
            return changes;
        }
        self.looks += 1;
        if self.is_local && self.looks.is_multiple_of(LOOKS_BEFORE_WATCHING) {
            self.watching = kernel::Watching::start(&self.root, folders());
        }
        None
    }
}

/// The folders on the way to `files`, the root among them.
pub fn folders_of<'a>(files: impl Iterator<Item = &'a Path>) -> Vec<PathBuf> {
    let folders: std::collections::HashSet<&Path> =
        files.flat_map(|file| file.ancestors().skip(1)).collect();
    folders.into_iter().map(Path::to_owned).collect()
}

#[cfg(target_os = "linux")]
mod kernel {
    use std::collections::HashMap;
    use std::path::{Path, PathBuf};

    use nix::errno::Errno;
    use nix::sys::inotify::{AddWatchFlags as Flags, InitFlags, Inotify, WatchDescriptor};

    pub struct Watching {
        inotify: Inotify,
        folders: HashMap<WatchDescriptor, PathBuf>,
    }

    impl Watching {
        /// `None` if any folder cannot be watched, as when the user's limit is reached.
        pub fn start(root: &Path, folders: Vec<PathBuf>) -> Option<Self> {
            let inotify = Inotify::init(InitFlags::IN_NONBLOCK | InitFlags::IN_CLOEXEC).ok()?;
            let writes =
                Flags::IN_ALL_EVENTS - Flags::IN_ACCESS - Flags::IN_OPEN - Flags::IN_CLOSE_NOWRITE;
            let watch =
                |dir: PathBuf| Some((inotify.add_watch(&root.join(&dir), writes).ok()?, dir));
            let folders = folders.into_iter().map(watch).collect::<Option<_>>()?;
            Some(Self { inotify, folders })
        }

        /// `None` once a folder itself has changed, or events were lost.
        pub fn changes(&self) -> Option<Vec<PathBuf>> {
            let mut files = Vec::new();
            loop {
                let events = match self.inotify.read_events() {
                    Err(Errno::EAGAIN) => return Some(files),
                    events => events.ok()?,
                };
                for event in events {
                    let name = event.name.filter(|_| !event.mask.contains(Flags::IN_ISDIR))?;
                    files.push(self.folders.get(&event.wd)?.join(name));
                }
            }
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod kernel {
    use std::path::{Path, PathBuf};

    pub enum Watching {}

    impl Watching {
        pub fn start(_root: &Path, _folders: Vec<PathBuf>) -> Option<Self> {
            None
        }

        pub fn changes(&self) -> Option<Vec<PathBuf>> {
            match *self {}
        }
    }
}
