//! Where the host's JSON and serde_json's differ.

use serde::de::{Deserialize, Deserializer};
use serde_json::value::RawValue;

pub(super) use crate::dialect::json::{Hint, Text, check_limits, describe, text};

/// A turn or a step. Anything but a whole number is 0, which the load rules refuse.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Ordinal(pub u64);

impl<'de> Deserialize<'de> for Ordinal {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        <&RawValue>::deserialize(deserializer).map(|raw| Self(raw.get().parse().unwrap_or(0)))
    }
}

/// The text that `JSON.stringify` would give.
pub(super) fn compact(json: &str) -> String {
    let mut compact = Vec::with_capacity(json.len());
    let written = serde_transcode::transcode(
        &mut serde_json::Deserializer::from_str(json),
        &mut serde_json::Serializer::new(&mut compact),
    );
    let compact = written.ok().and_then(|()| String::from_utf8(compact).ok());
    compact.unwrap_or_else(|| json.to_owned())
}

/// Text from a log, made short and safe to print.
pub(crate) fn quote(text: &str) -> String {
    format!("{:?}", text.chars().take(60).collect::<String>())
}
