//! The kept parts in order, with a marker for each gap.

use std::collections::BTreeSet;
use std::ops::Range;

use super::line;
use super::pieces::{slice, starts_line};
use crate::text::estimate;

/// What the first line costs, about.
pub(super) const HEADER_TOKENS: u64 = 30;

/// A part of the text, as it is shown.
pub(super) struct Kept {
    pub range: Range<usize>,
    /// With its line end, unless the next part may go on in the same line.
    pub text: String,
    pub remark: Option<String>,
}

impl Kept {
    pub fn cost(&self) -> u64 {
        let remark = self
            .remark
            .as_ref()
            .map(|it| estimate(format!(" [… {it}]")));
        // Indentation is a token of its own. The estimate spreads that over a line's words, so it is low where they are few.
        const SHORT_TOKENS: u64 = 4;
        let words = estimate(&self.text);
        let indentation = u64::from(words <= SHORT_TOKENS && self.text.starts_with("  "));
        words + indentation + remark.unwrap_or(0)
    }
}

/// What an excerpt is made of.
pub(super) struct Draft {
    /// What the shape says of the whole. A text of no shape has none.
    pub notes: Option<Vec<String>>,
    /// The most valued first.
    pub kept: Vec<Kept>,
}

pub(super) fn note(words: &str) -> String {
    format!("[… {words}]\n")
}

/// Whether a gap is so little white space that it needs no marker.
pub(super) fn is_blank(gap: &[u8]) -> bool {
    gap.len() <= 64 && gap.trim_ascii().is_empty()
}

pub(super) fn render(text: &[u8], draft: &Draft) -> String {
    let mut kept: Vec<&Kept> = draft.kept.iter().collect();
    kept.sort_by_cached_key(|part| part.range.start);
    let mut page = Page {
        text,
        is_shaped: draft.notes.is_some(),
        body: draft.notes.iter().flatten().map(|it| note(it)).collect(),
        line: 1,
        chars: 0,
        dropped: 0,
    };
    let mut at = 0;
    for part in kept {
        debug_assert!(at <= part.range.start, "kept parts overlap");
        page.gap(at..part.range.start);
        page.part(part);
        at = part.range.end;
    }
    page.gap(at..text.len());
    let lines = page.line - usize::from(text.ends_with(b"\n"));
    let plural = if lines == 1 { "" } else { "s" };
    let cleaned = draft.kept.iter().filter(|_| !page.is_shaped);
    let removed = cleaned.flat_map(|part| line::decoration(slice(text, part.range.clone())));
    let removed: Vec<&str> = BTreeSet::from_iter(removed).into_iter().collect();
    let also = match removed.is_empty() {
        true => String::new(),
        false => format!(", and {}", removed.join(" and ")),
    };
    format!(
        "[… excerpt of {} characters in {lines} line{plural}; {} characters left out{also}]\n{}",
        page.chars,
        page.dropped,
        page.body.trim_end()
    )
}

struct Page<'a> {
    text: &'a [u8],
    /// A shape parts the text by its own units, so most of its gaps start or end within a line.
    is_shaped: bool,
    body: String,
    line: usize,
    chars: usize,
    dropped: usize,
}

impl Page<'_> {
    fn part(&mut self, part: &Kept) {
        let words = part.text.strip_suffix('\n').unwrap_or(&part.text);
        // Two parts of one line could otherwise spell a marker between them.
        let disarmed = words.strip_prefix('…').filter(|_| self.body.ends_with('['));
        self.body += disarmed.unwrap_or(words);
        if let Some(remark) = &part.remark {
            self.body += &format!(" [… {remark}]");
        }
        if part.text.ends_with('\n') && !self.body.ends_with("\n\n") {
            self.body.push('\n');
        }
        self.pass(part.range.clone());
    }

    fn gap(&mut self, range: Range<usize>) {
        let (raw, first) = (slice(self.text, range.clone()), self.line);
        let count = self.pass(range.clone());
        let is_mid_line = !self.body.is_empty() && !self.body.ends_with('\n');
        if raw.is_empty() || self.is_shaped && is_blank(raw) {
            self.body.extend((is_mid_line && count > 0).then_some('\n'));
            return;
        }
        self.dropped += count;
        let ends_line = raw.ends_with(b"\n");
        let last = self.line - usize::from(ends_line);
        let lines = if first == last {
            format!("line {first}")
        } else {
            format!("lines {first}-{last}")
        };
        let is_whole =
            starts_line(self.text, range.start) && (ends_line || range.end == self.text.len());
        self.body += &if is_whole || self.is_shaped && first < last {
            format!("[… {lines}]")
        } else {
            format!("[… {count} characters of {lines}]")
        };
        self.body
            .extend((ends_line || self.is_shaped).then_some('\n'));
    }

    /// Counts the lines of `range` and its characters, and gives the latter.
    fn pass(&mut self, range: Range<usize>) -> usize {
        let raw = slice(self.text, range);
        let count = chars(raw);
        self.line += memchr::memchr_iter(b'\n', raw).count();
        self.chars += count;
        count
    }
}

pub(super) fn chars(bytes: &[u8]) -> usize {
    // Summing short runs in a byte lets the compiler vectorise this.
    let starts = |run: &[u8]| -> u8 { run.iter().map(|byte| u8::from(byte & 0xC0 != 0x80)).sum() };
    bytes.chunks(192).map(starts).map(usize::from).sum()
}
