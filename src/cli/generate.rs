use std::path::PathBuf;

use anyhow::Result;
use clap::CommandFactory;
use schemars::schema_for;

use super::Cli;
use crate::config::Config;
use crate::error::Exit;
use crate::plan::manifest::Manifest;
use crate::report::out;

/// Make the files that are derived from the code
#[derive(clap::Args)]
#[command(after_help = "Example:\n  local-ci generate man ~/.local/share/man/man1")]
pub struct Args {
    #[command(subcommand)]
    what: What,
}

#[derive(clap::Subcommand)]
enum What {
    /// Write a man page for each command into a folder
    Man { dir: PathBuf },
    /// Print the command reference as Markdown
    Reference,
    /// Print the JSON Schema of config.json
    ConfigSchema,
    /// Print the JSON Schema of .local-ci.json
    ChecksSchema,
}

impl Args {
    pub fn run(self) -> Result<Exit> {
        match self.what {
            What::Man { dir } => clap_mangen::generate_to(Cli::command(), dir)?,
            What::Reference => out::say(reference()),
            What::ConfigSchema => out::json(&schema_for!(Config))?,
            What::ChecksSchema => out::json(&schema_for!(Manifest))?,
        }
        Ok(Exit::Ok)
    }
}

fn reference() -> String {
    let mut root =
        Cli::command().disable_help_subcommand(true).disable_help_flag(true).term_width(100);
    root.build();
    let mut sections =
        vec!["# Commands\n\nThis is each command's `--help`; `make docs` writes it.".to_owned()];
    let mut waiting: Vec<clap::Command> = root.get_subcommands().cloned().collect();
    waiting.reverse();
    while let Some(mut command) = waiting.pop() {
        if command.is_hide_set() {
            continue;
        }
        let name = command.get_bin_name().unwrap_or_default().to_owned();
        if let Some(about) = command.get_long_about().cloned() {
            command = command.about(about);
        }
        sections.push(format!(
            "## {name}\n\n```text\n{}\n```",
            command.render_help().to_string().trim_end()
        ));
        waiting.extend(command.get_subcommands().cloned().collect::<Vec<_>>().into_iter().rev());
    }
    sections.join("\n\n")
}
