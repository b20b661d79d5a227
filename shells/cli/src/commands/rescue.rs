//! `rescue` and `fold`.

use std::path::Path;

use ctxfold::text::Failure;
use ctxfold::{Command, Config, Count, Input, Outcome, Reason, Seq, State, Steer, Steered};
use serde_json::{Value, json};

use super::batch::{Batch, Need};
use super::hints::{saved_or_how, window_below, window_hint, window_wanted};
use crate::args::{Keeps, Logs, Measure, Save};
use crate::error::{Error, Result};
use crate::report::{Report, merged};
use crate::session::{self, File, Session, unexpected};
use crate::store::{Destination, Keep, Saved};
use crate::terminal::{BAD, DIM, GOOD, bar, counted, paint, safe, table, thousands};

const BAR_COLUMNS: usize = 30;
const UNCHECKED: &str =
    "A log of this size is searched for damage only before it is written, or by `ctxfold check`.\n";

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
        let need = |log: &Path| {
            let mut session = session::open(log, &self.config, self.window, Keep::Nothing)?;
            let status = session.status(false)?;
            Ok(match status.state {
                // A damaged session is no less stuck for its user, who hears why it is not rescued.
                State::Damaged | State::Stuck => Need::Job,
                _ => status.unresolved.map_or(Need::Nothing, Need::Mention),
            })
        };
        let batch = Batch {
            verb: ("rescue", "rescued"),
            save: self.save,
            wants_json,
            host: None,
            need: &need,
            job: &|log| self.run(log, wants_json),
        };
        batch.run(logs)
    }

    pub fn run(&self, log: &Path, wants_json: bool) -> Result<Report> {
        let destination = Destination::claim(log, self.save)?;
        let mut session = session::open(log, &self.config, self.window, Keep::Chosen)?;
        let steered = self.steer(&mut *session)?;
        let outcome = match session.run(self.input.clone()) {
            Command::Done { outcome }
            | Command::Retry { outcome }
            | Command::Pass {
                outcome: Some(outcome),
            } => outcome,
            other => return Err(unexpected(&other)),
        };
        let file = session.file();
        let is_rescue = !matches!(self.input, Input::Fold { .. });
        if let Some(why) = window_wanted(&outcome.window, &file).filter(|_| is_rescue) {
            return Err(Error::could_not("no-window", why));
        }
        // Where the file states no limit, only the refusal can show that the given window is too large.
        if outcome.reason == Reason::Fits && self.window.is_some() && file.why_no_limit.is_some() {
            let status = session.status(false)?;
            if status.unresolved.is_some() && status.detected.is_some_and(|it| it.overflow) {
                let refused = outcome.before.tokens;
                let message = format!(
                    "The session fits that window, yet the server refused its {} tokens. {}",
                    thousands(refused),
                    window_below(refused)
                );
                return Err(Error::could_not("no-window", message));
            }
        }
        if !outcome.is_settled() {
            let fields = fields(&outcome, Vec::new(), &Saved::default());
            return Ok(Report::new(false, safe(&outcome.message) + "\n", fields));
        }

        let is_dry_run = matches!(destination, Destination::Nowhere);
        let is_checked = !(is_dry_run && file.is_slow_to_check);
        // Any write lays the rows out afresh. Without one, the file stays as the host refuses it.
        let is_left_as_it_is = !session.is_changed() && self.save.output.is_none();
        let fault = match file.damage {
            Some(damage) if is_left_as_it_is => Some(damage.into()),
            _ if is_checked => session.fault()?,
            _ => None,
        };
        if let Some(fault) = fault {
            let message = format!("The log is damaged: {fault}. Run `ctxfold repair` first.");
            return Err(Error::could_not("damaged", message));
        }
        let saved = session.save(&destination)?;

        let said = steered.iter().map(|steered| safe(&steered.message) + "\n");
        let mut text: String = said.collect();
        if file.is_request && !steered.is_empty() {
            text += "A request body records nothing, so that holds for this run only.\n";
        }
        text += &account(&outcome, &saved, &file);
        if outcome.reason == Reason::Fits {
            text += window_hint(&outcome.window);
        }
        if !is_checked {
            text += UNCHECKED;
        }
        if session.is_changed() {
            text += &saved_or_how(&saved, self.name, file.open_unseen_in);
        } else if let Some(path) = &saved.saved_to {
            text += &safe(&format!("It is copied to {path}, unchanged.\n"));
        }
        let kept = steered.last().map(|last| json!({ "kept": last.kept }));
        // A fold's rows list every seq that it replaces, and take long to parse.
        let events = if wants_json {
            session.added()
        } else {
            Vec::new()
        };
        let fields = fields(&outcome, events, &saved);
        let fields = merged(fields, json!({ "checked": is_checked }));
        Ok(Report::done(text, merged(fields, kept.into())))
    }

    fn steer(&self, session: &mut dyn Session) -> Result<Vec<Steered>> {
        let steer = |steer: &Steer| match session.run(Input::Steer(steer.clone())) {
            Command::Steered { steered } if steered.ok => Ok(steered),
            Command::Steered { steered } => Err(Error::could_not("not-kept", steered.message)),
            other => Err(unexpected(&other)),
        };
        self.steers.iter().map(steer).collect()
    }
}

/// What was done. A dry run also shows the digest.
fn account(outcome: &Outcome, saved: &Saved, file: &File) -> String {
    let message = safe(&outcome.message);
    if outcome.reason != Reason::Rescued {
        return message + "\n";
    }
    let digest = match (&outcome.folded, &saved.saved_to) {
        (Some(folded), None) => paint(DIM, safe(&folded.digest)) + "\n\n",
        _ => String::new(),
    };
    let originals = if file.is_request {
        "The originals are only in the old file: keep it, and `ctxfold recall` reads them from there."
    } else {
        "Nothing is deleted: `ctxfold recall` reads the originals back."
    };
    format!("{digest}{}\n{message}\n{originals}\n\n", sizes(outcome))
}

fn fields(outcome: &Outcome, events: Vec<Value>, saved: &Saved) -> Value {
    let digest = outcome.folded.as_ref().map(|folded| &folded.digest);
    let written = Value::from_iter([("digest", json!(digest)), ("events", events.into())]);
    merged(merged(json!(outcome), json!(saved)), written)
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
            counted(nodes, "message"),
        ]
    };
    let rows = [row("before", outcome.before), row("after", outcome.after)];
    table(rows, &[2, 3, 4])
}
