use std::ffi::OsString;
use std::io::{self, IsTerminal};

use anyhow::{Result, bail};
use clap::Parser;
use serde_json::json;

use crate::error::{Exit, Problem};
use crate::gate::hook::{self, Ruling};
use crate::gate::{BYPASS, Block};
use crate::report::out::{self, BOLD, PLAIN, RED};
use crate::text;

/// Stop a push after a failed check: a hook for Claude Code, or for git
///
/// It reads the result that `local-ci check` stored, and runs no checks. `local-ci install claude`
/// and `local-ci install pre-push` set it up.
#[derive(Default, Parser)]
#[command(name = "gate", bin_name = "local-ci gate", max_term_width = 100)]
#[command(
    after_help = "Example:\n  echo '{\"tool_input\": {\"command\": \"git push\"}}' | local-ci gate"
)]
pub struct Args {
    /// Read git's list of refs from stdin, not Claude Code's event
    #[arg(long)]
    pre_push: bool,
    /// The remote's name and URL, which a hook may pass on
    #[arg(hide = true, requires = "pre_push")]
    remote: Vec<OsString>,
}

/// Claude Code reads exit code 2 as "block", so no error of ours may end in it.
pub fn main() -> Exit {
    let words = std::env::args_os().skip(1);
    let parsed = if words.len() == 1 { Ok(Args::default()) } else { Args::try_parse_from(words) };
    match parsed {
        Ok(args) => args.run().unwrap_or_else(|error| {
            super::complain(&error);
            Exit::Red
        }),
        Err(error) => {
            let _ = error.print();
            Exit::ok_if(!error.use_stderr())
        }
    }
}

impl Args {
    pub fn run(self) -> Result<Exit> {
        let input = io::stdin().lock();
        if input.is_terminal() {
            bail!(Problem::failed(
                "the gate is a hook, and reads its input from stdin",
                "set it up with `local-ci install claude` or `local-ci install pre-push`",
            ));
        }
        let remote = self.remote.first().and_then(|name| name.to_str());
        match if self.pre_push { hook::pre_push(input, remote)? } else { hook::claude(input)? } {
            Ruling::Allow => Ok(Exit::Ok),
            Ruling::Unread(limit) => {
                let note = format!("local-ci: this command {limit}, so the push gate let it by");
                out::json(&json!({ "systemMessage": note }))?;
                Ok(Exit::Ok)
            }
            Ruling::Block(block) => {
                self.explain(&block);
                Ok(if self.pre_push { Exit::Red } else { Exit::Refused })
            }
        }
    }

    fn explain(&self, block: &Block) {
        // The gate rules before any of the line runs, so a check on the same line comes too late.
        let when =
            if self.pre_push { "then push again" } else { "then push in a separate command" };
        let fix = format!(
            "run `local-ci check --strict` in {} on what you mean to push, fix what it finds, {when}",
            text::quoted_path(&block.checkout()),
        );
        out::tell(out::complaint("push blocked", RED, &block.to_string()));
        out::tell(format_args!("  {} {}", out::paint(BOLD, "hint:"), out::paint(PLAIN, fix)));
        out::tell(format_args!(
            "  {} if you have looked and it is harmless, put `{BYPASS}=1` before `git push`",
            out::paint(BOLD, "bypass:"),
        ));
    }
}
