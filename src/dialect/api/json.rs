//! Reading JSON in place, and changing one value of it with every other byte kept.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Range;

use serde_json::Value;
use serde_json::value::RawValue;

use super::error::Unreadable;
use crate::dialect::json::Text;

/// An object whose values are still the caller's text.
pub(crate) struct Object<'a> {
    pub json: &'a str,
    fields: BTreeMap<String, &'a RawValue>,
}

impl<'a> Object<'a> {
    pub fn parse(json: &'a str) -> Option<Self> {
        let fields = serde_json::from_str(json).ok()?;
        Some(Self { json, fields })
    }

    /// A field's JSON. Clients write `null` for what they leave out.
    pub fn get(&self, key: &str) -> Option<&'a str> {
        let json = self.fields.get(key)?.get();
        (json != "null").then_some(json)
    }

    pub fn has(&self, key: &str) -> bool {
        self.get(key).is_some()
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.fields
            .keys()
            .map(String::as_str)
            .filter(|key| self.has(key))
    }

    pub fn object(&self, key: &str) -> Option<Self> {
        Self::parse(self.get(key)?)
    }

    pub fn string(&self, key: &str) -> Option<String> {
        string(self.get(key)?)
    }

    /// A string that the API demands. `owner` names this object in the complaint.
    pub fn required(&self, key: &str, owner: &str) -> Result<String, Unreadable> {
        self.string(key)
            .ok_or_else(|| format!("{owner} has no string `{key}`"))
    }

    /// A field as text: a string's own, or any other value's compact JSON.
    pub fn text(&self, key: &str) -> Option<String> {
        let json = self.get(key)?;
        Some(string(json).unwrap_or_else(|| compact(json)))
    }

    /// This object with one field set.
    pub fn with(&self, key: &str, json: &str) -> String {
        if let Some(old) = self.fields.get(key) {
            return splice(self.json, [(place(self.json, old.get()), json.into())]);
        }
        let open = self.json.trim_end().strip_suffix('}').unwrap_or(self.json);
        let comma = if self.fields.is_empty() { "" } else { "," };
        format!("{open}{comma}{}:{json}}}", quoted(key))
    }

    /// This object without some fields. The others keep their order and their values' bytes.
    pub fn without(&self, keys: &[&str]) -> String {
        let mut kept: Vec<_> = self
            .fields
            .iter()
            .filter(|(key, _)| !keys.contains(&key.as_str()))
            .collect();
        kept.sort_by_key(|(_, value)| value.get().as_ptr());
        let kept: Vec<String> = kept
            .into_iter()
            .map(|(key, value)| format!("{}:{value}", quoted(key)))
            .collect();
        format!("{{{}}}", kept.join(","))
    }

    /// This object with one field in front of the others.
    pub fn starting_with(&self, key: &str, json: &str) -> String {
        let rest = self.without(&[key]);
        let comma = if rest == "{}" { "" } else { "," };
        format!(
            "{{{}:{json}{comma}{}",
            quoted(key),
            slice(&rest, 1..rest.len())
        )
    }

    /// Compact JSON without the cache mark, which clients move from one request to the next.
    pub fn unmarked(&self) -> String {
        let fields: Vec<String> = self
            .fields
            .iter()
            .filter(|(key, _)| *key != "cache_control")
            .map(|(key, value)| format!("{}:{}", quoted(key), compact(value.get())))
            .collect();
        format!("{{{}}}", fields.join(","))
    }
}

pub(crate) fn string(json: &str) -> Option<String> {
    // `Text` would also take a list of numbers.
    let text: Text = json
        .starts_with('"')
        .then(|| serde_json::from_str(json).ok())??;
    Some(text.0)
}

/// The JSON of each element of an array.
pub(crate) fn elements(json: &str) -> Option<Vec<&str>> {
    let elements: Vec<&RawValue> = serde_json::from_str(json).ok()?;
    Some(elements.into_iter().map(RawValue::get).collect())
}

pub(crate) fn quoted(text: &str) -> String {
    Value::from(text).to_string()
}

/// The same value however it was indented, escaped or ordered, so that its size is what a model is charged.
pub(crate) fn compact(json: &str) -> String {
    let Ok(mut value) = serde_json::from_str::<Value>(json) else {
        return json.to_owned();
    };
    // Prints are saved, so they must not depend on whether a build has `preserve_order`.
    value.sort_all_objects();
    value.to_string()
}

/// Where `part`, which is a slice of `whole`, lies in it.
pub(crate) fn place(whole: &str, part: &str) -> Range<usize> {
    let start = part.as_ptr().addr() - whole.as_ptr().addr();
    debug_assert!(start + part.len() <= whole.len());
    start..start + part.len()
}

/// The text at a place that was found in it.
pub(crate) fn slice(text: &str, range: Range<usize>) -> &str {
    debug_assert!(text.get(range.clone()).is_some());
    text.get(range).unwrap_or_default()
}

/// `text` with some places rewritten. They are in order, and do not overlap.
pub(crate) fn splice<'a>(
    text: &str,
    changes: impl IntoIterator<Item = (Range<usize>, Cow<'a, str>)>,
) -> String {
    let (mut spliced, mut done) = (String::new(), 0);
    for (range, new) in changes {
        spliced.push_str(slice(text, done..range.start));
        spliced.push_str(&new);
        done = range.end;
    }
    spliced + slice(text, done..text.len())
}

/// `str::starts_with`, a word at a time. WebAssembly's `memcmp` goes byte by byte, and a request that is
/// already known costs little but this comparison.
pub(crate) fn starts_with(text: &str, prefix: &str) -> bool {
    let Some(start) = text.as_bytes().get(..prefix.len()) else {
        return false;
    };
    let (words, rest) = start.as_chunks::<8>();
    let (prefix_words, prefix_rest) = prefix.as_bytes().as_chunks::<8>();
    let is_same = |(a, b): (&[u8; 8], &[u8; 8])| u64::from_ne_bytes(*a) == u64::from_ne_bytes(*b);
    words.iter().zip(prefix_words).all(is_same) && rest == prefix_rest
}
