//! What a tool's arguments and a slash command's words ask for.

use serde::Deserialize;
use serde_json::Value;

use super::offer::{ESTIMATE_TOOL, FOLD_TOOL, NOTE_TOOL, RESCUE_HINT, RESCUE_TOOL};
use super::values::{range, size};
use crate::config::Options;
use crate::machine::{Input, Steer, View};
use crate::model::{RECALL_TOOL, Seq};
use crate::recall::Recall;

/// No model has a smaller window, so a lower figure has lost its "k".
const LEAST_TOKENS: u64 = 1024;

pub(super) enum Order {
    Run(Input<'static>),
    /// The call itself is the note: the log holds it, and digests read it there.
    Note,
    /// Judge an error's text, and describe the session.
    Estimate(String),
    /// Take back the newest change, or all from a seq on.
    Undo(Option<Seq>),
}

const STATUS: Input = Input::Status { preview: true };
const RESCUE: Input = Input::Rescue { force: true };

/// Every tool's own arguments but recall's. Models add keys of their own, which are ignored.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Arguments {
    action: Option<String>,
    text: Option<String>,
    objective: Option<String>,
    drop: Option<bool>,
}

pub(super) fn tool(name: &str, arguments: &Value, options: &Options) -> Result<Order, String> {
    let unreadable = |error| format!("The arguments cannot be read ({error}).");
    if name == RECALL_TOOL {
        let mut recall = Recall::deserialize(arguments).map_err(unreadable)?;
        // How much comes back is not the model's to choose.
        (recall.page_bytes, recall.hits) = (None, None);
        return Ok(Order::Run(Input::Recall(recall)));
    }
    let given = Option::<Arguments>::deserialize(arguments).map_err(unreadable)?;
    let (given, checkpoint) = (given.unwrap_or_default(), &options.checkpoint.tool_name);
    let text = given.text.unwrap_or_default();
    let input = match (name, given.action.as_deref()) {
        (NOTE_TOOL, _) if text.trim().is_empty() => return Err("Give the note as `text`.".into()),
        (NOTE_TOOL, _) => return Ok(Order::Note),
        (ESTIMATE_TOOL, _) => return Ok(Order::Estimate(text)),
        (RESCUE_TOOL, None | Some("status")) => STATUS,
        (RESCUE_TOOL, Some("rescue")) => RESCUE,
        (RESCUE_TOOL, _) => return Err("The action must be status or rescue.".into()),
        (FOLD_TOOL, _) => Input::Fold { span: None },
        _ if name == checkpoint => Input::Mark {
            objective: given.objective,
        },
        _ if name != options.rewind.tool_name => {
            return Err(format!("ctxfold has no tool {name}."));
        }
        _ if given.drop == Some(true) => Input::DropMark,
        _ => Input::Rewind,
    };
    Ok(Order::Run(input))
}

pub(super) fn command(name: &str, line: &str, now: u64) -> Result<Order, String> {
    let input = match (name, line.trim()) {
        ("rescue", line) => return rescue(line, now),
        ("rescue-status", _) => STATUS,
        ("checkpoint", line) => Input::Mark {
            objective: Some(line.into()),
        },
        ("rewind", "") => Input::Rewind,
        ("rewind", line) if line.eq_ignore_ascii_case("drop") => Input::DropMark,
        ("rewind", _) => return Err("Use /rewind, or /rewind drop.".into()),
        _ => return Err(format!("ctxfold has no command /{name}.")),
    };
    Ok(Order::Run(input))
}

fn rescue(line: &str, now: u64) -> Result<Order, String> {
    let (verb, rest) = first_word(line);
    let word = rest.to_lowercase();
    let input = match (verb.to_lowercase().as_str(), word.as_str()) {
        ("", _) => RESCUE,
        ("status", _) => STATUS,
        ("limit", "auto") => Input::SetLimit { window: None, now },
        ("limit", _) => Input::SetLimit {
            window: Some(limit(rest)?),
            now,
        },
        // A host may store the answer in its log, so it outlines the messages and does not repeat them.
        ("show", "") => Input::Show(View::Outline),
        ("show", "digest") => Input::Show(View::Digest),
        ("show", "folds") => Input::Show(View::Folds),
        ("show", _) => Input::Recall(place(rest).ok_or(
            "Use /rescue show, show digest, show folds, show SEQ, show SEQ LINES (such as 42 100-140) or show FIRST-LAST.",
        )?),
        ("recall", "") => return Err("Use /rescue recall WORDS.".into()),
        ("recall", _) => Input::Recall(Recall::search(rest)),
        ("undo", "") => return Ok(Order::Undo(None)),
        ("undo", "all") => return Ok(Order::Undo(Some(Seq(0)))),
        ("undo", _) => {
            let usage = "Use /rescue undo, undo all, or undo SEQ with a fold of /rescue show folds.";
            return Ok(Order::Undo(Some(seq(rest).ok_or(usage)?)));
        }
        ("keep" | "unkeep" | "note" | "unnote", _) => Input::Steer(steer(line)?),
        _ => return Err(format!("Use /rescue {RESCUE_HINT}.")),
    };
    Ok(Order::Run(input))
}

/// `keep 12`, `note TEXT` and their like. A verb alone lists.
pub(crate) fn steer(line: &str) -> Result<Steer, String> {
    let (verb, rest) = first_word(line);
    let word = rest.to_lowercase();
    Ok(match (verb.to_lowercase().as_str(), word.as_str(), seq(rest)) {
        (_, "", _) => Steer::List,
        ("keep", _, Some(seq)) => Steer::Keep(seq),
        ("keep", "last", _) => Steer::KeepLast,
        ("keep", ..) => Steer::KeepWords(rest.into()),
        ("unkeep", _, Some(seq)) => Steer::Unkeep(seq),
        ("unkeep", "all", _) => Steer::UnkeepAll,
        ("note", ..) => Steer::Note(rest.into()),
        ("unnote", _, Some(number)) => Steer::Unnote(number.0 as usize),
        ("unnote", "all", _) => Steer::UnnoteAll,
        _ => return Err("Say `keep SEQ`, `keep last`, `keep SOME WORDS`, `unkeep SEQ|all`, `note TEXT` or `unnote NUMBER|all`.".into()),
    })
}

fn first_word(line: &str) -> (&str, &str) {
    let (word, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
    (word, rest.trim())
}

/// `show` prints a seq in brackets, and people copy them.
fn unbracketed(word: &str) -> &str {
    word.trim_matches(['[', ']'])
}

fn seq(word: &str) -> Option<Seq> {
    unbracketed(word).parse().ok().map(Seq)
}

fn limit(typed: &str) -> Result<u64, String> {
    let tokens = size(typed).ok().filter(|tokens| *tokens >= LEAST_TOKENS);
    tokens.ok_or_else(|| {
        format!(
            "Use /rescue limit N, with at least {LEAST_TOKENS} tokens (such as 32768, 32k or 1m), or /rescue limit auto."
        )
    })
}

/// Seqs, then perhaps the lines of the first, then perhaps the column at which the first of those starts.
fn place(words: &str) -> Option<Recall> {
    let mut words = words.split_whitespace();
    let (first, last) = range(unbracketed(words.next()?)).ok()?;
    let mut recall = Recall::read(Seq(first));
    recall.end_seq = (last != Some(first)).then(|| Seq(last.unwrap_or(u64::MAX)));
    if let Some(lines) = words.next() {
        let (start, end) = range(lines).ok()?;
        (recall.start_line, recall.end_line) = (Some(start), end);
    }
    recall.start_column = words.next().map(str::parse).transpose().ok()?;
    words.next().is_none().then_some(recall)
}

/// The words that [`place`] reads as this request.
pub(super) fn spelled(recall: &Recall) -> String {
    let mut words = recall.seq.unwrap_or_default().to_string();
    words.extend(recall.end_seq.map(|last| format!("-{last}")));
    words += &format!(" {}-", recall.start_line.unwrap_or(1));
    words.extend(recall.end_line.map(|last| last.to_string()));
    words.extend(recall.start_column.map(|column| format!(" {column}")));
    words
}
