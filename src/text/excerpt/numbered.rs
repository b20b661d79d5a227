//! A file as a tool shows it, with a number before each line. Its shape is that of the text without them.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::item::Reading;
use super::sample::{self, Line, READ_BYTES, Sample};
use crate::text::pattern;

/// As written by the host's `read`, by `grep -n`, by `cat -n` and by other agents.
static NUMBER: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^(?: *[0-9]+(?:: ?|→|\| )| +[0-9]+\t)"));

pub(super) struct Unnumbered {
    pub text: Vec<u8>,
    /// For each line: where it starts here, and where its number stands in the original.
    numbers: Vec<(usize, Range<usize>)>,
}

impl Unnumbered {
    pub fn of(text: &[u8], sample: &Sample) -> Option<Self> {
        let is_numbered = |line: &Line| NUMBER.is_match(line.head());
        if text.len() > READ_BYTES || sample.share(is_numbered) < 0.9 || !counts_up(text) {
            return None;
        }
        let body = sample::body(text, is_numbered);
        let (mut bare, mut numbers) = (Vec::with_capacity(body.len()), Vec::new());
        for line in sample::lines(text, body.clone()) {
            let width = NUMBER.find(line.head()).map_or(0, |number| number.end());
            numbers.push((bare.len(), line.start..line.start + width));
            bare.extend_from_slice(text.get(line.start + width..line.end)?);
        }
        numbers.push((bare.len(), body.end..body.end));
        Some(Self {
            text: bare,
            numbers,
        })
    }

    /// Turns a reading of the bare text into one of the original, so that lines keep their numbers.
    pub fn restore(&self, mut reading: Reading) -> Reading {
        let restore = |range: &Range<usize>| self.original(range.start)..self.original(range.end);
        reading.body = restore(&reading.body);
        for item in &mut reading.items {
            item.range = restore(&item.range);
            if let Some(growth) = &mut item.growth {
                growth.until = self.original(growth.until);
            }
        }
        reading
    }

    fn original(&self, at: usize) -> usize {
        let after = self.numbers.partition_point(|(start, _)| *start <= at);
        match self.numbers.get(after.saturating_sub(1)) {
            Some((start, number)) if *start == at => number.start,
            Some((start, number)) => number.end + (at - start),
            None => at,
        }
    }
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
