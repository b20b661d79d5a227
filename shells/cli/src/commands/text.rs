//! `classify`, `estimate` and `excerpt`.

use std::ffi::OsString;
use std::path::Path;

use ctxfold::text::{self, ExcerptOptions, Failure};
use serde_json::{Value, json};

use crate::args::{Encoding, Settings};
use crate::error::Result;
use crate::report::{Report, merged};
use crate::store::Text;
use crate::terminal::{safe, table, warn};

pub fn classify(
    argument: Option<OsString>,
    status: Option<u16>,
    code: Option<String>,
    encoding: &Encoding,
    settings: &Settings,
) -> Result<Report> {
    let text = match argument.filter(|argument| argument != "-") {
        // An argument that is Unicode has been decoded by the system already.
        Some(argument) => {
            let encoding = encoding.named.filter(|_| argument.to_str().is_none());
            Text::of_argument(argument.as_encoded_bytes(), encoding)?
        }
        None => Text::read(None, encoding.named)?,
    };
    let reading = settings.config().classifier().classify(&Failure {
        message: String::from_utf8_lossy(text.bytes()).into_owned(),
        code,
        status,
    });
    let fields = json!(reading);
    let stated = fields.as_object().into_iter().flatten();
    let rows = stated.filter_map(|(name, value)| Some(vec![name.clone(), cell(value)?]));
    let verdict = json!({ "overflow": reading.kind.is_overflow() });
    Ok(Report::done(table(rows, &[]), merged(verdict, fields)))
}

/// `None` for a value that says nothing.
fn cell(value: &Value) -> Option<String> {
    match value {
        Value::Null | Value::Bool(false) => None,
        Value::String(text) => Some(safe(text)),
        Value::Array(items) => items
            .iter()
            .filter_map(cell)
            .reduce(|list, item| list + ", " + &item),
        other => Some(other.to_string()),
    }
}

pub fn estimate(file: Option<&Path>, encoding: &Encoding) -> Result<Report> {
    let tokens = text::estimate(Text::read(file, encoding.named)?.bytes());
    let fields = json!({ "tokens": tokens });
    Ok(Report::done(format!("{tokens}\n"), fields))
}

pub fn excerpt(
    file: Option<&Path>,
    encoding: &Encoding,
    tokens: u64,
    about: Option<String>,
) -> Result<Report> {
    let text = Text::read(file, encoding.named)?;
    let mut options = ExcerptOptions::new(tokens);
    options.about = about;
    let excerpt = text::excerpt(text.bytes(), &options);
    if excerpt == "…" {
        warn("--tokens leaves no room beside the excerpt's notes; give at least 100");
    }
    // A text that fits comes back with its colour codes.
    let plain = anstream::adapter::strip_str(&excerpt).to_string();
    let lines = plain.strip_suffix('\n').unwrap_or(&plain);
    Ok(Report::done(
        safe(lines.trim_end_matches('\r')) + "\n",
        Value::Null,
    ))
}
