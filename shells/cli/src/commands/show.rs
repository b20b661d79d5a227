//! `show`.

use std::path::Path;

use ctxfold::{Config, View};
use serde_json::json;

use crate::args::Part;
use crate::error::Result;
use crate::home::locate;
use crate::report::Report;
use crate::session;
use crate::store::Keep;
use crate::terminal::{BOLD, paint, safe};

pub fn show(log: &Path, part: &Part) -> Result<Report> {
    let view = match part {
        Part { outline: true, .. } => View::Outline,
        Part { digest: true, .. } => View::Digest,
        Part { folds: true, .. } => View::Folds,
        _ => View::Surface,
    };
    let mut session = session::open(&locate(log)?, &Config::default(), None, Keep::Chosen)?;
    let shown = session.show(view);
    // Only a heading starts at the margin.
    let has_headings = matches!(view, View::Surface | View::Digest);
    let painted = |line: &str| match line.starts_with('[') && has_headings {
        true => paint(BOLD, line) + "\n",
        false => format!("{line}\n"),
    };
    let text = safe(&shown.to_string()).lines().map(painted).collect();
    Ok(Report::done(text, json!(shown)))
}
