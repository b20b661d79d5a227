//! How long a server may cut requests short before the engine must have noticed.

/// A truncating server shows itself by two flat counts, and the step after that must be shrunk.
const MOST_TRUNCATED: usize = 3;
/// Less growth than this could be the estimate's own error.
const LEAST_GROWTH: u64 = 1000;
/// A cache ends on the border of a block, so steps that differ by less may get the same count.
const CACHE_BLOCK: u64 = 256;

/// The answered requests of one conversation.
#[derive(Default)]
pub struct Watch {
    tokens: u64,
    growth: u64,
    /// The requests in a row that were truncated, and showed it.
    truncated: usize,
}

impl Watch {
    /// A request of `tokens` was answered. If it was truncated, `kept` is the server's count of it.
    pub fn note(&mut self, tokens: u64, kept: Option<u64>) {
        let growth = tokens.saturating_sub(self.tokens);
        // A server that counts only what it had not cached also gives like steps the same count, and loses nothing.
        // An estimate may miss each step by a sixteenth, and the ratio of two tokenizers may be two.
        let is_alike = growth.abs_diff(self.growth) <= CACHE_BLOCK + growth / 8;
        let may_be_the_step = kept.is_some_and(|kept| kept <= 2 * growth + CACHE_BLOCK);
        let is_telling = growth > LEAST_GROWTH && !(is_alike && may_be_the_step);
        if kept.is_none() || tokens < self.tokens {
            self.truncated = 0;
        } else if is_telling {
            self.truncated += 1;
        }
        (self.tokens, self.growth) = (tokens, growth);
        assert!(
            self.truncated <= MOST_TRUNCATED,
            "truncation goes unnoticed"
        );
    }
}
