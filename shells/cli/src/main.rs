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

use std::io::{ErrorKind, Write};
use std::process::ExitCode;

use clap::Parser;
use clap::error::ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand;

use crate::args::Cli;
use crate::error::{Error, Result};
use crate::report::Report;
use crate::terminal::{BAD, paint, safe, safe_json};

/// Two threads allocate for every row, and one frees what the other made. The system's allocator is slower at that.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let (result, wants_json) = match Cli::try_parse() {
        Ok(cli) => (commands::run(cli.command, cli.json), cli.json),
        Err(help) if !help.use_stderr() => help.exit(),
        Err(help) if help.kind() == DisplayHelpOnMissingArgumentOrSubcommand => help.exit(),
        // The message quotes what was typed, so it is printed here, safely.
        Err(error) => {
            let wants_json = std::env::args_os().any(|argument| argument == "--json");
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
            ExitCode::FAILURE
        }
        _ => ExitCode::from(code),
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
