//! The command line: one file a command. Commands print; the library decides.

mod compact;
mod completions;
mod consent;
mod dashboard;
mod doctor;
mod events;
mod purge;
mod replay;
mod report;
mod serve;
mod sessions;

use crate::events::printable;
use crate::host::paths::Paths;
use clap::{Parser, Subcommand};
use std::io::{self, Write};
use std::process::ExitCode;

/// Cuts what long Pi sessions cost, and shows where the money went.
#[derive(Parser)]
#[command(name = "token-optimizer", version, arg_required_else_help = true)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Replay(replay::Arguments),
    Report(report::Arguments),
    Dashboard(dashboard::Arguments),
    Consent(consent::Arguments),
    Events(events::Arguments),
    /// Apply the retention limits now
    Compact,
    Purge(purge::Arguments),
    /// Check the installation; exit 1 if something is wrong
    Doctor,
    Completions(completions::Arguments),
    /// Run the engine on standard input and output, for the Pi extension
    Serve,
}

type Outcome = anyhow::Result<ExitCode>;

pub fn main() -> ExitCode {
    let paths = Paths::from_environment();
    let outcome = match Cli::parse().command {
        Command::Replay(arguments) => replay::run(&paths, &arguments),
        Command::Report(arguments) => report::run(&paths, &arguments),
        Command::Dashboard(arguments) => dashboard::run(&paths, &arguments),
        Command::Consent(arguments) => consent::run(&paths, &arguments),
        Command::Events(arguments) => events::run(&paths, &arguments),
        Command::Compact => compact::run(&paths),
        Command::Purge(arguments) => purge::run(&paths, &arguments),
        Command::Doctor => doctor::run(&paths),
        Command::Completions(arguments) => completions::run(&arguments),
        Command::Serve => serve::run(&paths),
    };
    outcome.unwrap_or_else(|error| {
        if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) {
            return ExitCode::SUCCESS;
        }
        complain("\x1b[1;31merror\x1b[0m", &error.to_string());
        ExitCode::from(2)
    })
}

/// Prints text that may come from a session.
fn show(text: &str) -> Outcome {
    emit(format!("{}\n", printable(text.strip_suffix('\n').unwrap_or(text))).as_bytes())
}

fn emit(bytes: &[u8]) -> Outcome {
    let mut output = io::stdout().lock();
    output.write_all(bytes).and_then(|()| output.flush())?;
    Ok(ExitCode::SUCCESS)
}

fn emit_json(value: &impl serde::Serialize) -> Outcome {
    emit((serde_json::to_string(value)? + "\n").as_bytes())
}

fn warn(text: &str) {
    complain("\x1b[1;33mwarning\x1b[0m", text);
}

/// anstream takes the colour out again for a pipe and under `NO_COLOR`.
fn complain(label: &str, text: &str) {
    let _ = writeln!(anstream::stderr(), "{label}: {}", printable(text));
}

fn failure_if(failed: bool) -> ExitCode {
    ExitCode::from(u8::from(failed))
}
