//! `rescue` and `fold`.

use std::path::Path;

use ctxfold::text::Failure;
use ctxfold::{Command, Config, Count, Input, Outcome, Reason, Seq, State, Steer, Steered};
use serde_json::{Value, json};

use super::batch::Batch;
use super::hints::saved_or_how;
use crate::args::{Keeps, Logs, Measure, Save};
use crate::error::{Error, Result};
use crate::report::{Report, merged};
use crate::session::{Session, unexpected};
use crate::store::{Change, Destination, Keep, Saved};
use crate::terminal::{BAD, DIM, GOOD, bar, paint, safe, table, thousands, warn};

const BAR_COLUMNS: usize = 30;

/// What to do to each session.
pub struct Job<'a> {
    name: &'static str,
    input: Input<'static>,
    /// Done first, and saved also where nothing is folded.
    steers: Vec<Steer>,
    config: Config,
    window: Option<u64>,
    save: &'a Save,
}

impl<'a> Job<'a> {
    pub fn rescue(
        refusal: Option<String>,
        measure: &Measure,
        keeps: &Keeps,
        save: &'a Save,
    ) -> Self {
        let input = match refusal {
            Some(message) => Input::Failed(Failure {
                message,
                ..Failure::default()
            }),
            None => Input::Rescue { force: false },
        };
        Self {
            name: "rescue",
            input,
            ..Self::fold(None, measure, keeps, save)
        }
    }

    pub fn fold(
        span: Option<(Seq, Seq)>,
        measure: &Measure,
        keeps: &Keeps,
        save: &'a Save,
    ) -> Self {
        let unkeeps = keeps.unkeep.iter().map(|seq| Steer::Unkeep(Seq(*seq)));
        let keeps = keeps.keep.iter().map(|seq| Steer::Keep(Seq(*seq)));
        Self {
            name: "fold",
            input: Input::Fold { span },
            steers: unkeeps.chain(keeps).collect(),
            config: measure.settings.config(),
            window: measure.window,
            save,
        }
    }

    pub fn run_on(&self, logs: &Logs, wants_json: bool) -> Result<Report> {
        if !self.steers.is_empty() && logs.named.len() != 1 {
            return Err(Error::usage(
                "a seq belongs to one session, so --keep and --unkeep take one log",
            ));
        }
        // A damaged session may be stuck as well, so the user hears that it cannot be rescued.
        let is_needed = |log: &Path| {
            let mut session = Session::read(log, &self.config, self.window, Keep::Nothing)?;
            Ok(session.status(false)?.state <= State::Stuck)
        };
        let batch = Batch {
            verb: ("rescue", "rescued"),
            save: self.save,
            wants_json,
            is_needed: &is_needed,
            job: &|log| self.run(log),
        };
        batch.run(logs)
    }

    pub fn run(&self, log: &Path) -> Result<Report> {
        let destination = Destination::claim(log, self.save)?;
        let mut session = Session::read(log, &self.config, self.window, Keep::Chosen)?;
        let steered = self.steer(&mut session)?;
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
        let said = steered.iter().map(|steered| safe(&steered.message) + "\n");
        let mut text: String = said.collect();
        text += &account(&outcome, &saved);
        if !added.is_empty() {
            text += &saved_or_how(&saved, self.name, header.format.is_locked_by_host());
        } else if let Some(path) = &saved.saved_to {
            text += &safe(&format!("The log is copied to {path}, unchanged.\n"));
        }
        let kept = steered
            .last()
            .map(|steered| json!({ "kept": steered.kept }));
        Ok(Report::done(
            text,
            merged(fields(&outcome, &added, &saved), kept),
        ))
    }

    fn steer(&self, session: &mut Session) -> Result<Vec<Steered>> {
        let steer = |steer: &Steer| match session.run(Input::Steer(steer.clone())) {
            Command::Steered { steered } if steered.ok => Ok(steered),
            Command::Steered { steered } => Err(Error::could_not("not-kept", steered.message)),
            other => Err(unexpected(&other)),
        };
        self.steers.iter().map(steer).collect()
    }
}

/// What was done. A dry run also shows the digest.
fn account(outcome: &Outcome, saved: &Saved) -> String {
    let message = safe(&outcome.message);
    if outcome.reason != Reason::Rescued {
        return message + "\n";
    }
    let digest = match (&outcome.folded, &saved.saved_to) {
        (Some(folded), None) => paint(DIM, safe(&folded.digest)) + "\n\n",
        _ => String::new(),
    };
    format!(
        "{digest}{}\n{message}\nNothing is deleted: `ctxfold recall` reads the originals back.\n\n",
        sizes(outcome)
    )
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
