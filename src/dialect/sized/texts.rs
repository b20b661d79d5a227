//! Texts that only say how long they are, and an author who writes such texts.

use crate::plan::Author;

const MARK: char = '§';
/// No digest is shorter than its frame.
const FRAME_TOKENS: u64 = 120;
/// Of the real words that plans put around such texts.
const BYTES_PER_TOKEN: u64 = 4;

/// A text of so many tokens.
pub fn text(tokens: u64) -> String {
    format!("{MARK}{tokens} ")
}

pub(crate) fn count(text: &str) -> u64 {
    let mut pieces = text.split(MARK);
    let mut tokens = pieces.next().map_or(0, words);
    for (size, rest) in pieces.filter_map(|piece| piece.split_once(' ')) {
        tokens += size.parse().unwrap_or(0) + words(rest);
    }
    tokens
}

fn words(text: &str) -> u64 {
    (text.len() as u64).div_ceil(BYTES_PER_TOKEN)
}

/// Uses up all the room that it is given, which is the worst that a real author may do.
pub(super) const AUTHOR: Author = Author {
    digest: |_, brief| text(brief.tokens.max(FRAME_TOKENS)),
    excerpt: |whole, options| text(count(whole).min(options.tokens)),
};
