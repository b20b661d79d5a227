//! `rescue` and `fold`.

use ctxfold::{Command, Count, Input, Outcome, Reason};
use serde_json::{Value, json};

use super::{merged, saved_or_how};
use crate::Report;
use crate::args::{Open, Save};
use crate::error::Result;
use crate::session::{Session, config, unexpected};
use crate::store::{Change, Destination, Keep, Saved, locate};
use crate::terminal::{BAD, DIM, GOOD, bar, paint, safe, table, thousands, warn};

pub fn rescue(open: &Open, input: Input, save: &Save, wants_json: bool) -> Result<Report> {
    let name = if matches!(input, Input::Fold { .. }) {
        "fold"
    } else {
        "rescue"
    };
    let path = locate(&open.log)?;
    let destination = Destination::claim(&path, save)?;
    let mut session = Session::read(&path, &config(&open.settings), open.window, Keep::Chosen)?;
    let outcome = match session.run(input) {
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
    let ok = outcome.ok || is_nothing_to_do;
    let added: Vec<&[u8]> = session
        .events
        .added
        .iter()
        .filter(|_| ok)
        .map(String::as_bytes)
        .collect();
    let saved = if ok {
        destination.save(
            &session.events.file,
            session.header.format,
            &Change::Append(&added),
        )?
    } else {
        Saved::default()
    };

    if saved.saved_to.is_some() && session.events.file.layout.is_torn {
        warn(
            "the log ended in the middle of a write; its whole rows are kept, as the host would keep them",
        );
    }

    let text = if added.is_empty() {
        let copied = saved
            .saved_to
            .as_ref()
            .map(|path| format!("The log is copied to {path}, unchanged.\n"));
        safe(&format!(
            "{}\n{}",
            outcome.message,
            copied.unwrap_or_default()
        ))
    } else {
        let digest = outcome.folded.as_ref().filter(|_| saved.saved_to.is_none());
        let digest = digest.map(|folded| format!("{}\n\n", paint(DIM, safe(&folded.digest))));
        format!(
            "{}{}\n{}",
            digest.unwrap_or_default(),
            summary(&outcome),
            saved_or_how(&saved, name, session.header.format)
        )
    };
    let events: Vec<Value> = added
        .iter()
        .filter(|_| wants_json)
        .filter_map(|row| serde_json::from_slice(row).ok())
        .collect();
    let digest = outcome.folded.as_ref().map(|folded| &folded.digest);
    let json = merged(
        merged(&outcome, &saved),
        json!({ "ok": ok, "digest": digest, "events": events }),
    );
    // The process ends next, and freeing a large log would only delay that.
    std::mem::forget(session);
    Ok(Report { text, json, ok })
}

fn summary(outcome: &Outcome) -> String {
    let row = |name: &str, count: Count, style| {
        let share = (count.tokens + outcome.window.reserve_tokens) as f64
            / outcome.window.window_tokens.max(1) as f64;
        let (tokens, nodes) = (
            format!("{} tokens", thousands(count.tokens)),
            format!("{} messages", thousands(count.nodes as u64)),
        );
        vec![
            name.to_owned(),
            bar(share, 30, style),
            format!("{:.0}%", share * 100.0),
            tokens,
            nodes,
        ]
    };
    let before = if outcome.before.tokens > outcome.window.fit_tokens {
        BAD
    } else {
        GOOD
    };
    let sizes = table(
        &[
            row("before", outcome.before, before),
            row("after", outcome.after, GOOD),
        ],
        &[2, 3, 4],
    );
    format!(
        "{sizes}\n{}\nNothing is deleted: `ctxfold recall` reads the originals back.\n",
        safe(&outcome.message)
    )
}
