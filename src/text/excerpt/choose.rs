//! Spending the budget on a shape's items, the most valued first.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::ops::Range;

use memchr::memmem;

use super::item::{GAP_TOKENS, Item, Reading, fading};
use super::pieces::{self, char_start, slice, starts_line};
use super::question::{self, Hit};
use super::render::{Kept, is_blank};
use super::sample::Line;
use super::{failures, line};
use crate::text::estimate;

/// The words around a paste come before all of it.
const FRAME_WORTH: f32 = 100.0;
/// They may take one part in this many of the room, at each end.
const FRAME_SHARE: u64 = 6;
/// This much is shown on each side of a word in a very long line.
const WINDOW_BYTES: usize = 150;

/// The items to keep, the most valued first.
pub(super) fn choose(
    text: &[u8],
    mut reading: Reading,
    hits: &[Hit],
    room: u64,
    edge_chars: usize,
) -> Vec<Kept> {
    favour(text, &mut reading, hits);
    frame(text, &mut reading, room / FRAME_SHARE, edge_chars);
    let ranks = reading.items.iter().enumerate();
    let ranks = ranks.filter(|(_, item)| item.worth > 0.0).map(rank);
    let mut choice = Choice {
        text,
        room,
        best: ranks.collect(),
        items: reading.items,
        ends: BTreeMap::new(),
        kept: Vec::new(),
    };
    while let Some((_, Reverse(index))) = choice.best.pop() {
        choice.consider(index);
    }
    choice.kept
}

/// The bits of a positive float order as the float does.
fn rank((index, item): (usize, &Item)) -> (u32, Reverse<usize>) {
    (item.worth.to_bits(), Reverse(index))
}

/// Raises the items that show a word of the question, and adds the lines that no item shows.
fn favour(text: &[u8], reading: &mut Reading, hits: &[Hit]) {
    /// The range of a rewritten item may be a little off, so its neighbours are looked at too.
    const NEAR: usize = 4;
    let starts = reading.items.iter().map(|item| item.range.start);
    let by_start: BTreeMap<usize, usize> = starts.zip(0..).collect();
    let is_heading = |index: usize| reading.items.get(index).is_some_and(|it| it.is_heading);
    let mut headings = by_start.clone();
    headings.retain(|_, index| is_heading(*index));
    for hit in hits {
        let (at, word) = (hit.word.start, slice(text, hit.word.clone()));
        let before = by_start.range(..=at).rev().take(NEAR);
        let near = before.take(if reading.hides_markup { NEAR } else { 1 });
        let shows_it = |index: &usize| {
            reading.items.get(*index).is_some_and(|item| {
                (reading.hides_markup || item.range.contains(&at))
                    && memmem::find(item.shown(text).as_bytes(), word).is_some()
            })
        };
        let showing = near.map(|(_, index)| *index).find(shows_it);
        let heading = headings.range(..at).next_back().map(|(_, index)| *index);
        if let Some(item) = showing.and_then(|index| reading.items.get_mut(index)) {
            item.worth = item.worth.max(hit.worth) + item.worth.min(hit.worth) / 4.0;
            if !item.is_heading {
                item.needs = item.needs.or(heading);
            }
        } else if reading.hides_markup {
            reading.add(Item::verbatim(window(text, hit), hit.worth / 8.0));
        } else if reading.is_nested {
            // The line before it may belong to another key, and the next part has a head of its own.
            let end = headings.range(at + 1..).next().map(|(start, _)| *start);
            let needs = heading.map(|heading| reading.add_holders(text, heading, at));
            let shown = Item::verbatim(window(text, hit), hit.worth).needing(needs);
            reading.add(shown.growing(0.6, end.unwrap_or(reading.body.end)));
        } else {
            let shown = Item::verbatim(window(text, hit), hit.worth).needing(heading);
            let (start, end) = (shown.range.start, reading.body.end);
            let shown = reading.add(shown.growing(0.6, end));
            if start > reading.body.start && starts_line(text, start) {
                let before = pieces::around(text, start - 1);
                reading.add(Item::verbatim(before, hit.worth * 0.4).needing(Some(shown)));
            }
        }
    }
}

/// The line of a hit, or the surroundings of its word if the line is very long.
fn window(text: &[u8], hit: &Hit) -> Range<usize> {
    if starts_line(text, hit.piece.start) && starts_line(text, hit.piece.end) {
        return hit.piece.clone();
    }
    let start = char_start(text, hit.word.start.saturating_sub(WINDOW_BYTES));
    let end = char_start(text, hit.word.end + WINDOW_BYTES);
    let line_start = memchr::memrchr(b'\n', slice(text, start..hit.word.start));
    let line_end = memchr::memchr(b'\n', slice(text, hit.word.end..end));
    line_start.map_or(start, |at| start + at + 1)..line_end.map_or(end, |at| hit.word.end + at + 1)
}

/// Adds the words around the body, from the outside in, and the failures among what is left of them.
fn frame(text: &[u8], reading: &mut Reading, tokens: u64, chars: usize) {
    let body = reading.body.clone();
    for (side, is_head) in [(0..body.start, true), (body.end..text.len(), false)] {
        let (mut rest, mut spent, mut length) = (side, 0, 0);
        while !rest.is_empty() && spent < tokens && length < chars {
            let piece = pieces::around(text, if is_head { rest.start } else { rest.end - 1 });
            let piece = piece.start.max(rest.start)..piece.end.min(rest.end);
            rest = match is_head {
                true => piece.end..rest.end,
                false => rest.start..piece.start,
            };
            let item = Item::verbatim(piece, FRAME_WORTH);
            let shown = item.shown(text);
            spent += estimate(&shown);
            length += shown.chars().count();
            reading.add(item);
        }
        for (turn, failure) in failures::surest(text, rest).into_iter().enumerate() {
            reading.add(Item::verbatim(failure, fading(8.0, turn, 2)));
        }
    }
    // Code, prose and logs do not show where they end, so a question may lie within the body.
    let asking = question::lines_that_ask(text);
    let lines = asking.iter().map(Line::range);
    let lines = lines.filter(|line| starts_line(text, line.start));
    for line in lines.filter(|line| body.start <= line.start && line.end <= body.end) {
        if estimate(slice(text, line.clone())) <= tokens {
            reading.add(Item::verbatim(line, FRAME_WORTH));
        }
    }
}

struct Choice<'a> {
    text: &'a [u8],
    room: u64,
    items: Vec<Item>,
    best: BinaryHeap<(u32, Reverse<usize>)>,
    /// Where each kept range ends, by its start.
    ends: BTreeMap<usize, usize>,
    kept: Vec<Kept>,
}

impl Choice<'_> {
    /// Keeps an item with all that it needs, if there is room for them together.
    fn consider(&mut self, index: usize) {
        let Some(item) = self.items.get(index).cloned() else {
            return;
        };
        if !self.is_free(&item.range) {
            // A line that was kept for another reason does not end the run that meets it.
            if self.ends.get(&item.range.start) == Some(&item.range.end) {
                self.grow(&item);
            }
            return;
        }
        let needed = std::iter::successors(Some(&item), |item| self.items.get(item.needs?));
        let needed: Vec<&Item> = needed.take_while(|it| self.is_free(&it.range)).collect();
        let needed: Vec<Item> = needed.into_iter().rev().cloned().collect();
        let (room, count) = (self.room, self.kept.len());
        if !needed.iter().all(|item| self.keep(item)) {
            for undone in self.kept.drain(count..) {
                self.ends.remove(&undone.range.start);
            }
            self.room = room;
            return;
        }
        for item in &needed {
            self.grow(item);
        }
    }

    /// Whether the item could be paid for.
    fn keep(&mut self, item: &Item) -> bool {
        let range = item.range.clone();
        if !self.is_free(&range) {
            return true;
        }
        let (before, after) = self.neighbours(&range);
        let is_closed = |gap: Range<usize>| u64::from(is_blank(slice(self.text, gap)));
        let closed = is_closed(before..range.start) + is_closed(range.end..after);
        // Each item parts a gap in two, of which either may be empty.
        let Some(room) = (self.room + closed * GAP_TOKENS).checked_sub(GAP_TOKENS) else {
            return false;
        };
        let kept = Kept {
            text: item.shown(self.text),
            remark: item.remark.as_ref().map(|it| line::plain(it.as_bytes())),
            range,
        };
        let Some(room) = room.checked_sub(kept.cost()) else {
            return false;
        };
        self.room = room;
        self.ends.insert(kept.range.start, kept.range.end);
        self.kept.push(kept);
        true
    }

    fn grow(&mut self, item: &Item) {
        let Some(growth) = item.growth.filter(|it| item.range.end < it.until) else {
            return;
        };
        // More of a very long line is worth less than the next line.
        let onward = if starts_line(self.text, item.range.end) {
            1.0
        } else {
            0.5
        };
        let worth = item.worth * growth.decay * onward;
        let mut next = Item::line_at(self.text, item.range.end, worth);
        let (_, next_kept) = self.neighbours(&next.range);
        next.range.end = match self.ends.get(&next.range.start) {
            Some(kept_end) => *kept_end,
            None => next.range.end.min(growth.until).min(next_kept),
        };
        if next.range.is_empty() || worth < f32::MIN_POSITIVE {
            return;
        }
        next.growth = Some(growth);
        self.best.push(rank((self.items.len(), &next)));
        self.items.push(next);
    }

    /// Where the kept text before the start of `range` ends, and where the next begins.
    fn neighbours(&self, range: &Range<usize>) -> (usize, usize) {
        let before = self.ends.range(..range.start).next_back();
        let after = self.ends.range(range.start..).next();
        (
            before.map_or(0, |(_, end)| *end),
            after.map_or(self.text.len(), |(start, _)| *start),
        )
    }

    fn is_free(&self, range: &Range<usize>) -> bool {
        let (before, after) = self.neighbours(range);
        !range.is_empty() && before <= range.start && range.end <= after
    }
}
