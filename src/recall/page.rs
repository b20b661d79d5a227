//! Reading a text back in bounded pages, which add up to it exactly.

use serde::Serialize;

use super::{Recall, Recalled};
use crate::model::Seq;

const PAGE_BYTES: usize = 16_000;

/// Part of an event's text. Lines end at `\n` and count from 1.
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
}

pub(super) fn page(seq: Seq, text: &str, request: &Recall) -> Result<Recalled, String> {
    let newlines = |text: &str| memchr::memchr_iter(b'\n', text.as_bytes()).count();
    let lines = |text: &str| newlines(text.strip_suffix('\n').unwrap_or(text)) + 1;
    let (total_lines, start_line) = (lines(text), request.start_line.unwrap_or(1).max(1));
    let last = request.end_line.unwrap_or(total_lines).min(total_lines);
    if start_line > last {
        return Err(format!(
            "Event {seq} has lines 1 to {total_lines}. Ask for a range that starts among them, and does not end before it starts."
        ));
    }
    let after_line = |line: usize| {
        line.checked_sub(1).map_or(0, |nth| {
            memchr::memchr_iter(b'\n', text.as_bytes())
                .nth(nth)
                .map_or(text.len(), |at| at + 1)
        })
    };
    let wanted = text
        .get(after_line(start_line - 1)..after_line(last))
        .unwrap_or_default();
    let first_line = wanted.split('\n').next().unwrap_or_default();
    let skipped = request.start_column.unwrap_or(1).saturating_sub(1);
    let wanted = wanted
        .get(
            first_line
                .char_indices()
                .nth(skipped)
                .map_or(first_line.len(), |(at, _)| at)..,
        )
        .unwrap_or_default();

    let most = wanted
        .get(..wanted.floor_char_boundary(request.page_bytes.unwrap_or(PAGE_BYTES).max(4)))
        .unwrap_or_default();
    let whole_lines = most
        .rfind('\n')
        .filter(|_| most.len() < wanted.len())
        .and_then(|at| most.get(..=at));
    let shown = whole_lines.unwrap_or(most);
    let end_line = start_line + lines(shown) - 1;
    let next = (shown.len() < wanted.len()).then(|| Recall {
        start_line: Some(start_line + newlines(shown)),
        start_column: whole_lines
            .is_none()
            .then(|| skipped + shown.chars().count() + 1),
        ..request.clone()
    });
    let more = match next
        .as_ref()
        .map(|next| (next.start_line.unwrap_or(1), next.start_column))
    {
        Some((line, Some(column))) => {
            format!(" For more, ask again with startLine {line} and startColumn {column}.")
        }
        Some((line, None)) => format!(" For more, ask again with startLine {line}."),
        None => String::new(),
    };
    let message = format!(
        "Seq {seq}, lines {start_line} to {end_line} of {total_lines}, as they were recorded.{more}"
    );
    let page = Page {
        seq,
        text: shown.to_owned(),
        start_line,
        end_line,
        total_lines,
        next,
    };
    Ok(Recalled {
        ok: true,
        message,
        hits: Vec::new(),
        page: Some(page),
    })
}
