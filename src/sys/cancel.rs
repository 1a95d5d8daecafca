//! A named pipe through which any process can stop a run and say why, with no pid to go stale.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::thread::{self, JoinHandle};

use nix::libc;
use nix::sys::stat::Mode;

use super::{interrupt, wakeup};
use crate::model::Outcome;

/// Each line is a reason in JSON, and an empty one ends the listening.
pub struct CancelLine {
    path: PathBuf,
    pipe: File,
    listener: Option<JoinHandle<()>>,
}

impl CancelLine {
    pub fn open(path: &Path) -> io::Result<Self> {
        nix::unistd::mkfifo(path, Mode::S_IRUSR | Mode::S_IWUSR)?;
        // Holding both ends means that a caller's leaving never reads as the end of the pipe.
        let pipe = File::options().read(true).write(true).open(path)?;
        let lines = BufReader::new(pipe.try_clone()?).lines().map_while(Result::ok);
        let listener = thread::Builder::new().spawn(move || {
            let mut reasons = lines.map_while(|line| serde_json::from_str::<Outcome>(&line).ok());
            if let Some(first) = reasons.next() {
                interrupt::set_cancelled(Some(first));
                wakeup::wake_all();
                reasons.for_each(drop);
            }
        })?;
        Ok(Self { path: path.to_owned(), pipe, listener: Some(listener) })
    }

    /// Asks the run behind `path` to end with `reason`, and says whether one was listening.
    pub fn call(path: &Path, reason: &Outcome) -> bool {
        let pipe = File::options().write(true).custom_flags(libc::O_NONBLOCK).open(path);
        let line = format!("{}\n", serde_json::json!(reason));
        pipe.and_then(|mut pipe| pipe.write_all(line.as_bytes())).is_ok()
    }
}

impl Drop for CancelLine {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.path);
        if self.pipe.write_all(b"\n").is_ok() {
            self.listener.take().map(JoinHandle::join);
        }
        interrupt::set_cancelled(None);
    }
}
