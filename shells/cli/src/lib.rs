//! The `ctxfold` command line: files, zstd, locks and the terminal around the engine.

#![deny(unsafe_code)]

mod args;
mod clock;
mod commands;
mod error;
mod home;
mod report;
mod serve;
mod session;
mod store;
mod terminal;

use std::ffi::OsString;
use std::io::{ErrorKind, Write};
use std::sync::OnceLock;

use clap::Parser;
use clap::error::ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand;

pub use crate::args::Cli;
use crate::error::{Error, Result};
use crate::report::Report;
use crate::terminal::{BAD, paint, safe, safe_json};

/// The command as it was typed, for hints that repeat it. Inside Python, the process's own arguments are others.
static ARGUMENTS: OnceLock<Vec<OsString>> = OnceLock::new();

/// Runs the one command of a process, and gives its exit code. The first argument is the program's name.
pub fn run(arguments: Vec<OsString>) -> u8 {
    let arguments = ARGUMENTS.get_or_init(|| arguments);
    let (result, wants_json) = match Cli::try_parse_from(arguments) {
        Ok(cli) => (commands::run(cli.command, cli.json), cli.json),
        Err(help) if !help.use_stderr() => help.exit(),
        Err(help) if help.kind() == DisplayHelpOnMissingArgumentOrSubcommand => help.exit(),
        // The message quotes what was typed, so it is printed here, safely.
        Err(error) => {
            let wants_json = arguments.iter().any(|argument| argument == "--json");
            (Err(Error::usage(error.to_string().trim())), wants_json)
        }
    };
    let code = match &result {
        Ok(report) => u8::from(!report.ok),
        Err(error) => error.exit_code(),
    };
    match print(result, wants_json) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            let _ = writeln!(std::io::stderr(), "error: cannot print the result: {error}");
            1
        }
        _ => code,
    }
}

fn print(result: Result<Report>, wants_json: bool) -> std::io::Result<()> {
    if wants_json {
        let json = result.map_or_else(|error| error.json(), |report| report.json);
        return writeln!(std::io::stdout(), "{}", safe_json(&json.to_string()));
    }
    match result {
        Ok(report) => {
            let mut out = anstream::stdout().lock();
            out.write_all(report.text.as_bytes())?;
            out.flush()
        }
        Err(Error { message, .. }) => {
            let message = safe(message.trim_start_matches("error: "));
            writeln!(anstream::stderr(), "{} {message}", paint(BAD, "error:"))
        }
    }
}
