//! Where the host's JSON and serde_json's differ.

use std::borrow::Cow;

use serde::de::{Deserialize, Deserializer};
use serde_json::value::RawValue;

pub(super) use crate::dialect::json::Text;
use crate::model::{Error, MAX_NESTING, MAX_ROW_BYTES};

/// A row as the host decodes it. Checking it once is much faster than checking each key and value.
pub(super) fn text(row: &[u8]) -> Cow<'_, str> {
    simdutf8::basic::from_utf8(row).map_or_else(|_| String::from_utf8_lossy(row), Cow::Borrowed)
}

/// A value that only informs, so that an unexpected shape means "absent" and refuses no log.
#[derive(Debug)]
pub(super) struct Hint<T>(pub Option<T>);

impl<T> Default for Hint<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Hint<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        <&RawValue>::deserialize(deserializer).map(|raw| Self(serde_json::from_str(raw.get()).ok()))
    }
}

/// A turn or a step. Anything but a whole number is 0, which the load rules refuse.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Ordinal(pub u64);

impl<'de> Deserialize<'de> for Ordinal {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        <&RawValue>::deserialize(deserializer).map(|raw| Self(raw.get().parse().unwrap_or(0)))
    }
}

/// The text that `JSON.stringify` would give, but for the order of keys.
pub(super) fn compact(raw: &RawValue) -> String {
    serde_json::from_str::<serde_json::Value>(raw.get())
        .map_or_else(|_| raw.get().to_owned(), |value| value.to_string())
}

/// JavaScript's `text.length`.
pub(super) fn utf16_len(text: &str) -> u64 {
    if text.is_ascii() {
        return text.len() as u64;
    }
    let pairs: usize = (0xF0..=0xF4)
        .map(|lead| memchr::memchr_iter(lead, text.as_bytes()).count())
        .sum();
    (text.chars().count() + pairs) as u64
}

/// A parser's complaint, with a column in place of its own line count and no long quotation.
pub(super) fn describe(error: &serde_json::Error) -> String {
    let text = error.to_string();
    let cause = text
        .rsplit_once(" at line ")
        .map_or(text.as_str(), |(cause, _)| cause);
    format!(
        "{} at column {}",
        cause.chars().take(120).collect::<String>(),
        error.column()
    )
}

/// Text from a log, made short and safe to print.
pub(crate) fn quote(text: &str) -> String {
    format!("{:?}", text.chars().take(60).collect::<String>())
}

pub(super) fn check_limits(row: &[u8]) -> Result<(), Error> {
    if row.len() > MAX_ROW_BYTES {
        return Err(Error::TooLong);
    }
    let count = |bracket| memchr::memchr_iter(bracket, row).count();
    let has_enough_brackets = row.len() > MAX_NESTING && count(b'[') + count(b'{') > MAX_NESTING;
    if has_enough_brackets && is_too_deep(row) {
        Err(Error::TooDeep)
    } else {
        Ok(())
    }
}

/// serde_json limits only what it keeps, and skips any depth.
fn is_too_deep(row: &[u8]) -> bool {
    let (mut depth, mut in_string, mut bytes) = (0_usize, false, row.iter());
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => drop(bytes.next()),
            b'"' => in_string = !in_string,
            b'[' | b'{' if !in_string && depth == MAX_NESTING => return true,
            b'[' | b'{' if !in_string => depth += 1,
            b']' | b'}' if !in_string => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    false
}
