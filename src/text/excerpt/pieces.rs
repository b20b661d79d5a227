//! A text as pieces: whole lines, and slices of those that are very long.
//!
//! A piece is found by looking only at its surroundings, so no pass over the text is needed.

use std::ops::Range;

use memchr::{memchr, memrchr};

/// A line is whole up to this many bytes. Its remainder is cut at multiples of [`GRID`].
const WHOLE: usize = 400;
const GRID: usize = 256;

/// The piece that holds the byte at `at`.
pub(super) fn around(text: &[u8], at: usize) -> Range<usize> {
    let from = at.saturating_sub(WHOLE + GRID);
    let line_start = memrchr(b'\n', slice(text, from..at))
        .map(|found| from + found + 1)
        .or((from == 0).then_some(0));
    let first_cut = line_start.map_or(0, |start| (start + WHOLE).next_multiple_of(GRID));
    let cut = |at: usize| char_start(text, at);
    let (grid_before, grid_after) = (at / GRID * GRID, first_cut.max((at / GRID + 1) * GRID));
    let (start, end) = match line_start.filter(|_| grid_before < first_cut) {
        // `at` may lie in the character that a cut has moved back to.
        _ if cut(grid_after) <= at => (cut(grid_after), cut(grid_after + GRID)),
        Some(start) => (start, cut(grid_after)),
        None => (cut(grid_before), cut(grid_after)),
    };
    start..memchr(b'\n', slice(text, at..end)).map_or(end, |found| at + found + 1)
}

/// The start of the character that holds the byte at `at`, or the text's end.
pub(super) fn char_start(text: &[u8], at: usize) -> usize {
    let is_start = |at: &usize| text.get(*at).is_none_or(|byte| byte & 0xC0 != 0x80);
    (at.saturating_sub(3)..=at)
        .rev()
        .find(is_start)
        .unwrap_or(at)
        .min(text.len())
}

pub(super) fn slice(text: &[u8], range: Range<usize>) -> &[u8] {
    text.get(range.start..range.end.min(text.len()))
        .unwrap_or_default()
}

pub(super) fn starts_line(text: &[u8], at: usize) -> bool {
    at.checked_sub(1)
        .is_none_or(|before| text.get(before) == Some(&b'\n'))
}

/// What lines have in common that differ only in figures, times and punctuation.
pub(super) fn template(piece: &[u8]) -> u64 {
    piece.iter().fold(0, |hash: u64, byte| {
        let next = hash.rotate_left(7).wrapping_add(u64::from(*byte)) ^ (hash >> 3);
        std::hint::select_unpredictable(byte.is_ascii_alphabetic() | !byte.is_ascii(), next, hash)
    })
}
