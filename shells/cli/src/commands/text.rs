//! `classify`, `estimate` and `excerpt`.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use ctxfold::text::{self, ExcerptOptions, Failure};
use memmap2::Mmap;
use serde_json::json;

use super::merged;
use crate::Report;
use crate::args::Settings;
use crate::error::{Error, Result};
use crate::session::config;
use crate::store::{MAX_LOG_BYTES, ZSTD_MAGIC, as_utf8};
use crate::terminal::{safe, table, warn};

/// A text is held whole, so its limit is lower than a log's.
const MAX_TEXT_BYTES: u64 = MAX_LOG_BYTES / 2;

pub fn classify(
    message: Option<String>,
    status: Option<u16>,
    code: Option<String>,
    settings: &Settings,
) -> Result<Report> {
    let message = message.filter(|message| message != "-");
    let message = message.map_or_else(
        || read(None, |text| String::from_utf8_lossy(text).into_owned()),
        Ok,
    )?;
    let reading = config(settings).classifier().classify(&Failure {
        message,
        code,
        status,
    });
    let json = merged(
        json!({ "ok": true, "overflow": reading.kind.is_overflow() }),
        &reading,
    );
    let row = |name: &str| {
        let value = json
            .get(name)
            .filter(|value| !value.is_null() && **value != false && **value != json!([]))?;
        Some(vec![
            name.to_owned(),
            value
                .to_string()
                .replace(['"', '[', ']'], "")
                .replace(',', ", "),
        ])
    };
    let rows = [
        "kind",
        "limit",
        "requested",
        "atLeast",
        "completion",
        "unit",
        "bodyLost",
        "matched",
    ]
    .into_iter()
    .filter_map(row);
    Ok(Report {
        text: table(&rows.collect::<Vec<_>>(), &[]),
        json,
        ok: true,
    })
}

pub fn estimate(file: Option<&Path>) -> Result<Report> {
    let tokens = read(file, |text| text::estimate(text))?;
    Ok(Report {
        text: format!("{tokens}\n"),
        json: json!({ "ok": true, "tokens": tokens }),
        ok: true,
    })
}

pub fn excerpt(file: Option<&Path>, tokens: u64) -> Result<Report> {
    let excerpt = read(file, |text| {
        text::excerpt(text, &ExcerptOptions::new(tokens))
    })?;
    if excerpt == "…" {
        warn("--tokens leaves no room beside the excerpt's notes; give at least 100");
    }
    // A text that fits comes back with its colour codes.
    let plain = anstream::adapter::strip_str(&excerpt).to_string();
    Ok(Report {
        text: safe(
            plain
                .strip_suffix('\n')
                .unwrap_or(&plain)
                .trim_end_matches('\r'),
        ) + "\n",
        json: json!(null),
        ok: true,
    })
}

type Text = Box<dyn AsRef<[u8]>>;

/// Gives `job` a text as UTF-8, without a byte-order mark.
fn read<T>(file: Option<&Path>, job: impl FnOnce(&[u8]) -> T) -> Result<T> {
    let file = file.filter(|file| *file != Path::new("-"));
    let read = || {
        let text = match file.map(File::open).transpose()? {
            Some(file) if file.metadata()?.len() > MAX_TEXT_BYTES => return Err(too_large()),
            // SAFETY: the bytes are only read, never as `str`. If the file is cut short meanwhile, the process ends.
            #[expect(
                unsafe_code,
                reason = "copying a large file takes longer than its excerpt"
            )]
            Some(file) if file.metadata()?.len() > 1 << 20 => {
                Box::new(unsafe { Mmap::map(&file)? })
            }
            Some(file) => bounded(file)?,
            None => bounded(std::io::stdin().lock())?,
        };
        match (*text).as_ref() {
            packed if packed.starts_with(&ZSTD_MAGIC) => bounded(zstd::Decoder::new(packed)?),
            utf16 @ [0xFE | 0xFF, ..] => bounded(utf16),
            _ => Ok(text),
        }
    };
    let text = read().map_err(|error| {
        Error::unreadable(
            file.unwrap_or(Path::new("standard input")),
            format!("cannot be read: {error}"),
        )
    })?;
    let text = (*text).as_ref();
    Ok(job(text
        .strip_prefix("\u{FEFF}".as_bytes())
        .unwrap_or(text)))
}

fn bounded(reader: impl Read) -> std::io::Result<Text> {
    let mut bytes = Vec::new();
    as_utf8(reader)
        .take(MAX_TEXT_BYTES + 1)
        .read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_TEXT_BYTES {
        Err(too_large())
    } else {
        Ok(Box::new(bytes))
    }
}

fn too_large() -> std::io::Error {
    std::io::Error::other(format!(
        "it is larger than the limit of {} GiB; split it first",
        MAX_TEXT_BYTES >> 30
    ))
}
