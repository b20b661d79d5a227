//! Bounded looks at a text of any size.

use std::ops::Range;

use memchr::{memchr, memrchr};

use super::pieces::slice;

/// A text up to this size is read whole. Of a larger one, about half this much is read.
pub(super) const READ_BYTES: usize = 16 << 20;
/// A shape starts, and ends, within this many bytes of the text's ends. A question is rarely longer.
pub(super) const MARGIN_BYTES: usize = 16 << 10;
/// No more of a line is looked at to tell what kind it is.
const LINE_BYTES: usize = 500;

/// A line, without its line end.
#[derive(Clone, Copy)]
pub(super) struct Line<'a> {
    pub start: usize,
    /// Where the next line starts.
    pub end: usize,
    pub bytes: &'a [u8],
}

impl<'a> Line<'a> {
    pub fn range(&self) -> Range<usize> {
        self.start..self.end
    }

    /// As much of the line as tells its kind.
    pub fn head(&self) -> &'a [u8] {
        slice(self.bytes, 0..LINE_BYTES)
    }

    pub fn is_blank(&self) -> bool {
        self.bytes.trim_ascii_start().is_empty()
    }

    pub fn indent(&self) -> usize {
        let width = |byte: &u8| if *byte == b'\t' { 4 } else { 1 };
        let blanks = self.head().iter().take_while(|it| b" \t".contains(it));
        blanks.map(width).sum()
    }
}

pub(super) fn lines(text: &[u8], range: Range<usize>) -> impl Iterator<Item = Line<'_>> + Clone {
    let mut start = range.start;
    std::iter::from_fn(move || {
        let rest = Some(slice(text, start..range.end)).filter(|rest| !rest.is_empty())?;
        let length = memchr(b'\n', rest);
        let bytes = slice(rest, 0..length.unwrap_or(rest.len()));
        let bytes = bytes.strip_suffix(b"\r").unwrap_or(bytes);
        let line = Line {
            start,
            end: start + length.map_or(rest.len(), |length| length + 1),
            bytes: bytes.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(bytes),
        };
        start = line.end;
        Some(line)
    })
}

pub(super) fn line_start(text: &[u8], at: usize) -> usize {
    memrchr(b'\n', slice(text, 0..at)).map_or(0, |found| found + 1)
}

/// The lines among which a shape may start.
pub(super) fn first_lines(text: &[u8]) -> impl Iterator<Item = Line<'_>> + Clone {
    lines(text, 0..text.len()).take_while(|line| line.start < MARGIN_BYTES)
}

/// From the first line that `belongs` to the last, as far as the margins show them.
pub(super) fn body(text: &[u8], belongs: impl Fn(&Line) -> bool) -> Range<usize> {
    let margin = line_start(text, text.len().saturating_sub(MARGIN_BYTES));
    let first = first_lines(text).find(&belongs);
    let last = lines(text, margin..text.len()).filter(&belongs).last();
    first.map_or(0, |line| line.start)..last.map_or(text.len(), |line| line.end)
}

/// The parts of `body` to read: all of it if it has at most `most` bytes, or else even stretches and a long end.
pub(super) fn stretches(text: &[u8], body: Range<usize>, most: usize) -> Vec<Range<usize>> {
    const STRETCHES: usize = 64;
    if body.len() <= most {
        return vec![body];
    }
    let end_start = body.end - most / 8;
    let (step, length) = (
        (end_start - body.start) / STRETCHES,
        most * 3 / 8 / STRETCHES,
    );
    let next_line = |at: usize| {
        let near = slice(text, at..body.end.min(at + length / 2));
        memchr(b'\n', near).map_or(at, |found| at + found + 1)
    };
    let even = (0..STRETCHES).map(|nth| {
        let at = body.start + nth * step;
        let start = if nth == 0 { at } else { next_line(at) };
        start..next_line(at + length)
    });
    even.chain(std::iter::once(next_line(end_start)..body.end))
        .collect()
}

/// The lines of `body` that are read.
pub(super) fn read_lines(text: &[u8], body: Range<usize>) -> impl Iterator<Item = Line<'_>> {
    let stretches = stretches(text, body, READ_BYTES);
    stretches.into_iter().flat_map(|range| lines(text, range))
}

/// A few hundred lines from throughout a text, none of them blank. They tell its shape.
pub(super) struct Sample<'a> {
    pub lines: Vec<Line<'a>>,
}

impl<'a> Sample<'a> {
    pub fn of(text: &'a [u8]) -> Self {
        const PLACES: usize = 64;
        const LINES_EACH: usize = 6;
        let step = text.len().div_ceil(PLACES).max(1);
        let mut sampled: Vec<Line> = Vec::new();
        for at in (0..text.len()).step_by(step) {
            // Only lines that start at this place count, so none is read twice.
            let start = match at.checked_sub(1) {
                None => Some(0),
                Some(before) => memchr(b'\n', slice(text, before..before + step)).map(|n| at + n),
            };
            let here = start
                .into_iter()
                .flat_map(|start| lines(text, start..text.len()))
                .take_while(|line| line.start < at + step);
            sampled.extend(here.filter(|line| !line.is_blank()).take(LINES_EACH));
        }
        Self { lines: sampled }
    }

    pub fn count(&self, is_such: impl Fn(&Line) -> bool) -> usize {
        self.lines.iter().filter(|line| is_such(line)).count()
    }

    /// The share of the lines that are such, from 0 to 1.
    pub fn share(&self, is_such: impl Fn(&Line) -> bool) -> f32 {
        self.count(is_such) as f32 / self.lines.len().max(1) as f32
    }

    /// The share of the lines that differ from all before them in more than their figures.
    pub fn variety(&self) -> f32 {
        let template = |line: &Line| super::pieces::template(line.head());
        let kinds: std::collections::BTreeSet<u64> = self.lines.iter().map(template).collect();
        kinds.len() as f32 / self.lines.len().max(1) as f32
    }
}
