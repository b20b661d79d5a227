//! How results read: for the model, and for the person who typed a command.

use serde::Serialize;
use serde_json::{Value, json};

use super::grammar::spelled;
use super::notice::{plain, rewound};
use crate::budget::Detection;
use crate::machine::{Command, Machine, Status, View};
use crate::model::Seq;
use crate::recall::Recalled;
use crate::session::Log;
use crate::text::Failure;

/// The result of a [`Call`](super::Call).
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[non_exhaustive]
pub struct Answer {
    /// Whether it did what was asked.
    pub ok: bool,
    /// What the caller reads.
    pub text: String,
    /// Images that follow the text, as the host's own blocks.
    #[cfg_attr(test, ts(type = "object[]"))]
    pub images: Vec<Value>,
    /// A tool's result, for a script that has called it.
    #[cfg_attr(test, ts(type = "object"))]
    pub value: Value,
    /// The command that ended its exchange, if there was one.
    pub ending: Option<Command>,
    /// What a shell that can reload its session is to take back. Any other shows `text`, which says how.
    pub undo: Option<Undo>,
}

/// A request for [`Program::undo`](crate::hosts::Program::undo).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[non_exhaustive]
pub struct Undo {
    /// Every change from this seq on; otherwise the newest.
    pub from: Option<Seq>,
}

impl Answer {
    fn new(ok: bool, text: impl Into<String>, value: impl Serialize) -> Self {
        Self {
            ok,
            text: text.into(),
            images: Vec::new(),
            value: json!(value),
            ending: None,
            undo: None,
        }
    }

    fn said(ok: bool, text: impl Into<String>) -> Self {
        Self::new(ok, text, json!({ "ok": ok }))
    }

    /// Figures read best as they are.
    fn figures(ok: bool, value: Value) -> Self {
        Self::new(ok, format!("```json\n{value}\n```"), value)
    }

    pub(super) fn refusal(cause: String) -> Self {
        Self::new(false, &cause, json!({ "ok": false, "error": cause }))
    }

    pub(super) fn noted() -> Self {
        Self::said(true, "Noted.")
    }

    pub(super) fn estimate(message: String, machine: &mut Machine, log: &dyn Log) -> Self {
        let failure = Failure {
            message,
            ..Failure::default()
        };
        let detected = Detection::of(&failure, machine.config().classifier());
        let session = figures_of(&machine.status(Some(log)));
        Self::figures(
            true,
            json!({ "ok": true, "detected": detected, "session": session }),
        )
    }

    pub(super) fn undo(from: Option<Seq>, machine: &mut Machine, log: &dyn Log) -> Self {
        let folds = machine.show(View::Folds, log).folds;
        let chosen = match from {
            _ if folds.is_empty() => return Self::refusal(NOTHING_TO_UNDO.into()),
            None => String::new(),
            Some(Seq(0)) => " --all".into(),
            Some(seq) if folds.iter().any(|fold| fold.seq == seq) => format!(" --to {seq}"),
            Some(seq) => {
                return Self::refusal(format!(
                    "Seq {seq} is no fold. /rescue show folds lists them."
                ));
            }
        };
        let id = shell_word(machine.status(None).session_id);
        let text = format!(
            "This host cannot take a fold back while it has the session open. Quit it, then run:\n\n    ctxfold undo {id}{chosen} --in-place"
        );
        Self {
            undo: Some(Undo { from }),
            ..Self::said(false, text)
        }
    }

    /// `None` if the exchange goes on.
    pub(super) fn for_the_model(command: &Command) -> Option<Self> {
        Some(match command {
            Command::Status { status } => Self::figures(true, figures_of(status)),
            Command::Done { outcome } => Self::figures(outcome.ok, json!(outcome)),
            Command::Recalled { recalled } => Self {
                images: recalled
                    .page
                    .iter()
                    .flat_map(|it| it.images.clone())
                    .collect(),
                ..Self::new(recalled.ok, recalled.to_string(), recalled)
            },
            Command::Marks {
                latest: Some(mark), ..
            } => {
                let value = json!({ "id": mark.id, "logLength": mark.log_length });
                Self::new(true, format!("Checkpoint {} is set.", mark.id), value)
            }
            Command::MarkDropped { mark, message } => {
                Self::new(true, message, json!({ "mark": mark, "message": message }))
            }
            _ => return Self::for_the_user(command),
        })
    }

    /// `None` if the exchange goes on.
    pub(super) fn for_the_user(command: &Command) -> Option<Self> {
        Some(match command {
            Command::Status { status } => Self::said(true, status.summary.join("\n")),
            Command::Done { outcome } => Self::said(outcome.ok, plain(outcome)),
            Command::Recalled { recalled } => Self::said(recalled.ok, read_by_hand(recalled)),
            Command::Shown { shown } => Self::said(true, shown.to_string()),
            Command::Steered { steered } => Self::said(steered.ok, &steered.message),
            Command::Marks {
                latest: Some(mark), ..
            } => Self::said(
                true,
                format!(
                    "Checkpoint {} is set. /rewind folds what the agent does from here into a report.",
                    mark.id
                ),
            ),
            Command::MarkDropped { mark, message } => Self::said(mark.is_some(), message),
            Command::Rewound { rewound: it } => Self::new(true, rewound(it), it),
            Command::RewindFailed { message, .. } => Self::refusal(message.clone()),
            Command::Marks { .. } | Command::Pass { .. } => {
                Self::refusal("The session moved on meanwhile. Try again.".into())
            }
            _ => return None,
        })
    }
}

const NOTHING_TO_UNDO: &str =
    "Nothing has been folded in this session, so there is nothing to undo.";

/// A session's id is any text, and the person will paste it into a shell.
fn shell_word(id: String) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
    if id.chars().all(is_plain) {
        id
    } else {
        format!("'{}'", id.replace('\'', r"'\''"))
    }
}

/// A model has every figure, so the sentences about them would only cost tokens.
fn figures_of(status: &Status) -> Value {
    let mut figures = json!(status);
    if let Some(fields) = figures.as_object_mut() {
        fields.retain(|name, _| name != "summary");
        fields.insert("ok".into(), true.into());
    }
    figures
}

/// A person has slash commands, where the model has a tool's arguments.
fn read_by_hand(recalled: &Recalled) -> String {
    let Some(page) = &recalled.page else {
        let how = recalled.hits.first();
        let how = how.map(|hit| format!("\nTo read the first: /rescue show {}", hit.seq));
        return format!("{recalled}{}", how.unwrap_or_default());
    };
    let next = page.next.as_ref();
    let next = next.map(|next| format!("\n\nIt goes on: /rescue show {}", spelled(next)));
    format!("{}{}", page.text.trim_end(), next.unwrap_or_default())
}
