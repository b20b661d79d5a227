//! What a shape makes of a text: notes on the whole, and the parts that could be shown.

use std::ops::Range;

use super::line::plain;
use super::nesting;
use super::pieces::{self, char_start, slice};
use crate::text::estimate;

/// What a gap marker costs, about.
pub(super) const GAP_TOKENS: u64 = 9;

/// A text, read as one shape.
#[derive(Default)]
pub(super) struct Reading {
    /// The bytes that have the shape. What lies around them is the user's own words, or a tool's.
    pub body: Range<usize>,
    /// Facts about the whole, the most telling first.
    pub notes: Vec<String>,
    pub items: Vec<Item>,
    /// What no item stands for is markup, and of little use even if it holds a word of the question.
    pub hides_markup: bool,
    /// Indentation says what a line belongs to.
    pub is_nested: bool,
    /// A tool has put its number before each line.
    pub is_numbered: bool,
    /// It describes a state, so no line of it takes back another.
    pub is_timeless: bool,
}

impl Reading {
    pub fn of(body: Range<usize>) -> Self {
        Self {
            body,
            ..Self::default()
        }
    }

    /// Adds an item, and gives the index by which others can need it.
    pub fn add(&mut self, item: Item) -> usize {
        self.items.push(item);
        self.items.len() - 1
    }

    /// The same reading of a text in which each place has moved.
    pub fn moved(mut self, to: impl Fn(usize) -> usize) -> Self {
        self.body = to(self.body.start)..to(self.body.end);
        for item in &mut self.items {
            item.range = to(item.range.start)..to(item.range.end);
            if let Some(growth) = &mut item.growth {
                growth.until = to(growth.until);
            }
        }
        self
    }

    /// Adds the lines between a heading and `at` that hold the line there, and gives the item that this line needs.
    pub fn add_holders(&mut self, text: &[u8], heading: usize, at: usize) -> usize {
        let from = self.items.get(heading).filter(|_| self.is_nested);
        let holders = from.map(|it| nesting::holders(text, it.range.end, at, self.is_numbered));
        let add = |outer, holder| self.add(Item::verbatim(holder, 0.0).needing(Some(outer)));
        holders.into_iter().flatten().fold(heading, add)
    }
}

/// A part of the text that could be shown.
#[derive(Clone, Default)]
pub(super) struct Item {
    pub range: Range<usize>,
    /// What stands for the range, with its line end. Without it, the range is shown as it is.
    pub text: Option<String>,
    /// Our own words, after the text.
    pub remark: Option<String>,
    /// About 10 for what the reader came for, 3 for an outline, and 1 for a sample. At 0, it is shown only if needed.
    pub worth: f32,
    /// An earlier item without which this one would be misread.
    pub needs: Option<usize>,
    /// It says what the text after it belongs to.
    pub is_heading: bool,
    pub growth: Option<Growth>,
}

/// Once an item is shown, the line after it is on offer too, and so on.
#[derive(Clone, Copy)]
pub(super) struct Growth {
    /// The share of its worth that each line hands on.
    pub decay: f32,
    pub until: usize,
}

impl Item {
    pub fn verbatim(range: Range<usize>, worth: f32) -> Self {
        Self {
            range,
            worth,
            ..Self::default()
        }
    }

    /// The line that starts at `at`, or its first slice if it is very long.
    pub fn line_at(text: &[u8], at: usize, worth: f32) -> Self {
        Self::verbatim(at..pieces::around(text, at).end.max(at), worth)
    }

    /// A line of our making that stands for `range`.
    pub fn rewritten(range: Range<usize>, line: &str, worth: f32) -> Self {
        Self {
            text: Some(format!("{line}\n")),
            ..Self::verbatim(range, worth)
        }
    }

    pub fn needing(self, needs: Option<usize>) -> Self {
        Self { needs, ..self }
    }

    pub fn remarking(self, remark: Option<String>) -> Self {
        Self { remark, ..self }
    }

    pub fn heading(self) -> Self {
        Self {
            is_heading: true,
            ..self
        }
    }

    pub fn growing(self, decay: f32, until: usize) -> Self {
        Self {
            growth: Some(Growth { decay, until }),
            ..self
        }
    }

    /// The item as the reader gets it, safe to print.
    pub fn shown(&self, text: &[u8]) -> String {
        match &self.text {
            Some(rewritten) => plain(rewritten.as_bytes()),
            None => plain(slice(text, self.range.clone())),
        }
    }

    /// What the item costs with a gap of its own.
    pub fn cost_alone(&self, text: &[u8]) -> u64 {
        let remark = self.remark.as_ref().map_or(0, |it| estimate(it) + 3);
        estimate(self.shown(text)) + remark + GAP_TOKENS
    }
}

/// The turn of each of `count` things, such that those whose turn comes first are spread over all of them.
pub(super) fn turns(count: usize) -> Vec<usize> {
    let mut order: Vec<usize> = (0..count).collect();
    order.sort_unstable_by_key(|index| index.reverse_bits());
    let mut turns = vec![0; count];
    for (turn, index) in order.into_iter().enumerate() {
        if let Some(slot) = turns.get_mut(index) {
            *slot = turn;
        }
    }
    turns
}

/// The worth of one of many alike: it has halved by the turn `half`.
pub(super) fn fading(worth: f32, turn: usize, half: usize) -> f32 {
    worth / (1.0 + turn as f32 / half.max(1) as f32)
}

/// At most `bytes` bytes of a text, with `…` where more followed.
pub(super) fn clipped(text: &[u8], bytes: usize) -> String {
    let kept = String::from_utf8_lossy(slice(text, 0..char_start(text, bytes)));
    let more = if text.len() > bytes { "…" } else { "" };
    format!("{kept}{more}")
}

/// A text on one line, with single spaces.
pub(super) fn squeezed(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// As many of `entries` as `tokens` pay for, and how many more there are.
pub(super) fn listing(entries: &[String], separator: &str, tokens: u64) -> String {
    let mut spent = 0;
    let fitting = entries.iter().take_while(|entry| {
        spent += estimate(format!("{separator}{entry}"));
        spent <= tokens
    });
    let mut listed: Vec<String> = fitting.cloned().collect();
    if listed.len() < entries.len() {
        let space = if separator.is_empty() { " " } else { "" };
        listed.push(format!("{space}and {} more", entries.len() - listed.len()));
    }
    listed.join(separator)
}

/// A range with the indentation before it and the line end after it, where it has a line to itself.
pub(super) fn widened(text: &[u8], range: Range<usize>) -> Range<usize> {
    let is_blank = |byte: &&u8| b" \t\r".contains(byte);
    let before = slice(text, 0..range.start)
        .iter()
        .rev()
        .take_while(is_blank);
    let after = slice(text, range.end..text.len())
        .iter()
        .take_while(is_blank);
    let (start, end) = (range.start - before.count(), range.end + after.count());
    let start = if pieces::starts_line(text, start) {
        start
    } else {
        range.start
    };
    let ends_line = !pieces::starts_line(text, range.end) && text.get(end) == Some(&b'\n');
    start..if ends_line { end + 1 } else { range.end }
}
