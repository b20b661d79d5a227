//! What holds a line, where indentation says so. Shown without these, it would seem to belong to another key or block.

use std::ops::Range;

use super::bare;
use super::pieces::{self, slice};
use super::sample::{self, Line};

/// Holders are looked for this far back.
const REACH_BYTES: usize = 128 << 10;

/// How deep a line lies. An item of a YAML list may stand in the column of its key, and still lies under it.
pub(super) fn level(line: &Line) -> usize {
    let words = line.head().trim_ascii();
    line.indent() + usize::from(words.starts_with(b"- ") || words == b"-")
}

/// The lines from `from` on that hold the one at `at`, the outermost first.
pub(super) fn holders(text: &[u8], from: usize, at: usize, is_numbered: bool) -> Vec<Range<usize>> {
    let from = from.max(at.saturating_sub(REACH_BYTES));
    let line_at = |at: usize| {
        let start = from + sample::line_start(slice(text, from..at), at.saturating_sub(from));
        let mut line = sample::lines(text, pieces::around(text, start)).next()?;
        if is_numbered {
            line.bytes = bare::without_number(line.bytes);
        }
        (line.start >= from && pieces::starts_line(text, line.start)).then_some(line)
    };
    let mut lines = std::iter::successors(line_at(at), |line| {
        (line.start > from).then(|| line_at(line.start - 1))?
    });
    let mut depth = lines.next().map_or(0, |line| level(&line));
    let mut holders = Vec::new();
    while depth > 0
        && let Some(line) = lines.next()
    {
        if level(&line) < depth && may_hold(&line) {
            depth = level(&line);
            holders.push(line.range());
        }
    }
    holders.reverse();
    holders
}

/// A comment holds nothing, nor does a whole assignment that a mark of change has moved to the left.
fn may_hold(line: &Line) -> bool {
    let words = line.head().trim_ascii();
    let count = |marks: &[u8]| words.iter().filter(|it| marks.contains(it)).count();
    let is_assignment = memchr::memmem::find(words, b" = ").is_some();
    let is_open = count(b"{[(<") > count(b"}])") || words.ends_with(b":");
    !words.is_empty()
        && !words.starts_with(b"#")
        && !words.starts_with(b"//")
        && (!is_assignment || is_open)
}
