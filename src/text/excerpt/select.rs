//! Spending the budget on a text of no shape, such as a build log.
//!
//! Kept text grows outwards from both ends, from each failure and from each line that the question points to, the
//! most valued piece first.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap};
use std::ops::Range;

use super::item::GAP_TOKENS;
use super::pieces::{self, char_start, slice, starts_line};
use super::question::Hit;
use super::render::Kept;
use super::{failures, line};
use crate::text::estimate;

/// Plain ends are worth less than a sure failure's near context, and more than a sample of the middle.
const EDGE: f32 = 2.0;
const SAMPLE: f32 = 0.6;

struct Piece {
    range: Range<usize>,
    text: String,
    alike: Option<usize>,
}

impl Piece {
    fn into_kept(self, text: &[u8]) -> Kept {
        let ends_line = starts_line(text, self.range.end);
        let alike = self.alike.filter(|_| ends_line);
        Kept {
            range: self.range,
            text: self.text + if ends_line { "\n" } else { "" },
            remark: alike.map(|count| format!("{count} such lines")),
        }
    }
}

/// A piece on offer, and how the offer goes on once it is taken.
#[derive(Clone, Copy)]
struct Offer {
    /// A byte of the piece.
    at: usize,
    worth: f32,
    /// The share of the worth that the pieces before and after inherit; 0 for none.
    decay: (f32, f32),
    /// How many more characters this run may take.
    reach: usize,
    alike: Option<usize>,
    /// It has been put off once for being dull, long or a repeat.
    is_weighed: bool,
}

impl Offer {
    fn new(at: usize, worth: f32, decay: (f32, f32)) -> Self {
        Self {
            at,
            worth,
            decay,
            reach: usize::MAX,
            alike: None,
            is_weighed: false,
        }
    }
}

struct Selection<'a> {
    text: &'a [u8],
    room: u64,
    kept: Vec<Piece>,
    ends: BTreeMap<usize, usize>,
    shown: BTreeSet<String>,
    templates: BTreeMap<u64, u32>,
    offers: Vec<Offer>,
    /// Indexes of `offers`. The bits of a positive float order as the float does.
    best: BinaryHeap<(u32, Reverse<usize>)>,
}

/// The pieces to keep, the most valued first.
pub(super) fn select(text: &[u8], hits: &[Hit], room: u64, edge_chars: usize) -> Vec<Kept> {
    let (kept, ends, shown, templates, offers, best) = Default::default();
    let mut selection = Selection {
        text,
        room,
        kept,
        ends,
        shown,
        templates,
        offers,
        best,
    };
    let failures = failures::find(text);
    // The question is usually at one end, so each has a share that no failure can take.
    let sure = if failures.iter().any(|failure| failure.worth > EDGE) {
        (room / 25).max(40).min(room / 4)
    } else {
        room / 3
    };
    selection.edge(false, sure, edge_chars);
    selection.edge(true, sure, edge_chars);
    for failure in failures {
        let decay = if failure.is_end {
            (0.9, 0.5)
        } else {
            (0.66, 0.8)
        };
        selection.offer(Offer {
            alike: failure.alike,
            ..Offer::new(failure.piece.start, failure.worth, decay)
        });
    }
    for hit in hits {
        // A routine line is still the answer if it was asked for.
        selection.offer(Offer {
            is_weighed: true,
            ..Offer::new(hit.word.start, hit.worth, (0.5, 0.6))
        });
    }
    let samples = usize::try_from(room / 400)
        .unwrap_or(usize::MAX)
        .clamp(1, 500);
    (1..=samples).for_each(|nth| {
        selection.offer(Offer::new(
            text.len() / (samples + 1) * nth,
            SAMPLE,
            (0.0, 0.99),
        ))
    });
    // Passing over dull lines costs no room, so it needs a bound of its own.
    for _ in 0..room.saturating_mul(2).saturating_add(2000) {
        let Some(offer) = selection
            .best
            .pop()
            .and_then(|(_, Reverse(index))| selection.offers.get(index).copied())
        else {
            break;
        };
        selection.consider(offer);
    }
    let kept = selection.kept.into_iter();
    kept.map(|piece| piece.into_kept(text)).collect()
}

impl Selection<'_> {
    /// Takes `tokens` from one end, even if that cuts a piece, and offers more up to `chars`.
    fn edge(&mut self, is_head: bool, mut tokens: u64, mut chars: usize) {
        let mut next = if is_head {
            Some(0)
        } else {
            self.text.len().checked_sub(1)
        };
        let mut has_words = false;
        while let Some(mut range) = next.and_then(|at| self.free_piece(at)) {
            let is_over = |text: &str| estimate(text) >= tokens || text.chars().count() > chars;
            let mut text = line::clean(slice(self.text, range.clone()));
            while !has_words && is_over(&text) && range.len() > 4 {
                let cut = if is_head {
                    range.end - range.len().div_ceil(8)
                } else {
                    range.start + range.len().div_ceil(8) + 3
                };
                range = if is_head {
                    range.start..char_start(self.text, cut)
                } else {
                    char_start(self.text, cut)..range.end
                };
                text = line::clean(slice(self.text, range.clone()));
            }
            if is_over(&text) || range.is_empty() || self.is_repeat(&text, &range) {
                break;
            }
            (tokens, chars, has_words) = (
                tokens - estimate(&text) - 1,
                chars - text.chars().count(),
                has_words || !text.trim().is_empty(),
            );
            next = if is_head {
                Some(range.end)
            } else {
                range.start.checked_sub(1)
            };
            self.take(Piece {
                range,
                text,
                alike: None,
            });
        }
        let decay = if is_head { (0.0, 0.99) } else { (0.99, 0.0) };
        next.into_iter().for_each(|at| {
            self.offer(Offer {
                reach: chars,
                ..Offer::new(at, EDGE, decay)
            })
        });
    }

    fn consider(&mut self, offer: Offer) {
        let Some(range) = self.free_piece(offer.at) else {
            return;
        };
        let text = line::clean(slice(self.text, range.clone()));
        let (tokens, chars) = (estimate(&text), text.chars().count());
        let says_something = text.chars().any(char::is_alphanumeric);
        let is_duplicate = tokens > GAP_TOKENS && self.shown.contains(&text);
        if !offer.is_weighed {
            let meaning = line::meaning(&text);
            let is_dull = meaning.is_routine
                || meaning.is_frame && meaning.failure == 0.0
                || self.is_repeat(&text, &range);
            let weight = if is_dull {
                0.05
            } else {
                (60.0 / tokens as f32).sqrt().min(1.0)
            };
            if is_dull {
                // What lies behind a dull line may still matter.
                self.spread(
                    Offer {
                        worth: offer.worth * 0.75,
                        ..offer
                    },
                    &range,
                    offer.reach.saturating_sub(chars),
                );
            }
            if weight < 1.0 {
                return self.offer(Offer {
                    worth: offer.worth * weight,
                    is_weighed: true,
                    ..offer
                });
            }
        }
        if is_duplicate || chars > offer.reach || self.cost(&range, &text) > self.room {
            return;
        }
        let worth = if says_something {
            offer.worth
        } else {
            offer.worth / offer.decay.0.max(offer.decay.1) * 0.97
        };
        self.take(Piece {
            range: range.clone(),
            text,
            alike: offer.alike,
        });
        self.spread(Offer { worth, ..offer }, &range, offer.reach - chars);
    }

    /// Offers the neighbours of a piece.
    fn spread(&mut self, from: Offer, range: &Range<usize>, reach: usize) {
        let (before, after) = from.decay;
        // More of a very long line is worth less than the next line.
        let onward = |at: usize| {
            if starts_line(self.text, at) || from.worth <= EDGE {
                1.0
            } else {
                0.7
            }
        };
        let earlier = range
            .start
            .checked_sub(1)
            .map(|at| Offer::new(at, from.worth * before * onward(range.start), (before, 0.0)));
        let later = Offer::new(
            range.end,
            from.worth * after * onward(range.end),
            (0.0, after),
        );
        earlier
            .into_iter()
            .chain([later])
            .for_each(|offer| self.offer(Offer { reach, ..offer }));
    }

    fn offer(&mut self, offer: Offer) {
        if offer.worth > 0.0 && offer.reach > 0 && offer.at < self.text.len() {
            self.best
                .push((offer.worth.to_bits(), Reverse(self.offers.len())));
            self.offers.push(offer);
        }
    }

    /// The piece at `at`, less what is kept already.
    fn free_piece(&self, at: usize) -> Option<Range<usize>> {
        let piece = pieces::around(self.text, at);
        let start = self
            .ends
            .range(..=at)
            .next_back()
            .map_or(0, |(_, end)| *end)
            .max(piece.start);
        let end = self
            .ends
            .range(at..)
            .next()
            .map_or(usize::MAX, |(start, _)| *start)
            .min(piece.end);
        (start..end).contains(&at).then_some(start..end)
    }

    fn is_repeat(&self, text: &str, range: &Range<usize>) -> bool {
        let is_short = range.len() < 16 || text.len() < 12;
        !is_short
            && (self.shown.contains(text)
                || self
                    .templates
                    .get(&pieces::template(text.as_bytes()))
                    .is_some_and(|shown| *shown >= 3))
    }

    /// A piece opens a gap, leaves their number alone, or closes one.
    fn cost(&self, range: &Range<usize>, text: &str) -> u64 {
        let follows = self
            .ends
            .range(..range.start)
            .next_back()
            .is_some_and(|(_, end)| *end == range.start);
        let neighbours = u64::from(follows) + u64::from(self.ends.contains_key(&range.end));
        (estimate(text) + 1 + GAP_TOKENS).saturating_sub(neighbours * GAP_TOKENS)
    }

    fn take(&mut self, piece: Piece) {
        self.room = self
            .room
            .saturating_sub(self.cost(&piece.range, &piece.text));
        self.ends.insert(piece.range.start, piece.range.end);
        *self
            .templates
            .entry(pieces::template(piece.text.as_bytes()))
            .or_default() += 1;
        self.shown.insert(piece.text.clone());
        self.kept.push(piece);
    }
}
