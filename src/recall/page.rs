//! Reading a text back in bounded pages, which add up to it exactly.

use serde::Serialize;
use serde_json::Value;

use super::{Recall, Recalled, Text};
use crate::model::Seq;

/// About 4,000 tokens: a long file's worth, which still fits a small window.
const PAGE_BYTES: usize = 16_000;
/// A page must hold one character, or reading would never end.
const LEAST_PAGE_BYTES: usize = 4;

/// Part of an event's text. Lines end at `\n` and count from 1.
///
/// The page of a range holds several events, each under a line that names it. Its seq and lines are the first's.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Page {
    /// The event.
    pub seq: Seq,
    /// The text, exactly, with its line ends.
    pub text: String,
    /// Its first line.
    pub start_line: usize,
    /// Its last line.
    pub end_line: usize,
    /// The lines of the whole event.
    pub total_lines: usize,
    /// The request for the next page, if the lines that were asked for go on.
    pub next: Option<Recall>,
    /// The event's images as the host's own blocks, on its first page, so that a shell can show them again.
    #[cfg_attr(test, ts(type = "object[]"))]
    pub images: Vec<Value>,
}

pub(super) fn read(seq: Seq, text: Text, request: &Recall) -> Result<Recalled, String> {
    let page = page(seq, text, request)?;
    let message = format!(
        "Seq {seq}, lines {} to {} of {}, as they were recorded.{}",
        page.start_line,
        page.end_line,
        page.total_lines,
        how_to_go_on(page.next.as_ref())
    );
    Ok(Recalled {
        ok: true,
        message,
        hits: Vec::new(),
        page: Some(page),
    })
}

pub(super) fn page_bytes(request: &Recall) -> usize {
    request
        .page_bytes
        .unwrap_or(PAGE_BYTES)
        .max(LEAST_PAGE_BYTES)
}

pub(super) fn page(
    seq: Seq,
    Text { text, images }: Text,
    request: &Recall,
) -> Result<Page, String> {
    let total_lines = lines(&text);
    let start_line = request.start_line.unwrap_or(1).max(1);
    let last = request.end_line.unwrap_or(total_lines).min(total_lines);
    if start_line > last {
        return Err(format!(
            "Event {seq} has lines 1 to {total_lines}. Ask for a range that starts among them, and does not end before it starts."
        ));
    }
    let skipped = request.start_column.unwrap_or(1).saturating_sub(1);
    let wanted = text
        .get(after_line(&text, start_line - 1)..after_line(&text, last))
        .unwrap_or_default();
    let wanted = after_column(wanted, skipped);

    let most = wanted
        .get(..wanted.floor_char_boundary(page_bytes(request)))
        .unwrap_or_default();
    let line_end = most.rfind('\n').filter(|_| most.len() < wanted.len());
    let shown = line_end.and_then(|at| most.get(..=at)).unwrap_or(most);
    let next = (shown.len() < wanted.len()).then(|| Recall {
        start_line: Some(start_line + newlines(shown)),
        start_column: line_end
            .is_none()
            .then(|| skipped + shown.chars().count() + 1),
        ..request.clone()
    });
    let is_first = start_line == 1 && skipped == 0;
    Ok(Page {
        seq,
        text: shown.to_owned(),
        start_line,
        end_line: start_line + lines(shown) - 1,
        total_lines,
        next,
        images: if is_first { images } else { Vec::new() },
    })
}

/// The sentence that says how to ask for the next page, if there is one.
pub(super) fn how_to_go_on(next: Option<&Recall>) -> String {
    let Some(next) = next else {
        return String::new();
    };
    let mut changes = Vec::new();
    changes.extend(next.end_seq.and(next.seq).map(|seq| format!("seq {seq}")));
    changes.push(format!("startLine {}", next.start_line.unwrap_or(1)));
    changes.extend(
        next.start_column
            .map(|column| format!("startColumn {column}")),
    );
    format!(" For more, ask again with {}.", changes.join(" and "))
}

fn newlines(text: &str) -> usize {
    memchr::memchr_iter(b'\n', text.as_bytes()).count()
}

fn lines(text: &str) -> usize {
    newlines(text.strip_suffix('\n').unwrap_or(text)) + 1
}

/// The offset at which so many whole lines have passed.
fn after_line(text: &str, lines: usize) -> usize {
    let Some(nth) = lines.checked_sub(1) else {
        return 0;
    };
    let end = memchr::memchr_iter(b'\n', text.as_bytes()).nth(nth);
    end.map_or(text.len(), |at| at + 1)
}

/// The text without so many characters of its first line.
fn after_column(text: &str, skipped: usize) -> &str {
    let first_line = text.split('\n').next().unwrap_or_default();
    let start = first_line
        .char_indices()
        .nth(skipped)
        .map_or(first_line.len(), |(at, _)| at);
    text.get(start..).unwrap_or_default()
}
