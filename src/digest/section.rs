//! A heading and its entries, and what they cost.

use super::Language;
use super::quoting::{block, ends};
use super::wording::Topic;
use crate::text::estimate;

/// Prices text in one unit, such that what fits the room meets the limits on both tokens and characters.
#[derive(Clone, Copy)]
pub(super) struct Scale {
    pub room: u64,
    max_chars: Option<u64>,
}

impl Scale {
    /// No digest is better for being larger, and shares of this cannot overflow.
    const MAX_ROOM: u64 = 200_000;

    pub fn new(tokens: u64, max_chars: Option<usize>) -> Self {
        let max_chars = max_chars.map(|chars| chars as u64);
        Self {
            room: tokens
                .min(Self::MAX_ROOM)
                .min(max_chars.map_or(u64::MAX, |chars| chars / 3)),
            max_chars,
        }
    }

    pub fn cost(self, text: &str) -> u64 {
        let by_length = |max: u64| (text.chars().count() as u64 * self.room).div_ceil(max.max(1));
        estimate(text).max(self.max_chars.map_or(0, by_length))
    }

    pub fn percent(self, share: u64) -> u64 {
        self.room * share / 100
    }

    /// A labelled quotation of a text's ends that costs at most `room`, if the label alone does.
    pub fn quotation(self, label: &str, text: &str, room: u64) -> String {
        self.shrink(room, room * 5, |bytes| {
            block(label, &ends(text, bytes as usize))
        })
    }

    /// Lowers `size` until what `write` makes of it costs at most `room`.
    pub fn shrink(self, room: u64, mut size: u64, write: impl Fn(u64) -> String) -> String {
        loop {
            let text = write(size);
            let cost = self.cost(&text);
            if cost <= room || size == 0 {
                return text;
            }
            size = size * room / cost * 19 / 20;
        }
    }
}

pub(super) struct Entry {
    /// Entries are shown in rising order of this.
    pub place: u64,
    /// Whole lines.
    pub text: String,
}

pub(super) struct Section {
    pub topic: Topic,
    /// In order of their claim on the room.
    pub entries: Vec<Entry>,
    /// How many there would be with no limit.
    pub total: usize,
}

impl Section {
    pub fn new(topic: Topic, entries: impl IntoIterator<Item = Entry>) -> Self {
        let entries: Vec<_> = entries.into_iter().collect();
        Self {
            topic,
            total: entries.len(),
            entries,
        }
    }

    /// A section that is shown in the order of claim.
    pub fn listing(topic: Topic, texts: impl IntoIterator<Item = String>) -> Self {
        Self::new(
            topic,
            texts.into_iter().map(|text| Entry { place: 0, text }),
        )
    }

    /// How many entries fit in `room`, and what they cost with their heading.
    pub fn fit(&self, room: u64, scale: Scale, language: Language) -> (usize, u64) {
        let heading = self.topic.cost(self.total, scale, language);
        let sums = self.entries.iter().scan(heading, |sum, entry| {
            *sum += scale.cost(&entry.text);
            Some(*sum)
        });
        (1..)
            .zip(sums)
            .take_while(|(_, sum)| *sum <= room)
            .last()
            .unwrap_or_default()
    }

    /// The heading and the first `count` entries, or nothing.
    pub fn write(&self, count: usize, language: Language) -> String {
        let mut shown: Vec<_> = self.entries.iter().take(count).collect();
        shown.sort_by_cached_key(|entry| entry.place);
        let heading = (count > 0).then(|| {
            self.topic
                .heading(self.total.saturating_sub(count), language)
        });
        heading
            .iter()
            .chain(shown.iter().map(|entry| &entry.text))
            .map(String::as_str)
            .collect()
    }
}
