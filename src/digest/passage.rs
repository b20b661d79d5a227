//! A text to quote, which can be cut to any size: to its ends, and the lines between them that tell most.

use super::quoting::{GAP, block, clean, plain};
use super::scale::Scale;
use crate::text::{ExcerptOptions, excerpt, redact_part};

/// No quotation is longer, so of a longer text only the ends are cleaned.
const LONGEST_BYTES: usize = 32_000;
/// A first guess at how much text a token holds. It is on the high side, since a cut only ever shrinks.
const BYTES_PER_TOKEN: u64 = 4;

/// A smaller excerpt is all marks of gaps.
const LEAST_EXCERPT_BYTES: usize = 500;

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
    /// For a paste, what its reader wants to know. It is then excerpted, and not cut to its ends.
    question: Option<String>,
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
            question: None,
        }
    }

    pub fn paste(label: String, text: &str, question: String) -> Self {
        Self {
            text: clean(text),
            question: Some(question),
            ..Self::new(label, "")
        }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn is_paste(&self) -> bool {
        self.question.is_some()
    }

    /// The whole if it fits `room`. Otherwise half of that, which leaves the rest to what can be whole.
    pub fn in_full(&self, room: u64, scale: Scale) -> String {
        self.whole_within(room, scale)
            .unwrap_or_else(|| self.within(room / 2, scale))
    }

    fn whole_within(&self, room: u64, scale: Scale) -> Option<String> {
        let may_fit = self.text.len() as u64 <= 2 * room * BYTES_PER_TOKEN;
        may_fit
            .then(|| block(&self.label, &self.text))
            .filter(|it| scale.cost(it) <= room)
    }

    /// `pick` gets the clean text.
    pub fn keeping(self, pick: impl FnOnce(&str) -> Vec<String>) -> Self {
        let telling = pick(&self.text);
        Self { telling, ..self }
    }

    pub fn stressing(self, stress: Stress) -> Self {
        Self { stress, ..self }
    }

    /// The labelled quotation at a cost of at most `room`, if the label alone costs less.
    pub fn within(&self, room: u64, scale: Scale) -> String {
        if let Some(whole) = self.whole_within(room, scale) {
            return whole;
        }
        let mut bytes = room * BYTES_PER_TOKEN;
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
        if self.is_paste() && bytes >= LEAST_EXCERPT_BYTES {
            // The marks of a quotation add about a fifth.
            let mut options = ExcerptOptions::new(bytes as u64 / (BYTES_PER_TOKEN + 1));
            options.about.clone_from(&self.question);
            return excerpt(&self.text, &options);
        }
        let text = &self.text;
        let (head, tail) = self.ends(bytes / 2);
        let (mut parts, mut left) = (Vec::new(), bytes / 2);
        for line in &self.telling {
            let is_shown = head.contains(line) || tail.contains(line);
            if let Some(at) = text.find(line).filter(|_| !is_shown)
                && let Some(rest) = left.checked_sub(line.len() + GAP.len())
            {
                parts.push((at, at + line.len()));
                left = rest;
            }
        }
        let (head, tail) = self.ends(bytes / 2 + left);
        parts.extend([(0, head.len()), (text.len() - tail.len(), text.len())]);
        parts.sort_unstable();
        let (mut cut, mut at) = (String::new(), 0);
        for (start, end) in parts {
            let between = text.get(at..start).unwrap_or_default();
            cut += if between.trim().is_empty() {
                between
            } else {
                GAP
            };
            cut += text.get(start.max(at)..end).unwrap_or_default();
            at = at.max(end);
        }
        cut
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
