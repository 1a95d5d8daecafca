//! docker or podman, and the removal of what a job had it start.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;

use crate::store::Store;
use crate::sys::lock::PassingLock;
use crate::sys::{Cmd, files};

const TIMEOUT: Duration = Duration::from_mins(1);
const LABEL: &str = "local-ci.job";

#[derive(Debug, Clone, Copy)]
pub struct ContainerRuntime {
    program: &'static str,
    /// podman runs no health check by itself unless it has systemd. It may be called `docker`.
    pub is_podman: bool,
}

/// The containers and the network of one job, which all carry one label. A locked file stands for them
/// from before the first is made, so that they are found even after a kill.
pub struct ContainerSet {
    pub runtime: ContainerRuntime,
    pub name: String,
    note: Option<PassingLock>,
}

impl ContainerRuntime {
    const PROGRAMS: [&str; 2] = ["docker", "podman"];

    /// The first that answers.
    pub fn find() -> Option<Self> {
        Self::PROGRAMS.into_iter().find_map(|program| {
            let words = Self { program, is_podman: false }.cmd(["info"]).answer().ok()??;
            Some(Self {
                program,
                is_podman: program == "podman" || words.contains("buildahVersion"),
            })
        })
    }

    pub fn cmd<'a>(self, args: impl IntoIterator<Item = &'a str>) -> Cmd {
        let mut args = args.into_iter().peekable();
        let name = format!("{} {}", self.program, args.peek().unwrap_or(&""));
        Cmd::new(self.program).named(name).args(args).dir("/").timeout(TIMEOUT)
    }
}

impl ContainerSet {
    pub fn new(store: &Store, runtime: ContainerRuntime) -> Result<Self> {
        let name = format!("local-ci-{:016x}", getrandom::u64().map_err(anyhow::Error::msg)?);
        let path = notes(store).join(format!("{name}.{}", runtime.program));
        files::create_parent(&path)?;
        Ok(Self { runtime, name, note: PassingLock::take(&path, true)? })
    }

    /// The option that makes a container or a network one of these.
    pub fn label(&self) -> String {
        format!("--label={LABEL}={}", self.name)
    }

    fn remove(&self) -> Result<()> {
        let filter = format!("--filter=label={LABEL}={}", self.name);
        let kinds: [(&[&str], &[&str]); 2] = [
            (&["ps", "--all"], &["rm", "--force", "--volumes"]),
            (&["network", "ls"], &["network", "rm"]),
        ];
        for (list, remove) in kinds {
            let cmd = |args: &[&str]| self.runtime.cmd(args.iter().copied()).outlasting_a_stop();
            let ids = cmd(list).args(["--quiet", &filter]).text()?;
            if !ids.trim().is_empty() {
                // podman would wait ten seconds for a container that ignores TERM.
                let at_once = (self.runtime.is_podman && remove[0] == "rm").then_some("--time=0");
                cmd(remove).args(at_once).args(ids.split_whitespace()).run()?;
            }
        }
        Ok(())
    }
}

/// If they cannot be removed now, a later run tries again.
impl Drop for ContainerSet {
    fn drop(&mut self) {
        if self.remove().is_err()
            && let Some(note) = self.note.take()
        {
            note.abandon();
        }
    }
}

/// Removes the containers of jobs whose process has died.
pub fn remove_abandoned(store: &Store) {
    for path in files::paths_in(&notes(store)) {
        let program =
            ContainerRuntime::PROGRAMS.into_iter().find(|it| path.extension() == Some(it.as_ref()));
        if let Some((program, note)) =
            program.and_then(|it| Some((it, PassingLock::take(&path, false).ok()??)))
        {
            let runtime = ContainerRuntime { program, is_podman: program == "podman" };
            drop(ContainerSet {
                runtime,
                name: path.file_stem().unwrap_or_default().display().to_string(),
                note: Some(note),
            });
        }
    }
}

pub fn notes(store: &Store) -> PathBuf {
    store.root().join(".services")
}
