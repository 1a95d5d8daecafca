use anyhow::Result;

use super::shared::{self, Posting};
use crate::error::Exit;
use crate::report::narrator::{Detail, Narrator};
use crate::sys::slots::Slot;

/// Check one head for a poll, in the slot that it has handed over
#[derive(clap::Args)]
pub struct Args {
    slot: usize,
    /// As JSON
    head: String,
    #[command(flatten)]
    posting: Posting,
}

impl Args {
    pub fn run(self) -> Result<Exit> {
        let config = shared::load_config()?;
        let narrator = Narrator::new(&config, Detail::Verdicts, false);
        let engine = shared::engine(&config, &narrator, self.posting.is_on())?;
        let turn = engine.take_turn(
            &serde_json::from_str(&self.head)?,
            &Slot::handed_over(self.slot)?,
            || {},
        );
        Ok(turn.exit())
    }
}
