//! A call's arguments on one line: the short ones whole, and of a long one what tells it from its like.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound::{Excluded, Unbounded};

use serde_json::value::RawValue;

use super::readable::readable;
use crate::digest::quoting::{clean, line};

/// A value of up to this many bytes stands whole. A longer one keeps its start, and so much from where it differs.
const SHORT_BYTES: usize = 110;
const START_BYTES: usize = 60;
const DIFFERENCE_BYTES: usize = 60;
/// How far before the difference its words may start.
const LEAD_BYTES: usize = 24;
/// How much of a value is compared with its like.
const COMPARED_BYTES: usize = 8000;
const KEY_BYTES: usize = 40;
/// Objects within objects are opened this deep.
const MOST_DEPTH: usize = 2;

/// The values that have been seen, by their tool and key.
#[derive(Default)]
pub(super) struct Likes(BTreeMap<(String, String), BTreeSet<String>>);

/// A key and its clean value.
pub(super) struct Field {
    pub key: String,
    pub value: String,
    is_text: bool,
}

/// The fields of a call's JSON, in their order. Anything else is one field without a key.
pub(super) fn fields(json: &str) -> Vec<Field> {
    // Only beside its key does a value show that it is a secret.
    let json = clean(json);
    let mut fields = Vec::new();
    if !open(&json, "", 0, &mut fields) {
        fields.push(Field::text("", &json));
    }
    fields
}

fn open(json: &str, path: &str, depth: usize, fields: &mut Vec<Field>) -> bool {
    let Ok(object) = serde_json::from_str::<BTreeMap<String, &RawValue>>(json) else {
        return false;
    };
    let mut object: Vec<_> = object.into_iter().collect();
    // The values are slices of the text, so their addresses are in its order.
    object.sort_by_key(|(_, raw)| raw.get().as_ptr());
    for (key, raw) in object {
        let (key, raw) = (format!("{path}{key}"), raw.get());
        let is_long_object = raw.len() > SHORT_BYTES && raw.starts_with('{') && depth < MOST_DEPTH;
        if is_long_object && open(raw, &format!("{key}."), depth + 1, fields) {
            continue;
        }
        fields.push(match serde_json::from_str::<String>(raw) {
            Ok(text) => Field::text(&key, &text),
            // In a call a null may mean something, though a long value may have many.
            Err(_) if raw.len() <= SHORT_BYTES && raw.contains("null") => Field {
                is_text: false,
                ..Field::text(&key, raw)
            },
            Err(_) => Field {
                is_text: false,
                ..Field::text(&key, &readable(raw))
            },
        });
    }
    true
}

impl Field {
    pub fn text(key: &str, text: &str) -> Self {
        Self {
            key: line(key, KEY_BYTES),
            value: clean(text),
            is_text: true,
        }
    }
}

impl Likes {
    pub fn note(&mut self, tool: &str, key: &str, value: &str) {
        let known = self.0.entry((tool.into(), key.into())).or_default();
        known.insert(squeezed(value));
    }

    /// A clean value on one line: whole up to `whole` bytes, or else its start and where it first differs from the
    /// value that is most like it. With no like, its end tells most.
    pub fn tell(&self, tool: &str, key: &str, value: &str, whole: usize) -> String {
        let text = squeezed(value);
        if text.len() <= whole {
            return line(&text, whole);
        }
        let known = self.0.get(&(tool.into(), key.into()));
        let neighbours = known.into_iter().flat_map(|known| {
            let before = known.range::<String, _>(..&text).next_back();
            before.into_iter().chain(
                known
                    .range::<String, _>((Excluded(&text), Unbounded))
                    .next(),
            )
        });
        let shared = |other: &String| {
            text.bytes()
                .zip(other.bytes())
                .take_while(|(a, b)| a == b)
                .count()
        };
        let start = (whole - DIFFERENCE_BYTES).max(START_BYTES);
        let last = text.len() - DIFFERENCE_BYTES;
        let from = match neighbours
            .map(shared)
            .max()
            .filter(|at| at + LEAD_BYTES >= start)
        {
            Some(at) => at.saturating_sub(LEAD_BYTES).clamp(start.min(last), last),
            None => last,
        };
        let (head, _) = text.split_at(text.floor_char_boundary(start));
        let (skipped, rest) = text.split_at(text.floor_char_boundary(from).max(head.len()));
        if skipped.len() == head.len() {
            return line(&text, start + DIFFERENCE_BYTES);
        }
        // Half a word or half a number would be a false one.
        let head = head
            .rsplit_once(' ')
            .filter(|(words, _)| words.len() > start / 2)
            .map_or(head, |it| it.0);
        let rest = rest
            .split_once(' ')
            .filter(|(cut, _)| cut.len() < LEAD_BYTES)
            .map_or(rest, |it| it.1);
        format!(
            "{} … {}",
            line(head, start),
            line(rest, DIFFERENCE_BYTES + LEAD_BYTES)
        )
    }

    /// The fields as `key=value`, in about `bytes`. Those in which the tool's calls differ come first, then the shortest.
    pub fn spell(&self, tool: &str, fields: &[Field], bytes: usize) -> String {
        let spell = |Field {
                         key,
                         value,
                         is_text,
                     }: &Field| {
            let value = self.tell(tool, key, value, SHORT_BYTES);
            match key.as_str() {
                "" => value,
                _ if *is_text && (value.is_empty() || value.contains(' ')) => {
                    format!("{key}=\"{value}\"")
                }
                _ => format!("{key}={value}"),
            }
        };
        let spelled: Vec<_> = fields.iter().map(spell).collect();
        let is_constant = |Field { key, .. }: &Field| {
            self.0
                .get(&(tool.into(), key.clone()))
                .is_none_or(|it| it.len() < 2)
        };
        let ranks = fields
            .iter()
            .zip(&spelled)
            .map(|(field, text)| (is_constant(field), text.len()));
        let mut ranked: Vec<_> = ranks.zip(0..).collect();
        ranked.sort_unstable();
        let (mut kept, mut used) = (BTreeSet::<usize>::new(), 0);
        for ((_, length), index) in ranked {
            if used + length <= bytes || kept.is_empty() {
                kept.insert(index);
                used += length + 1;
            }
        }
        let mut shown: Vec<_> = kept
            .iter()
            .filter_map(|index| spelled.get(*index))
            .map(String::as_str)
            .collect();
        shown.extend((kept.len() < spelled.len()).then_some("…"));
        shown.join(" ")
    }
}

/// Both ends of a very long value, with single spaces.
fn squeezed(value: &str) -> String {
    let (start, rest) = value.split_at(value.floor_char_boundary(COMPARED_BYTES));
    let (skipped, end) =
        rest.split_at(rest.ceil_char_boundary(rest.len().saturating_sub(SHORT_BYTES)));
    let text = [start, if skipped.is_empty() { "" } else { " … " }, end].concat();
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
