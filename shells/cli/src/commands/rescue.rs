//! `rescue` and `fold`.

use std::path::Path;

use ctxfold::text::Failure;
use ctxfold::{Command, Config, Count, Input, Outcome, Reason, Seq, State};
use serde_json::{Value, json};

use super::batch::Batch;
use super::hints::saved_or_how;
use crate::args::{Logs, Measure, Save};
use crate::error::{Error, Result};
use crate::home::locate;
use crate::report::{Report, merged};
use crate::session::{Session, unexpected};
use crate::store::{Change, Destination, Keep, Saved};
use crate::terminal::{BAD, DIM, GOOD, bar, paint, safe, table, thousands, warn};

const BAR_COLUMNS: usize = 30;

struct Job<'a> {
    name: &'static str,
    input: Input<'static>,
    config: Config,
    window: Option<u64>,
    save: &'a Save,
}

pub fn rescue(
    logs: &Logs,
    measure: &Measure,
    refusal: Option<String>,
    save: &Save,
    wants_json: bool,
) -> Result<Report> {
    let input = match refusal {
        Some(message) => Input::Failed(Failure {
            message,
            ..Failure::default()
        }),
        None => Input::Rescue { force: false },
    };
    let job = Job::new("rescue", input, measure, save);
    // A damaged session may be stuck as well, so the user hears that it cannot be rescued.
    let is_needed = |log: &Path| {
        let mut session = Session::read(log, &job.config, job.window, Keep::Nothing)?;
        Ok(session.status(false)?.state <= State::Stuck)
    };
    let batch = Batch {
        verb: ("rescue", "rescued"),
        save,
        wants_json,
        is_needed: &is_needed,
        job: &|log| job.run(log),
    };
    batch.run(logs)
}

pub fn fold(
    log: &Path,
    measure: &Measure,
    span: Option<(Seq, Seq)>,
    save: &Save,
) -> Result<Report> {
    Job::new("fold", Input::Fold { span }, measure, save).run(&locate(log)?)
}

impl<'a> Job<'a> {
    fn new(name: &'static str, input: Input<'static>, measure: &Measure, save: &'a Save) -> Self {
        Self {
            name,
            input,
            config: measure.settings.config(),
            window: measure.window,
            save,
        }
    }

    fn run(&self, log: &Path) -> Result<Report> {
        let destination = Destination::claim(log, self.save)?;
        let mut session = Session::read(log, &self.config, self.window, Keep::Chosen)?;
        let outcome = match session.run(self.input.clone()) {
            Command::Done { outcome }
            | Command::Retry { outcome }
            | Command::Pass {
                outcome: Some(outcome),
            } => outcome,
            other => return Err(unexpected(&other)),
        };
        let is_nothing_to_do = outcome.reason == Reason::NotOverflow
            || outcome.reason == Reason::NothingToFold
                && outcome.after.tokens <= outcome.window.fit_tokens;
        if !(outcome.ok || is_nothing_to_do) {
            let text = safe(&outcome.message) + "\n";
            return Ok(Report::new(
                false,
                text,
                fields(&outcome, &[], &Saved::default()),
            ));
        }

        let (file, header) = (&session.events.file, &session.header);
        let added: Vec<&[u8]> = session.events.added.iter().map(String::as_bytes).collect();
        // Any write lays the rows out afresh. Without one, the file stays as the host refuses it.
        let is_left_as_it_is = added.is_empty() && self.save.output.is_none();
        if let Some(damage) = file.damage().filter(|_| is_left_as_it_is) {
            let message = format!("DSH would refuse this log: {damage}. Run `ctxfold repair`.");
            return Err(Error::could_not("damaged", message));
        }
        let saved = destination.save(file, header, &Change::Append(&added))?;
        if saved.saved_to.is_some() && file.layout.is_torn {
            warn(
                "the log ended in the middle of a write; its whole rows are kept, as the host would keep them",
            );
        }
        let text = if added.is_empty() {
            unchanged(&outcome, &saved)
        } else {
            self.changed(&outcome, &saved, header.format.is_locked_by_host())
        };
        Ok(Report::done(text, fields(&outcome, &added, &saved)))
    }

    /// A dry run also shows the digest.
    fn changed(&self, outcome: &Outcome, saved: &Saved, has_a_lock: bool) -> String {
        let digest = match (&outcome.folded, &saved.saved_to) {
            (Some(folded), None) => paint(DIM, safe(&folded.digest)) + "\n\n",
            _ => String::new(),
        };
        format!(
            "{digest}{}\n{}\nNothing is deleted: `ctxfold recall` reads the originals back.\n\n{}",
            sizes(outcome),
            safe(&outcome.message),
            saved_or_how(saved, self.name, has_a_lock)
        )
    }
}

fn unchanged(outcome: &Outcome, saved: &Saved) -> String {
    let copied = match &saved.saved_to {
        Some(path) => format!("The log is copied to {path}, unchanged.\n"),
        None => String::new(),
    };
    safe(&format!("{}\n{copied}", outcome.message))
}

fn fields(outcome: &Outcome, added: &[&[u8]], saved: &Saved) -> Value {
    let events = added.iter().map(|row| serde_json::from_slice(row));
    let events: Vec<Value> = events.flatten().collect();
    let digest = outcome.folded.as_ref().map(|folded| &folded.digest);
    let written = json!({ "digest": digest, "events": events });
    merged(merged(outcome, saved), written)
}

fn sizes(outcome: &Outcome) -> String {
    let window = &outcome.window;
    let row = |name: &str, Count { tokens, nodes, .. }| {
        let share = (tokens + window.reserve_tokens) as f64 / window.window_tokens.max(1) as f64;
        let style = if tokens > window.fit_tokens {
            BAD
        } else {
            GOOD
        };
        vec![
            name.to_owned(),
            bar(share, BAR_COLUMNS, style),
            format!("{:.0}%", share * 100.0),
            format!("{} tokens", thousands(tokens)),
            format!("{} messages", thousands(nodes as u64)),
        ]
    };
    let rows = [row("before", outcome.before), row("after", outcome.after)];
    table(rows, &[2, 3, 4])
}
