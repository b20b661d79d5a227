//! `undo`.

use std::path::Path;

use ctxfold::hosts::UndoError;
use ctxfold::{Seq, Status};
use serde_json::json;

use super::hints::saved_or_how;
use crate::args::{Measure, Save};
use crate::error::{Error, Result};
use crate::home::locate;
use crate::report::{Report, merged};
use crate::session::{self, status_of_rows};
use crate::store::{Change, Destination, LogFile};
use crate::terminal::{WARN, paint, safe, thousands};

pub fn undo(log: &Path, from: Option<Seq>, measure: &Measure, save: &Save) -> Result<Report> {
    let path = locate(log)?;
    let destination = Destination::claim(&path, save)?;
    let (host, source) = session::log_source(&path, "undo")?;
    let file = LogFile::read_history(host, source)?;
    let old = file.rows();
    let opening = host.open(&old);
    let about = opening
        .map_err(|error| Error::bad_row(&path, 1, &error))?
        .about;
    let undone = host.undo(&old, from).map_err(|error| match error {
        UndoError::Unreadable(cause) => Error::bad_row(&path, 1, &cause),
        refusal @ UndoError::BuiltOn { seq, .. } => {
            Error::could_not(refusal.code(), format!("{refusal} That is `--to {seq}`."))
        }
        refusal => Error::could_not(refusal.code(), refusal.to_string()),
    })?;
    let rows: Vec<&[u8]> = undone.rows.iter().map(|row| &**row).collect();
    let status = status_of_rows(
        host,
        &path,
        &rows,
        &measure.settings.config(),
        measure.window,
    )?;
    let saved = destination.save(host, &file, &about, &Change::between(&old, &rows))?;

    let warning = (!status.fits).then(|| too_large(&status));
    let mut text = safe(&undone.message) + "\n";
    if let Some(warning) = &warning {
        text += &format!("{} {warning}\n", paint(WARN, "warning:"));
    }
    text += "\n";
    text += &saved_or_how(
        &saved,
        "undo",
        about.may_be_open_unseen.then(|| host.name()),
    );
    let result = json!({
        "reason": "undone",
        "tokens": status.derived_tokens,
        "window": status.window,
        "fits": status.fits,
        "warning": warning,
    });
    Ok(Report::done(
        text,
        merged(merged(json!(undone), json!(saved)), result),
    ))
}

fn too_large(status: &Status) -> String {
    format!(
        "at {} tokens, the session will not fit a window of {} with room to go on, so it will be refused or folded again. \
         Choose a larger model before its next message; --window N tries that model's size.",
        thousands(status.derived_tokens),
        thousands(status.window.window_tokens)
    )
}
