//! One file for each group of commands.

mod batch;
mod hints;
mod list;
mod recall;
mod repair;
mod rescue;
mod scan;
mod show;
mod status;
mod text;
mod undo;

use clap::CommandFactory;
use ctxfold::Seq;

use self::rescue::Job;
use serde_json::Value;

use crate::args::{Cli, Command};
use crate::error::{Error, Result};
use crate::home::locate;
use crate::report::Report;
use crate::serve::serve;

pub fn run(command: Command, wants_json: bool) -> Result<Report> {
    match command {
        Command::List { dir } => list::list(dir.as_deref()),
        Command::Status { log, measure } => status::status(&log, &measure),
        Command::Show { log, part } => show::show(&log, &part),
        Command::Rescue {
            logs,
            measure,
            error,
            keeps,
            save,
        } => Job::rescue(error, &measure, &keeps, &save).run_on(&logs, wants_json),
        Command::Fold {
            log,
            measure,
            start,
            end,
            keeps,
            save,
        } => {
            let span = start.map(Seq).zip(end.map(Seq));
            Job::fold(span, &measure, &keeps, &save).run(&locate(&log)?, wants_json)
        }
        Command::Undo {
            log,
            to,
            all,
            measure,
            save,
        } => {
            let from = to.or(all.then_some(0)).map(Seq);
            undo::undo(&log, from, &measure, &save)
        }
        Command::Recall(wanted) => recall::recall(&wanted),
        Command::Check { log } => repair::check(&log),
        Command::Repair { logs, save } => repair::repair(&logs, &save, wants_json),
        Command::Serve(options) => match serve(&options, wants_json)? {},
        Command::Classify {
            text,
            status,
            code,
            encoding,
            settings,
        } => text::classify(text, status, code, &encoding, &settings),
        Command::Estimate { file, encoding } => text::estimate(file.as_deref(), &encoding),
        Command::Excerpt { .. } | Command::Completions { .. } if wants_json => Err(Error::usage(
            "this command prints plain text; leave out --json",
        )),
        Command::Excerpt {
            file,
            encoding,
            tokens,
            about,
        } => text::excerpt(file.as_deref(), &encoding, tokens, about),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "ctxfold", &mut script);
            Ok(Report::done(
                String::from_utf8_lossy(&script).into(),
                Value::Null,
            ))
        }
    }
}
