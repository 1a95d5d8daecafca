use anyhow::{Result, bail};

use crate::error::Exit;

/// Install a timer or a hook
#[derive(clap::Args)]
pub struct Install {}

impl Install {
    #[allow(clippy::unused_self)]
    pub fn run(self) -> Result<Exit> {
        bail!("this command is not built yet")
    }
}

/// Remove a timer or a hook
#[derive(clap::Args)]
pub struct Uninstall {}

impl Uninstall {
    #[allow(clippy::unused_self)]
    pub fn run(self) -> Result<Exit> {
        bail!("this command is not built yet")
    }
}
