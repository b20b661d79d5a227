//! A text to quote, which can be cut to any size: to its ends, and the lines between them that tell most.

use super::quoting::{GAP, block, clean, plain};
use super::section::Scale;
use crate::text::redact_part;

/// No quotation is longer, so of a longer text only the ends are cleaned.
const LONGEST_BYTES: usize = 32_000;
/// A first guess at how much text a token holds. It is on the high side, since a cut only ever shrinks.
const BYTES_PER_TOKEN: u64 = 4;

/// Which end of a text matters more, as the percentage of the room that its start gets.
#[derive(Clone, Copy)]
pub(super) enum Stress {
    Start = 60,
    /// A question to the user comes last.
    End = 20,
}

pub(super) struct Passage {
    label: String,
    /// Clean.
    text: String,
    /// Clean lines of the text that a cut should keep.
    telling: Vec<String>,
    stress: Stress,
}

impl Passage {
    pub fn new(label: String, text: &str) -> Self {
        let text = if text.len() <= LONGEST_BYTES {
            clean(text)
        } else {
            let (text, half) = (plain(text), LONGEST_BYTES / 2);
            let head = redact_part(&text, 0..half.min(text.len()));
            let tail_start = text.len().saturating_sub(half).max(half).min(text.len());
            let tail = redact_part(&text, tail_start..text.len());
            [head, tail].join(GAP)
        };
        Self {
            label,
            text,
            telling: Vec::new(),
            stress: Stress::Start,
        }
    }

    /// `pick` gets the clean text.
    pub fn keeping(self, pick: impl FnOnce(&str) -> Vec<String>) -> Self {
        let telling = pick(&self.text);
        Self { telling, ..self }
    }

    pub fn stressing(self, stress: Stress) -> Self {
        Self { stress, ..self }
    }

    pub fn whole(&self) -> String {
        block(&self.label, &self.text)
    }

    /// The labelled quotation at a cost of at most `room`, if the label alone costs less.
    pub fn within(&self, room: u64, scale: Scale) -> String {
        let mut bytes = room * BYTES_PER_TOKEN;
        if self.text.len() as u64 <= 2 * bytes {
            let whole = self.whole();
            if scale.cost(&whole) <= room {
                return whole;
            }
        }
        loop {
            let text = block(&self.label, &self.cut(bytes as usize));
            let cost = scale.cost(&text);
            if cost <= room || bytes == 0 {
                return text;
            }
            // A little below the proportion, so that this ends soon.
            bytes = bytes * room / cost * 19 / 20;
        }
    }

    /// The ends, and between them, in up to half of the bytes, the telling lines that they miss.
    fn cut(&self, bytes: usize) -> String {
        if self.text.len() <= bytes {
            return self.text.clone();
        }
        let (head, tail) = self.ends(bytes / 2);
        let mut middle = String::from(GAP);
        for line in &self.telling {
            let is_shown = [head, tail, &middle].iter().any(|it| it.contains(line));
            if !is_shown && middle.len() + line.len() <= bytes / 2 {
                middle.extend([line, GAP]);
            }
        }
        let (head, tail) = if middle == GAP {
            self.ends(bytes)
        } else {
            (head, tail)
        };
        [head, &middle, tail].concat()
    }

    /// Each end stops at a whole line, or else a whole word, where that costs under a third of it.
    fn ends(&self, bytes: usize) -> (&str, &str) {
        let text = &self.text;
        let head_bytes = bytes * self.stress as usize / 100;
        let tail_start = text.len().saturating_sub(bytes - head_bytes);
        let (head, _) = text.split_at(text.floor_char_boundary(head_bytes));
        let (_, tail) = text.split_at(text.ceil_char_boundary(tail_start));
        let breaks = ['\n', '。', ' '];
        let shorter_head = breaks.iter().find_map(|sign| {
            let (kept, _) = head.rsplit_once(*sign)?;
            (kept.len() > head.len() * 2 / 3).then_some(kept)
        });
        let shorter_tail = breaks.iter().find_map(|sign| {
            let (_, kept) = tail.split_once(*sign)?;
            (kept.len() > tail.len() * 2 / 3).then_some(kept)
        });
        (
            shorter_head.unwrap_or(head).trim_end(),
            shorter_tail.unwrap_or(tail).trim_start_matches('\n'),
        )
    }
}
