//! The part of an oversize text that is worth its room.

use super::estimate;

/// How large an excerpt may be.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ExcerptOptions {
    /// The most that the excerpt may cost, by [`estimate`], its notes included.
    pub tokens: u64,
    /// The most characters of plain text kept at each end (`excerptChars`).
    pub edge_chars: usize,
}

impl ExcerptOptions {
    /// An excerpt of at most `tokens` tokens.
    pub fn new(tokens: u64) -> Self {
        Self { tokens, edge_chars: 3000 }
    }
}

/// Shortens a UTF-8 text to its budget. A text that fits comes back whole.
pub fn excerpt(text: impl AsRef<[u8]>, options: &ExcerptOptions) -> String {
    let text = String::from_utf8_lossy(text.as_ref());
    if estimate(&*text) <= options.tokens {
        return text.into_owned();
    }
    let edge = options.edge_chars.min(options.tokens as usize / 3);
    let skip = text.chars().count().saturating_sub(edge);
    text.chars().take(edge).chain("\n…\n".chars()).chain(text.chars().skip(skip)).collect()
}
