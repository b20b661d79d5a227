//! What a text costs.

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
        let by_length = max_chars.map_or(u64::MAX, |chars| chars / CHARS_PER_TOKEN);
        let room = tokens.min(Self::MAX_ROOM).min(by_length);
        Self { room, max_chars }
    }

    pub fn cost(self, text: &str) -> u64 {
        let by_length = |max: u64| (text.chars().count() as u64 * self.room).div_ceil(max.max(1));
        estimate(text).max(self.max_chars.map_or(0, by_length))
    }

    pub fn percent(self, share: u64) -> u64 {
        self.room * share / 100
    }
}

/// A digest is dense in names and numbers, so it has fewer characters to a token than prose has.
pub(crate) const CHARS_PER_TOKEN: u64 = 3;
