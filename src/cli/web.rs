use anyhow::{Result, bail};

use crate::error::Exit;

/// Write the web report
#[derive(clap::Args)]
pub struct Args {}

impl Args {
    #[allow(clippy::unused_self)]
    pub fn run(self) -> Result<Exit> {
        bail!("this command is not built yet")
    }
}
