//! A row that can be changed. Whatever is not changed keeps its bytes, lone surrogates and large numbers included.

use std::borrow::Cow;
use std::fmt;

use serde::de::{DeserializeOwned, MapAccess, Visitor};
use serde::{Deserializer, Serialize, Serializer};
use serde_json::value::RawValue;

use super::json::Text;

/// The keys whose values are opened. Streams, tool schemas and a plugin's own data stay whole.
const OPENED: [&str; 16] = [
    "data",
    "message",
    "content",
    "source",
    "inserted",
    "messages",
    "summary",
    "rawOutput",
    "header",
    "config",
    "adapterDefaults",
    "surfaceOp",
    "shadowedRange",
    "targets",
    "error",
    "reason",
];
/// Deep enough for a block in a tool result's wrapper in a queued message.
const DEPTH: usize = 8;

/// An object whose keys stay in this order. With `serde_json::json!`, that would depend on the embedder's features.
macro_rules! object {
    ($($key:literal: $value:expr),* $(,)?) => {
        $crate::dialect::dsh::tree::Json::object([$(($key, $crate::dialect::dsh::tree::Json::of(&$value))),*])
    };
}
pub(super) use object;

#[derive(Clone, Debug)]
pub(crate) enum Json<'a> {
    /// The text of a value. It is empty for a key that is absent.
    Leaf(Cow<'a, str>),
    Object(Vec<(String, Json<'a>)>),
    Array(Vec<Json<'a>>),
}

impl<'a> Json<'a> {
    pub const ABSENT: Self = Self::Leaf(Cow::Borrowed(""));

    pub fn parse(row: &'a [u8]) -> serde_json::Result<Self> {
        Self::open(
            str::from_utf8(row)
                .map_err(serde::de::Error::custom)?
                .trim_ascii(),
            DEPTH,
        )
    }

    fn open(text: &'a str, depth: usize) -> serde_json::Result<Self> {
        let mut parser = serde_json::Deserializer::from_str(text);
        let json = match text.bytes().next() {
            Some(b'{') if depth > 0 => Self::Object(parser.deserialize_map(Entries(depth - 1))?),
            Some(b'[') if depth > 0 => {
                let items: Vec<&RawValue> = serde::Deserialize::deserialize(&mut parser)?;
                Self::Array(
                    items
                        .into_iter()
                        .map(|item| Self::open(item.get(), depth - 1))
                        .collect::<Result<_, _>>()?,
                )
            }
            _ => return Ok(Self::Leaf(text.into())),
        };
        parser.end().map(|()| json)
    }

    /// An object or a list that parsing left whole, opened by one level.
    pub fn opened(&self) -> Option<Self> {
        match self {
            Self::Leaf(Cow::Borrowed(text)) if text.starts_with(['{', '[']) => {
                Self::open(text, 1).ok()
            }
            _ => None,
        }
    }

    pub fn of(value: impl Serialize) -> Self {
        Self::Leaf(
            serde_json::to_string(&value)
                .unwrap_or_else(|_| "null".into())
                .into(),
        )
    }

    pub fn object<const N: usize>(entries: [(&str, Self); N]) -> Self {
        Self::Object(entries.map(|(key, value)| (key.to_owned(), value)).into())
    }

    pub fn entries(&self) -> &[(String, Self)] {
        if let Self::Object(entries) = self {
            entries
        } else {
            &[]
        }
    }

    /// The value under a key; as in JavaScript, the last of several.
    pub fn get(&self, key: &str) -> &Self {
        static ABSENT: Json<'static> = Json::ABSENT;
        self.entries()
            .iter()
            .rfind(|(name, _)| name == key)
            .map_or(&ABSENT, |(_, value)| value)
    }

    pub fn get_mut(&mut self, key: &str) -> Option<&mut Self> {
        let Self::Object(entries) = self else {
            return None;
        };
        entries
            .iter_mut()
            .rfind(|(name, _)| name == key)
            .map(|(_, value)| value)
    }

    pub fn has(&self, key: &str) -> bool {
        self.entries().iter().any(|(name, _)| name == key)
    }

    pub fn put(&mut self, key: &str, value: Self) {
        if let Some(slot) = self.get_mut(key) {
            *slot = value;
        } else if let Self::Object(entries) = self {
            entries.push((key.to_owned(), value));
        }
    }

    pub fn set(&mut self, key: &str, value: impl Serialize) {
        self.put(key, Self::of(value));
    }

    pub fn retain(&mut self, keep: impl Fn(&str) -> bool) {
        if let Self::Object(entries) = self {
            entries.retain(|(name, _)| keep(name));
        }
    }

    pub fn remove(&mut self, key: &str) {
        self.retain(|name| name != key);
    }

    pub fn items(&self) -> &[Self] {
        if let Self::Array(items) = self {
            items
        } else {
            &[]
        }
    }

    pub fn items_mut(&mut self, key: &str) -> &mut [Self] {
        if let Some(Self::Array(items)) = self.get_mut(key) {
            items
        } else {
            &mut []
        }
    }

    pub fn is_present(&self) -> bool {
        !matches!(self, Self::Leaf(text) if text.is_empty())
    }

    pub fn is_object(&self) -> bool {
        matches!(self, Self::Object(_))
    }

    pub fn is_array(&self) -> bool {
        matches!(self, Self::Array(_)) || self.raw().starts_with('[')
    }

    pub fn is_string(&self) -> bool {
        self.raw().starts_with('"')
    }

    /// A string that is not empty.
    pub fn is_name(&self) -> bool {
        self.is_string() && self.raw().len() > 2
    }

    pub fn is_true(&self) -> bool {
        self.raw() == "true"
    }

    /// The JSON of a value that was not opened.
    pub fn raw(&self) -> &str {
        if let Self::Leaf(text) = self {
            text
        } else {
            ""
        }
    }

    /// A string's text, and nothing for any other value.
    pub fn text(&self) -> String {
        if self.is_string() {
            self.read::<Text>().unwrap_or_default().0
        } else {
            String::new()
        }
    }

    /// A whole number that JavaScript holds exactly.
    pub fn count(&self) -> Option<u64> {
        self.raw().parse().ok().filter(|count| *count < 1 << 53)
    }

    pub fn read<T: DeserializeOwned>(&self) -> Option<T> {
        match self {
            Self::Leaf(text) => serde_json::from_str(text).ok(),
            _ => serde_json::from_str(&self.to_string()).ok(),
        }
    }

    pub fn bytes(&self) -> Vec<u8> {
        self.to_string().into_bytes()
    }
}

impl fmt::Display for Json<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let comma = |nth: usize| if nth == 0 { "" } else { "," };
        match self {
            Self::Leaf(text) => out.write_str(if text.is_empty() { "null" } else { text }),
            Self::Array(items) => {
                out.write_str("[")?;
                items
                    .iter()
                    .enumerate()
                    .try_for_each(|(nth, item)| write!(out, "{}{item}", comma(nth)))?;
                out.write_str("]")
            }
            Self::Object(entries) => {
                out.write_str("{")?;
                for (nth, (key, value)) in entries.iter().enumerate() {
                    write!(out, "{}{}:{value}", comma(nth), Self::of(key))?;
                }
                out.write_str("}")
            }
        }
    }
}

impl Serialize for Json<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let raw = RawValue::from_string(self.to_string()).map_err(serde::ser::Error::custom)?;
        raw.serialize(serializer)
    }
}

struct Entries(usize);

impl<'a> Visitor<'a> for Entries {
    type Value = Vec<(String, Json<'a>)>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut entries = Vec::new();
        while let Some((Text(key), value)) = map.next_entry::<Text, &RawValue>()? {
            let opens = value.get().starts_with(['{', '[']) && OPENED.contains(&&*key);
            let value = Json::open(value.get(), if opens { self.0 } else { 0 });
            entries.push((key, value.map_err(serde::de::Error::custom)?));
        }
        Ok(entries)
    }
}
