//! Credentials, found by their own shape, by their place in a command or an address, or by their name.
//!
//! A text must be free of colour codes first: one inside a name hides it.

mod name;
mod named;
mod placed;
mod spelling;
#[cfg(test)]
mod tests;
mod value;
mod verdict;

use std::ops::Range;

use regex::bytes::{Regex, RegexBuilder};

const MARK: &str = "[redacted]";

/// How far before a part a credential may begin: a 4,096-bit private key takes 3,300 bytes.
const BEFORE: usize = 4096;
/// How much past a part it takes to recognise a credential that begins in it.
const AFTER: usize = 512;

/// Compiles a pattern that is part of the source. Classes are ASCII, which compiles and runs fastest.
#[expect(
    clippy::expect_used,
    reason = "no input reaches a pattern, and the tests compile each one"
)]
pub(crate) fn pattern(source: &str) -> Regex {
    RegexBuilder::new(source)
        .unicode(false)
        .build()
        .expect("a valid pattern")
}

/// The text with its credentials replaced by a mark, on as many lines as before.
pub(crate) fn redact(text: &str) -> String {
    redact_part(text, 0..text.len())
}

/// A part of a text, without any piece of a credential that crosses its ends. Only its surroundings are read.
pub(crate) fn redact_part(text: &str, part: Range<usize>) -> String {
    let (mut at, end) = (
        text.ceil_char_boundary(part.start),
        text.floor_char_boundary(part.end),
    );
    let from = text.floor_char_boundary(at.saturating_sub(BEFORE));
    let around = text
        .get(from..text.floor_char_boundary(end.saturating_add(AFTER)))
        .unwrap_or_default();
    let mut clean = String::with_capacity(end.saturating_sub(at));
    for secret in secrets(around) {
        let (start, stop) = ((from + secret.start).max(at), (from + secret.end).min(end));
        if start < stop {
            clean.extend([text.get(at..start).unwrap_or_default(), MARK]);
            clean.extend(text.get(start..stop).unwrap_or_default().matches('\n'));
            at = stop;
        }
    }
    clean + text.get(at..end).unwrap_or_default()
}

/// In order of their starts. They may overlap.
fn secrets(text: &str) -> Vec<Range<usize>> {
    let text = &spelling::levelled(text);
    let mut secrets: Vec<_> = placed::secrets(text).chain(named::secrets(text)).collect();
    secrets.sort_by_cached_key(|secret| secret.start);
    secrets
}
