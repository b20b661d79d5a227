//! Headings and paragraphs, of prose or of a page: first an opening from each part, then the rest.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::text::excerpt::item::{Item, Reading, fading, turns};

/// An opening is at least this long, unless its paragraph is shorter. It is at most four times as long.
const OPENING_BYTES: usize = 70;
/// Within a very long paragraph, a new opening follows after this many runs of sentences.
const RUNS: usize = 8;
/// A text says what it is in so many first paragraphs.
const LEADING: usize = 2;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    /// With its level, from 1.
    Heading(usize),
    Text,
    /// Menus, code and other matter beside the text.
    Aside,
}

pub(super) struct Passage {
    pub range: Range<usize>,
    /// Where its first word stands. No word takes fewer bytes there than in `text`.
    pub words_start: usize,
    pub text: String,
    pub role: Role,
}

pub(super) fn add(passages: &[Passage], room: u64, reading: &mut Reading) {
    let runs: Vec<Vec<&str>> = passages.iter().map(|it| runs(&it.text)).collect();
    let is_heading = |passage: &&Passage| matches!(passage.role, Role::Heading(_));
    let mut heading_turns = turns(passages.iter().filter(is_heading).count()).into_iter();
    let openings = runs.iter().map(|runs| runs.len().div_ceil(RUNS));
    let mut opening_turns = turns(openings.sum()).into_iter();
    // About this many openings fill the room.
    let fill = usize::try_from(room / 40).unwrap_or(usize::MAX);
    let mut follows_heading: Option<(usize, f32)> = None;
    let mut repeats: BTreeMap<&str, usize> = BTreeMap::new();
    let mut paragraphs = 0;
    for (passage, runs) in passages.iter().zip(runs) {
        // "Examples" under every heading, or one notice all over a page, tells nothing new.
        let earlier = repeats.entry(&passage.text).and_modify(|it| *it += 1);
        let novelty = fading(1.0, *earlier.or_default() * 4, 1);
        let (mut start, mut read) = (passage.range.start, 0);
        let (mut worth, mut needs) = (0.0, None);
        for (nth, run) in runs.iter().enumerate() {
            if nth % RUNS == 0 {
                let turn = opening_turns.next().unwrap_or(0);
                (worth, needs) = match passage.role {
                    Role::Heading(level) if nth == 0 => {
                        let worth = fading(12.0, level - 1, 4);
                        (
                            fading(worth, heading_turns.next().unwrap_or(0), fill / 2),
                            None,
                        )
                    }
                    Role::Aside => (fading(0.2, turn, fill * 4), None),
                    // A few words alone are a label or a caption.
                    _ if passage.text.len() < OPENING_BYTES / 2 => (fading(1.0, turn, fill), None),
                    _ => {
                        paragraphs += 1;
                        opening(paragraphs, turn, fill, follows_heading.take())
                    }
                };
                worth *= novelty;
            }
            read += run.len();
            let is_last = nth + 1 == runs.len();
            let end = if is_last {
                passage.range.end
            } else {
                passage.range.end.min(passage.words_start + read)
            };
            let mut item = Item::verbatim(start..end, worth).needing(needs);
            item.text = Some(format!("{run}{}", if is_last { "\n" } else { "" }));
            item.is_heading = nth == 0 && is_heading(&passage);
            if item.is_heading {
                follows_heading = Some((reading.items.len(), worth));
            }
            needs = Some(reading.add(item));
            worth *= if nth % RUNS == 0 { 0.4 } else { 0.9 };
            start = end;
        }
    }
}

/// The worth of the opening that is the text's `nth`, and the heading that it needs.
fn opening(
    nth: usize,
    turn: usize,
    fill: usize,
    heading: Option<(usize, f32)>,
) -> (f32, Option<usize>) {
    let worth = match nth {
        ..=LEADING => 12.0,
        _ => fading(4.0, turn, fill),
    };
    match heading {
        Some((heading, its_worth)) => (worth.max(its_worth / 2.0), Some(heading)),
        None => (worth, None),
    }
}

/// A text in runs of whole sentences, which add up to it.
fn runs(mut text: &str) -> Vec<&str> {
    let mut runs = Vec::new();
    while !text.is_empty() {
        let near = text
            .get(..text.floor_char_boundary(4 * OPENING_BYTES))
            .unwrap_or(text);
        let ends_sentence = |(at, mark): &(usize, &str)| {
            let is_spaced = || {
                text.as_bytes()
                    .get(at + 1)
                    .is_some_and(u8::is_ascii_whitespace)
            };
            *at >= OPENING_BYTES && (!mark.is_ascii() || is_spaced())
        };
        let sentence = near
            .match_indices(['.', '?', '!', '。', '？', '！', '।', '؟', '۔'])
            .find(ends_sentence);
        let length = match sentence {
            Some((at, mark)) => at + mark.len() + usize::from(mark.is_ascii()),
            None if near.len() == text.len() => near.len(),
            None => near.rfind([' ', '\n']).map_or(near.len(), |at| at + 1),
        };
        let (run, rest) = text.split_at_checked(length).unwrap_or((text, ""));
        runs.push(run);
        text = rest;
    }
    runs
}
