//! JSON as JavaScript writes it, for every dialect.

use std::borrow::Cow;
use std::fmt;

use serde::de::{self, Deserialize, Deserializer, Visitor};
use serde_json::value::RawValue;

use crate::model::{Error, MAX_NESTING, MAX_ROW_BYTES};

/// A JavaScript string. A lone surrogate becomes U+FFFD, which has the same UTF-16 length.
#[derive(Debug, Default)]
pub(crate) struct Text(pub String);

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Wtf8;
        impl Visitor<'_> for Wtf8 {
            type Value = Text;

            fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                formatter.write_str("a string")
            }

            fn visit_bytes<E: de::Error>(self, bytes: &[u8]) -> Result<Text, E> {
                Ok(Text(
                    simdutf8::basic::from_utf8(bytes)
                        .map_or_else(|_| without_surrogates(bytes), str::to_owned),
                ))
            }
        }
        // Only as bytes does serde_json accept a lone surrogate escape.
        deserializer.deserialize_bytes(Wtf8)
    }
}

fn without_surrogates(wtf8: &[u8]) -> String {
    let mut bytes = wtf8.to_vec();
    for at in memchr::memchr_iter(0xED, wtf8) {
        if let Some(unit @ [_, 0xA0..=0xBF, _]) = bytes.get_mut(at..at + 3) {
            unit.copy_from_slice("\u{FFFD}".as_bytes());
        }
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

/// A row as the host decodes it. Checking it once is much faster than checking each key and value.
pub(crate) fn text(row: &[u8]) -> Cow<'_, str> {
    simdutf8::basic::from_utf8(row).map_or_else(|_| String::from_utf8_lossy(row), Cow::Borrowed)
}

/// A value that only informs, so that an unexpected shape means "absent" and refuses no log.
#[derive(Debug)]
pub(crate) struct Hint<T>(pub Option<T>);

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

/// A parser's complaint, with a column in place of its own line count and no long quotation.
pub(crate) fn describe(error: &serde_json::Error) -> String {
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

pub(crate) fn check_limits(row: &[u8]) -> Result<(), Error> {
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
