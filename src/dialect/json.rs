//! JSON as JavaScript writes it, for every dialect.

use std::fmt;

use serde::de::{self, Deserialize, Deserializer, Visitor};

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
