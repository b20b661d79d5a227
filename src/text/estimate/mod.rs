//! Token counts without a vocabulary.
//!
//! Each byte adds two fitted weights: one for the pair that it makes with the byte before, which tells
//! common spellings and scripts from rare ones, and one for the shape of the last four bytes, which tells
//! where words, numbers and indentation begin and end.

#[cfg(test)]
mod tests;
#[rustfmt::skip]
mod weights;

use weights::{KINDS, PAIRS, SHAPES, UNIT};

/// A text is read as if it followed blank lines.
const BEFORE: u8 = b'\n';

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

fn estimate_bytes(text: &[u8]) -> u64 {
    let Some(&first) = text.first() else { return 0 };
    // Two tight loops, which the compiler unrolls, outrun one that does both jobs.
    let pairs = pair_weight(&[BEFORE, first]) + text.array_windows().map(pair_weight).sum::<u64>();
    ((pairs + shape_weights(text) + UNIT / 2) / UNIT).max(1)
}

fn pair_weight(pair: &[u8; 2]) -> u64 {
    look_up(PAIRS.as_flattened(), u16::from_le_bytes(*pair).into()).into()
}

fn shape_weights(text: &[u8]) -> u64 {
    let mut shape = [BEFORE; 3].into_iter().fold(0, push_kind);
    let mut sum = 0;
    for &byte in text {
        shape = push_kind(shape, byte);
        sum += u64::from(look_up(SHAPES.as_flattened(), shape));
    }
    sum
}

/// Shifts a byte's kind into a register of three bits a kind. Older kinds fall off the top.
fn push_kind(shape: usize, byte: u8) -> usize {
    (shape << 3) + usize::from(look_up(KINDS.as_flattened(), byte.into()))
}

/// The tables' lengths are powers of two, so this compiles to a mask and a load, with no branch.
fn look_up(table: &[u8], index: usize) -> u8 {
    table.get(index % table.len()).copied().unwrap_or(0)
}
