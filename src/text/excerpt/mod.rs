//! The part of an oversize text that is worth its room: both ends, and the failures with their context.

mod failures;
mod line;
mod pieces;
mod render;
mod select;

use super::estimate;

/// How large an excerpt may be.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ExcerptOptions {
    /// The most that the excerpt may cost, by [`estimate`], its notes included.
    pub tokens: u64,
    /// The most characters of plain text kept at each end (`excerptChars`).
    pub edge_chars: usize,
    /// What the reader wants to know. Lines that share its rare words rank higher.
    pub about: Option<String>,
}

impl ExcerptOptions {
    /// An excerpt of at most `tokens` tokens.
    pub fn new(tokens: u64) -> Self {
        Self {
            tokens,
            edge_chars: 3000,
            about: None,
        }
    }
}

/// Shortens a UTF-8 text to its budget. A text that fits comes back whole.
///
/// ```
/// use ctxfold::text::{ExcerptOptions, estimate, excerpt};
///
/// let noise = "Compiling one more crate\n".repeat(5000);
/// let short = excerpt(format!("{noise}error: linker `cc` not found\n{noise}Why?"), &ExcerptOptions::new(200));
/// assert!(short.contains("error: linker `cc` not found") && short.ends_with("Why?") && estimate(&short) <= 200);
/// ```
pub fn excerpt(text: impl AsRef<[u8]>, options: &ExcerptOptions) -> String {
    shorten(text.as_ref(), options)
}

fn shorten(text: &[u8], options: &ExcerptOptions) -> String {
    let fits = |text: &[u8]| estimate(text) <= options.tokens;
    // The start of a huge text is enough to show that it does not fit. The cut itself may cost a few tokens.
    let start = usize::try_from(options.tokens.saturating_mul(16))
        .ok()
        .and_then(|bytes| text.get(..bytes));
    let may_fit =
        |start| estimate(&*String::from_utf8_lossy(start)).saturating_sub(8) <= options.tokens;
    let whole = start
        .is_none_or(may_fit)
        .then(|| String::from_utf8_lossy(text));
    if let Some(whole) = whole.filter(|whole| fits(whole.as_bytes())) {
        return whole.into_owned();
    }
    let mut kept = select::select(
        text,
        options,
        options.tokens.saturating_sub(render::NOTES_TOKENS),
    );
    loop {
        let excerpt = render::render(text, &kept);
        let mut excess = estimate(&excerpt).saturating_sub(options.tokens);
        if excess == 0 {
            return excerpt;
        }
        if kept.is_empty() {
            return if fits("…".as_bytes()) {
                "…".into()
            } else {
                String::new()
            };
        }
        // Gap markers are priced by a guess, so the least valued pieces may have to go again.
        while let Some(piece) = kept.pop_if(|_| excess > 0) {
            excess = excess.saturating_sub(estimate(&piece.text) + 1);
        }
    }
}

#[cfg(test)]
mod tests;
