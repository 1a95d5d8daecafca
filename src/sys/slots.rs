//! The machine's slots: each is the right to run one commit. Whoever waits for one goes before a
//! poll's backlog.

use std::fs::File;
use std::io;
use std::os::fd::AsFd;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::lock::{self, LOOK_EVERY};

/// How a step learns the id under which its run holds a slot.
const HELD_AS: &str = "LOCAL_CI_MACHINE";
/// A waiter that has not taken a free slot by then is suspended.
const TIME_TO_STEP_UP: Duration = Duration::from_secs(5);

pub struct Slots {
    state: PathBuf,
    count: usize,
}

/// A process holds at most one.
pub struct Slot {
    /// Counted from 1.
    pub number: usize,
    pub(super) lock: File,
    /// Our pid and a random number. It stands in the lock file while we hold that.
    id: String,
}

impl Slots {
    pub fn new(state: &Path, count: usize) -> Self {
        Self { state: state.to_owned(), count }
    }

    pub fn has_free(&self) -> bool {
        self.all().any(|(_, path)| !lock::is_held(&path))
    }

    /// The first that is free, since its workspaces are the warmest.
    pub fn try_take(&self) -> io::Result<Option<Slot>> {
        for (number, path) in self.all() {
            let file = fs_err::File::options().create(true).write(true).open(path)?.into_file();
            if lock::try_past_lookers(&file)? {
                return Slot::signed(number, file).map(Some);
            }
        }
        Ok(None)
    }

    /// Waits for one, however long the checks take. It calls `on_wait` once polls can see that.
    pub fn take(&self, on_wait: impl FnOnce()) -> io::Result<Slot> {
        let _place = lock::shared(&self.waiters(), TIME_TO_STEP_UP)?;
        let mut on_wait = Some(on_wait);
        loop {
            if let Some(slot) = self.try_take()? {
                return Ok(slot);
            }
            if let Some(on_wait) = on_wait.take() {
                on_wait();
            }
            std::thread::sleep(LOOK_EVERY);
        }
    }

    /// Like [`Self::try_take`], once those who wait have had theirs.
    pub fn try_take_last(&self) -> io::Result<Option<Slot>> {
        let deadline = Instant::now() + TIME_TO_STEP_UP;
        while self.has_waiters()? && Instant::now() < deadline {
            if !self.has_free() {
                return Ok(None);
            }
            std::thread::sleep(LOOK_EVERY);
        }
        self.try_take()
    }

    /// Lets those who wait go first, and then has a slot again.
    pub fn give_way(&self, slot: &mut Slot) -> io::Result<()> {
        if self.has_waiters()? {
            slot.lock.unlock()?;
            *slot = self.try_take_last()?.map_or_else(|| self.take(|| {}), Ok)?;
        }
        Ok(())
    }

    /// Whether the run that started this process holds one, so that a wait might never end.
    pub fn is_one_held_by_our_parent(&self) -> bool {
        self.all().filter(|(_, path)| lock::is_held(path)).any(|(_, path)| {
            let id = std::fs::read_to_string(path).unwrap_or_default();
            let holder = id.split('-').next().and_then(|pid| pid.parse().ok());
            // A sandbox hides the pid, and a runner that clears the environment hides the variable.
            std::env::var(HELD_AS).is_ok_and(|ours| ours == id)
                || holder.is_some_and(super::processes::is_our_ancestor)
        })
    }

    fn all(&self) -> impl Iterator<Item = (usize, PathBuf)> {
        let name =
            |number| if number == 1 { ".lock".into() } else { format!(".slot-{number}.lock") };
        (1..=self.count).map(move |number| (number, self.state.join(name(number))))
    }

    /// Waiters share a lock on this, which is how others see them.
    fn waiters(&self) -> PathBuf {
        self.state.join(".waiters.lock")
    }

    fn has_waiters(&self) -> io::Result<bool> {
        Ok(lock::try_exclusive(&self.waiters())?.is_none())
    }
}

impl Slot {
    /// The one that a poll took for this process, and gave to it as its stdin.
    pub fn handed_over(number: usize) -> io::Result<Self> {
        let lock = io::stdin().as_fd().try_clone_to_owned()?;
        nix::unistd::dup2_stdin(File::open("/dev/null")?)?;
        Self::signed(number, lock.into())
    }

    /// What every step is told.
    pub fn variables(&self) -> [(&'static str, String); 2] {
        [(HELD_AS, self.id.clone()), ("LOCAL_CI_SLOT", self.number.to_string())]
    }

    fn signed(number: usize, lock: File) -> io::Result<Self> {
        let random = super::token::random().map_err(io::Error::other)?;
        let id = format!("{:010}-{random:016x}", std::process::id());
        // On a full disk this may fail, and the run must still be recorded.
        let _ = lock.write_all_at(id.as_bytes(), 0);
        Ok(Self { number, lock, id })
    }
}
