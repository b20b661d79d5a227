//! A text without what a tool has added to it: line numbers, colours, a code fence or odd line ends.
//! They would hide its shape.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::item::Reading;
use super::pieces::slice;
use super::sample::{self, Line, MARGIN_BYTES, READ_BYTES, Sample};
use crate::text::pattern;

/// As written by the host's `read`, by `grep -n`, by `cat -n` and by other agents.
static NUMBER: LazyLock<Regex> = LazyLock::new(|| pattern(r"^ *[0-9]+(?:: ?|→|\| |\t)"));
/// The number is a table's first cell, since a third one follows.
static CELLS: LazyLock<Regex> = LazyLock::new(|| pattern(r"^[0-9]+\t[^\t]+\t"));
static COLOURS: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?:\x1b\[[0-9;]*[mK])+"));

pub(super) struct Bare {
    pub text: Vec<u8>,
    /// For each part that was removed: its place here, and its range in the original.
    removed: Vec<(usize, Range<usize>)>,
    is_numbered: bool,
}

impl Bare {
    /// Nothing, if the text is bare as it is, or too large to copy.
    pub fn of(text: &[u8], sample: &Sample) -> Option<Self> {
        let is_numbered = |line: &Line| NUMBER.is_match(line.head());
        let is_table = || sample.share(|line| CELLS.is_match(line.head())) >= 0.5;
        if text.len() > READ_BYTES {
            None
        } else if sample.share(is_numbered) >= 0.9 && counts_up(text) && !is_table() {
            let body = sample::body(text, is_numbered);
            let numbers = sample::lines(text, body.clone()).map(|line| {
                let width = NUMBER.find(line.head()).map_or(0, |number| number.end());
                line.start..line.start + width
            });
            Some(Self {
                is_numbered: true,
                ..Self::without(text, body, numbers)
            })
        } else if sample.count(|line| line.head().contains(&0x1b)) > 0 {
            let colours = COLOURS.find_iter(text).map(|codes| codes.range());
            Some(Self::without(text, 0..text.len(), colours))
        } else {
            None
        }
    }

    fn without(text: &[u8], body: Range<usize>, parts: impl Iterator<Item = Range<usize>>) -> Self {
        let (mut bare, mut removed) = (Vec::with_capacity(body.len()), Vec::new());
        let mut at = body.start;
        for part in parts.chain(std::iter::once(body.end..body.end)) {
            bare.extend_from_slice(slice(text, at..part.start));
            at = part.end;
            removed.push((bare.len(), part));
        }
        Self {
            text: bare,
            removed,
            is_numbered: false,
        }
    }

    /// Turns a reading of the bare text into one of the original, so that lines keep their numbers.
    pub fn restore(&self, reading: Reading) -> Reading {
        Reading {
            is_numbered: self.is_numbered,
            ..reading.moved(|at| self.original(at))
        }
    }

    fn original(&self, at: usize) -> usize {
        let after = self.removed.partition_point(|(place, _)| *place <= at);
        match after.checked_sub(1).and_then(|it| self.removed.get(it)) {
            Some((place, part)) if *place == at => part.start,
            Some((place, part)) => part.end + (at - place),
            None => at,
        }
    }
}

pub(super) fn without_number(line: &[u8]) -> &[u8] {
    slice(line, NUMBER.find(line).map_or(0, |it| it.end())..line.len())
}

/// A copy with line feeds, if most of the text ends its lines in a carriage return alone, as Excel's "CSV (Macintosh)"
/// does. No byte moves.
pub(super) fn with_line_feeds(text: &[u8]) -> Option<Vec<u8>> {
    if text.len() > READ_BYTES {
        return None;
    }
    let start = sample::line_start(text, text.len() / 2);
    let middle = sample::lines(text, start..text.len()).next()?;
    if middle.bytes.len() <= text.len() / 2 || !middle.bytes.contains(&b'\r') {
        return None;
    }
    let ended = |(at, byte): (usize, &u8)| match byte {
        b'\r' if text.get(at + 1) != Some(&b'\n') => b'\n',
        _ => *byte,
    };
    Some(text.iter().enumerate().map(ended).collect())
}

/// What stands in a code fence, if that is most of the text. The fence may be left open.
pub(super) fn fenced(text: &[u8]) -> Option<Range<usize>> {
    // More tildes than three underline a heading.
    let opens = |line: &Line| {
        line.bytes.starts_with(b"```")
            || line.bytes.starts_with(b"~~~") && !line.bytes.starts_with(b"~~~~")
    };
    let opening = sample::first_lines(text).find(opens)?;
    let ticks = opening.bytes.chunk_by(u8::eq).next()?;
    let fence = [b"\n", ticks].concat();
    let length = memchr::memmem::find(slice(text, opening.end..text.len()), &fence);
    let inside = opening.end..length.map_or(text.len(), |length| opening.end + length + 1);
    (inside.len() > text.len() / 2 && text.len() - inside.end < MARGIN_BYTES).then_some(inside)
}

/// Whether the first numbers follow each other, as the hours of a log's times do not.
fn counts_up(text: &[u8]) -> bool {
    let number = |line: Line| {
        let found = NUMBER.find(line.head())?.as_bytes().iter();
        let digits = found.filter(|byte| byte.is_ascii_digit());
        let digits: String = digits.map(|digit| char::from(*digit)).collect();
        digits.parse::<u32>().ok().map(u64::from)
    };
    let first: Vec<u64> = sample::first_lines(text)
        .filter_map(number)
        .take(5)
        .collect();
    first.array_windows().all(|[one, next]| one + 1 == *next)
}
