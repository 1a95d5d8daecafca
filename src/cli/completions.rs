use std::io::Write;

use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;

use super::Cli;
use crate::error::Exit;
use crate::report::out;

/// Print the script that completes commands and flags in a shell
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  local-ci completions bash > ~/.local/share/bash-completion/completions/local-ci"
)]
pub struct Args {
    /// The shell
    shell: Shell,
}

impl Args {
    pub fn run(self) -> Result<Exit> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "local-ci", &mut script);
        // For bash, clap_complete spells the hyphen in our name in two ways, so no flag would complete.
        let script = String::from_utf8(script)?.replace("local__subcmd__ci", "local__ci");
        out::stdout().write_all(script.as_bytes())?;
        Ok(Exit::Ok)
    }
}
