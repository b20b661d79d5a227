//! The `ctxfold` command line: files, zstd, locks and the terminal around the engine.

#![deny(unsafe_code)]

mod args;
mod commands;
mod error;
mod session;
mod store;
mod terminal;

use std::io::{ErrorKind, Write};
use std::process::ExitCode;

use clap::Parser;
use serde_json::{Value, json};

use crate::args::Cli;
use crate::error::Error;
use crate::terminal::{BAD, paint, safe};

/// What a command has to say, for a person and for a program.
pub struct Report {
    /// Text from a session in it has been through [`safe`].
    pub text: String,
    pub json: Value,
    /// False if the command could not do its job, or found faults.
    pub ok: bool,
}

fn main() -> ExitCode {
    let (result, wants_json) = match Cli::try_parse() {
        Ok(cli) => (commands::run(cli.command, cli.json), cli.json),
        Err(error)
            if error.use_stderr() && std::env::args_os().any(|argument| argument == "--json") =>
        {
            (Err(Error::usage(error.to_string().trim())), true)
        }
        Err(error) => error.exit(),
    };
    let (printed, code) = match result {
        Ok(report) => (
            if wants_json {
                print_json(&report.json)
            } else {
                print(&report.text)
            },
            u8::from(!report.ok),
        ),
        Err(Error {
            reason,
            message,
            exit,
        }) if wants_json => (
            print_json(&json!({ "ok": false, "reason": reason, "message": message })),
            exit,
        ),
        Err(error) => (
            writeln!(
                anstream::stderr(),
                "{} {}",
                paint(BAD, "error:"),
                safe(&error.message)
            ),
            error.exit,
        ),
    };
    match printed {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            let _ = writeln!(std::io::stderr(), "error: cannot print the result: {error}");
            ExitCode::FAILURE
        }
        _ => ExitCode::from(code),
    }
}

fn print(text: &str) -> std::io::Result<()> {
    let mut out = anstream::stdout().lock();
    out.write_all(text.as_bytes())?;
    out.flush()
}

fn print_json(json: &Value) -> std::io::Result<()> {
    writeln!(
        std::io::stdout().lock(),
        "{}",
        terminal::safe_json(&json.to_string())
    )
}
