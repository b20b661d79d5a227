//! A validation error quotes the value that it refuses. Those are the user's words, and not the server's.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::text::pattern;

/// The text without the quoted values. It may be JSON, JSON inside JSON, or Python's form of either.
pub(super) fn strip(text: &str) -> Cow<'_, str> {
    // Elsewhere, a field named `input` may hold the complaint about the input.
    static VALIDATION: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"["'](?:loc|msg)\\*["'] ?:|\binput_value="#));
    static KEY: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"["']input\\*["'] ?:\s*|\binput_value="#));
    if !VALIDATION.is_match(text.as_bytes()) {
        return text.into();
    }
    let (mut kept, mut rest) = (Vec::new(), text.as_bytes());
    while let Some(key) = KEY.find(rest) {
        let (before, value) = rest.split_at(key.start());
        kept.extend_from_slice(before);
        let value = value.get(key.len()..).unwrap_or_default();
        let escapes = key.as_bytes().iter().filter(|it| **it == b'\\').count();
        rest = value.get(length(value, escapes)..).unwrap_or_default();
    }
    kept.extend_from_slice(rest);
    String::from_utf8_lossy(&kept).into_owned().into()
}

/// The length of the string, list or object that starts `text`; all of it if that never ends.
///
/// `escapes` backslashes stand before each of its own double quotes: one in JSON inside JSON, three a level deeper.
fn length(text: &[u8], escapes: usize) -> usize {
    let (mut depth, mut backslashes, mut open_quote) = (0_usize, 0, None);
    for (at, &byte) in text.iter().enumerate() {
        let own = if byte == b'"' { escapes } else { 0 };
        let is_quote = matches!(byte, b'"' | b'\'') && backslashes % (2 * (escapes + 1)) == own;
        backslashes = if byte == b'\\' { backslashes + 1 } else { 0 };
        match (open_quote, byte) {
            (Some(quote), _) if is_quote && byte == quote => open_quote = None,
            (Some(_), _) | (None, b'\\') => continue,
            (None, _) if is_quote => open_quote = Some(byte),
            (None, b'[' | b'{') => depth += 1,
            (None, b']' | b'}') if depth > 0 => depth -= 1,
            (None, _) if depth == 0 => return 0,
            (None, _) => {}
        }
        if depth == 0 && open_quote.is_none() {
            return at + 1;
        }
    }
    text.len()
}
