//! One file for each command: arguments in, one engine call, output out.

mod add;
mod artifacts;
mod bisect;
mod cancel;
mod check;
mod completions;
mod dash;
mod doctor;
mod gate;
mod generate;
mod install;
mod log;
mod poll;
mod post;
mod prune;
mod remove;
mod repos;
mod run;
mod shared;
mod status;
mod wait;
mod web;
mod worker;

use std::io::ErrorKind;

use anyhow::Result;
use clap::{Parser, Subcommand};

use crate::error::{Exit, Problem};
use crate::report::out::{self, BOLD, PLAIN, RED};
use crate::sys::interrupt;

/// Runs a repository's checks on a machine you own, and puts the verdict on GitHub.
#[derive(Parser)]
#[command(name = "local-ci", version, max_term_width = 100)]
#[command(after_help = "Example:\n  local-ci add owner/app && local-ci install cron")]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

/// Each command's help is on its `Args`.
#[derive(Subcommand)]
enum Command {
    Poll(poll::Args),
    Run(run::Args),
    Check(check::Args),
    Status(status::Args),
    Repos(repos::Args),
    Log(log::Args),
    Artifacts(artifacts::Args),
    Wait(wait::Args),
    Cancel(cancel::Args),
    Bisect(bisect::Args),
    Dash(dash::Args),
    Web(web::Args),
    Post(post::Args),
    Prune(prune::Args),
    Add(add::Args),
    Remove(remove::Args),
    Doctor(doctor::Args),
    Install(install::Install),
    Uninstall(install::Uninstall),
    Completions(completions::Args),
    Gate(gate::Args),
    #[command(hide = true)]
    Generate(generate::Args),
    #[command(hide = true)]
    Worker(worker::Args),
}

pub fn main() -> Exit {
    // The gate has its own exit codes, and runs too often to build the parser of every command.
    if std::env::args_os().nth(1).is_some_and(|command| command == "gate") {
        return gate::main();
    }
    let command = Cli::parse().command;
    interrupt::install();
    let result = dispatch(command);
    match (interrupt::signal(), result) {
        (Some(number), _) => Exit::Signal(number),
        (None, Ok(exit)) => exit,
        (None, Err(error)) => complain(&error),
    }
}

fn dispatch(command: Command) -> Result<Exit> {
    match command {
        Command::Poll(args) => args.run(),
        Command::Run(args) => args.run(),
        Command::Check(args) => args.run(),
        Command::Status(args) => args.run(),
        Command::Repos(args) => args.run(),
        Command::Log(args) => args.run(),
        Command::Artifacts(args) => args.run(),
        Command::Wait(args) => args.run(),
        Command::Cancel(args) => args.run(),
        Command::Bisect(args) => args.run(),
        Command::Dash(args) => args.run(),
        Command::Web(args) => args.run(),
        Command::Post(args) => args.run(),
        Command::Prune(args) => args.run(),
        Command::Add(args) => args.run(),
        Command::Remove(args) => args.run(),
        Command::Doctor(args) => args.run(),
        Command::Install(args) => args.run(),
        Command::Uninstall(args) => args.run(),
        Command::Completions(args) => args.run(),
        Command::Gate(args) => args.run(),
        Command::Generate(args) => args.run(),
        Command::Worker(args) => args.run(),
    }
}

fn complain(error: &anyhow::Error) -> Exit {
    // As in `local-ci log | head`: the reader has what it wanted.
    if error.downcast_ref::<std::io::Error>().is_some_and(|io| io.kind() == ErrorKind::BrokenPipe) {
        return Exit::Ok;
    }
    out::tell(out::complaint("error", RED, &format!("{error:#}")));
    let Some(problem) = error.downcast_ref::<Problem>() else { return Exit::Red };
    out::tell(format_args!("  {} {}", out::paint(BOLD, "hint:"), out::paint(PLAIN, &problem.fix)));
    problem.kind.exit()
}
