//! One file for each group of commands.

mod list;
mod recall;
mod repair;
mod rescue;
mod status;
mod text;

use clap::CommandFactory;
use ctxfold::text::Failure;
use ctxfold::{Format, Input, Seq};
use serde::Serialize;
use serde_json::{Value, json};

use crate::Report;
use crate::args::{Cli, Command};
use crate::error::{Error, Result};
use crate::store::{Saved, host_locks};
use crate::terminal::{BOLD, paint, quoted, safe};

pub fn run(command: Command, wants_json: bool) -> Result<Report> {
    match command {
        Command::List { dir } => list::list(dir),
        Command::Status(open) => status::status(&open),
        Command::Rescue { open, error, save } => {
            let refusal = error.map(|message| {
                Input::Failed(Failure {
                    message,
                    ..Failure::default()
                })
            });
            rescue::rescue(
                &open,
                refusal.unwrap_or(Input::Rescue { force: false }),
                &save,
                wants_json,
            )
        }
        Command::Fold {
            open,
            start,
            end,
            save,
        } => rescue::rescue(
            &open,
            Input::Fold {
                span: start.map(Seq).zip(end.map(Seq)),
            },
            &save,
            wants_json,
        ),
        Command::Recall {
            log,
            query,
            seq,
            lines,
            hits,
        } => recall::recall(&log, &query, seq, lines, hits),
        Command::Check { log } => repair::check(&log),
        Command::Repair { log, save } => repair::repair(&log, &save),
        Command::Classify {
            text,
            status,
            code,
            settings,
        } => text::classify(text, status, code, &settings),
        Command::Estimate { file } => text::estimate(file.as_deref()),
        Command::Excerpt { .. } | Command::Completions { .. } if wants_json => Err(Error::usage(
            "this command prints plain text; leave out --json",
        )),
        Command::Excerpt { file, tokens } => text::excerpt(file.as_deref(), tokens),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "ctxfold", &mut script);
            Ok(Report {
                text: String::from_utf8_lossy(&script).into_owned(),
                json: Value::Null,
                ok: true,
            })
        }
    }
}

/// The fields of both objects. The second's win.
fn merged(first: impl Serialize, second: impl Serialize) -> Value {
    let fields = |value| {
        if let Value::Object(fields) = value {
            fields
        } else {
            serde_json::Map::new()
        }
    };
    Value::Object(
        fields(json!(first))
            .into_iter()
            .chain(fields(json!(second)))
            .collect(),
    )
}

/// This run's own arguments, for another command on the same log.
fn command_line(name: &str, more: &str) -> String {
    let arguments = std::env::args_os()
        .skip(2)
        .map(|argument| quoted(&argument.to_string_lossy()));
    paint(
        BOLD,
        format!(
            "ctxfold {name} {}{more}",
            arguments.collect::<Vec<_>>().join(" ")
        ),
    )
}

/// Where a change went, or how to make it.
fn saved_or_how(saved: &Saved, name: &str, format: Format) -> String {
    match (&saved.saved_to, &saved.backup) {
        (Some(path), Some(backup)) => {
            safe(&format!("Saved {path}\nThe old log is kept as {backup}\n"))
        }
        (Some(path), None) => safe(&format!("Saved {path}\n")),
        (None, _) => {
            let first = if host_locks(format) {
                ""
            } else {
                ", close DSH first, then run"
            };
            format!(
                "This was a dry run. To apply it{first}:\n  {}\n",
                command_line(name, " --in-place")
            )
        }
    }
}
