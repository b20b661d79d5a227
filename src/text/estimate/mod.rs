//! Token counts without a vocabulary.
//!
//! Each byte adds a fitted weight, chosen by the byte and the one before it: little inside a common
//! spelling, much where a word, a number or a rare character begins. No step waits for another.
//! A run of spaces or dots is about one token at any length, so its start has a weight too.

#[cfg(test)]
mod tests;
#[rustfmt::skip]
mod weights;

use weights::{DOTS, PADDING, UNIT, WEIGHTS};

/// A text is read as if it followed a line end, so that its lines add up to about the whole.
const BEFORE: u8 = b'\n';
/// Bytes that are checked for a stutter together.
const BLOCK: usize = 64;
/// A unit of 1, 2, 3, 4, 6 or 12 bytes repeats at this distance.
const PERIOD: usize = 12;
/// The least that a stuttering block costs: a token for every three bytes.
const STUTTER_UNITS: u64 = BLOCK as u64 * UNIT / 3;

/// Estimates the tokens in a UTF-8 text, as DeepSeek's tokenizer would count them.
///
/// Invalid bytes are counted, never refused. Only the empty text gives 0, and appending to a text never
/// lowers its estimate.
///
/// ```
/// use ctxfold::text::estimate;
///
/// // The exact count is 10.
/// assert!((9..=12).contains(&estimate("The build failed because the lock file is stale.")));
/// assert_eq!(estimate(""), 0);
/// ```
pub fn estimate(text: impl AsRef<[u8]>) -> u64 {
    estimate_bytes(text.as_ref())
}

fn estimate_bytes(mut text: &[u8]) -> u64 {
    let Some(&first) = text.first() else { return 0 };
    let mut units = weight(&[BEFORE, first]);
    // A block shares its last bytes with the next, so that no pair or run is missed.
    while let (Some(wide), Some(rest)) = (text.first_chunk::<{ BLOCK + 2 }>(), text.get(BLOCK..)) {
        let [block @ .., _] = wide;
        units += weights(block).max(if stutters(block) { STUTTER_UNITS } else { 0 }) + runs(wide);
        text = rest;
    }
    ((units + weights(text) + runs(text) + UNIT / 2) / UNIT).max(1)
}

/// The weights of the runs that start in a block. Counting in bytes, without branches, is vectorised.
#[inline(always)]
fn runs(block: &[u8]) -> u64 {
    let (mut paddings, mut dots) = (0_u8, 0_u8);
    let from = |start: usize| block.get(start..).unwrap_or_default();
    for ((&before, &first), &second) in block.iter().zip(from(1)).zip(from(2)) {
        let is_start = (first == second) & (first != before);
        paddings += u8::from(is_start & (first == b' ') & (before != b'\n'));
        dots += u8::from(is_start & (first == b'.'));
    }
    u64::from(paddings) * PADDING + u64::from(dots) * DOTS
}

/// Whether a block is one syllable or non-ASCII letter over and over, as from a model stuck in a loop.
/// Its pairs may be the cheapest there are, yet the tokenizer has no token for the repetition.
/// Runs of one byte and rules drawn with symbols do have long tokens, and their weights know it.
fn stutters(block: &[u8; BLOCK + 1]) -> bool {
    let repeats = |period: usize| {
        block
            .get(period..)
            .is_some_and(|later| block.starts_with(later))
    };
    let has_letter = |bytes: &[u8]| {
        bytes
            .utf8_chunks()
            .any(|chunk| chunk.valid().chars().any(char::is_alphabetic))
    };
    repeats(PERIOD)
        && !repeats(1)
        && block
            .first_chunk::<PERIOD>()
            .is_some_and(|unit| has_letter(unit))
}

fn weights(text: &[u8]) -> u64 {
    text.array_windows().map(weight).sum()
}

/// The table has a place for every `u16`, so this compiles to two loads and no branch.
fn weight(pair: &[u8; 2]) -> u64 {
    WEIGHTS
        .as_flattened()
        .get(usize::from(u16::from_le_bytes(*pair)))
        .map_or(UNIT, |&units| units.into())
}
