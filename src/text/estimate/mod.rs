//! Token counts without a vocabulary.

/// Estimates the tokens in a UTF-8 text. Invalid bytes are counted, never refused.
pub fn estimate(text: impl AsRef<[u8]>) -> u64 {
    (text.as_ref().len() as u64 * 2).div_ceil(7)
}
