//! A small language for what a value must be, and the least change that makes it so.

use crate::dialect::dsh::tree::Json;

/// The keys of an object. A key that ends in `?` is optional.
pub(super) type Fields = &'static [(&'static str, Want)];

#[derive(Clone, Copy)]
pub(super) enum Want {
    /// Anything, or what another rule looks after.
    Any,
    Text,
    /// A text that is not empty.
    Name,
    /// One of these words.
    OneOf(&'static [&'static str]),
    /// Exactly this JSON.
    Is(&'static str),
    Flag,
    Number,
    Integer,
    Count,
    Positive,
    /// An item that cannot be mended is dropped.
    List(&'static Want),
    /// An optional key that cannot be mended is dropped. So is an unknown one, in a closed format.
    Record(Fields),
    /// The same, but any format allows unknown keys.
    Loose(Fields),
    /// An object whose fields depend on the word under one key. `*` stands for any other word.
    Tagged(&'static str, &'static [(&'static str, Fields)]),
    /// A value that is missing or cannot be mended becomes this JSON.
    Or(&'static Want, &'static str),
    /// What a closed format wants, and what an open one does.
    ByFormat(&'static Want, &'static Want),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Verdict {
    Valid,
    Mended,
    Invalid,
}

/// Holds values to what is wanted of them.
pub(super) struct Conformer {
    /// The format admits no key that it does not know.
    is_closed: bool,
    /// The first key that was at fault.
    pub culprit: Option<String>,
}

impl Conformer {
    pub fn new(is_closed: bool) -> Self {
        Self {
            is_closed,
            culprit: None,
        }
    }

    pub fn conform(&mut self, value: &mut Json, want: Want) -> Verdict {
        let is_valid = match want {
            Want::Any => value.is_present(),
            Want::Text => value.is_string(),
            Want::Name => value.is_name(),
            Want::OneOf(words) => words.contains(&&*value.text()),
            Want::Is(json) => value.raw() == json,
            Want::Flag => matches!(value.raw(), "true" | "false"),
            Want::Number => value.read::<f64>().is_some(),
            Want::Integer => value.raw().parse::<i64>().is_ok(),
            Want::Count => value.count().is_some(),
            Want::Positive => value.count().is_some_and(|count| count > 0),
            Want::ByFormat(closed, open) => {
                return self.conform(value, *if self.is_closed { closed } else { open });
            }
            Want::Or(want, default) => {
                let verdict = self.conform(value, *want);
                if verdict == Verdict::Invalid {
                    *value = Json::Leaf(default.into());
                }
                return verdict.min(Verdict::Mended);
            }
            Want::List(item) => return within(value, |list| self.list(list, *item)),
            Want::Record(fields) => {
                return within(value, |object| self.record(object, fields, None));
            }
            Want::Loose(fields) => return within(value, |object| self.fields(object, fields)),
            Want::Tagged(tag, variants) => {
                return within(value, |object| self.tagged(object, tag, variants));
            }
        };
        if is_valid {
            Verdict::Valid
        } else {
            Verdict::Invalid
        }
    }

    fn list(&mut self, list: &mut Json, want: Want) -> Verdict {
        let Json::Array(items) = list else {
            return Verdict::Invalid;
        };
        let mut worst = Verdict::Valid;
        items.retain_mut(|item| {
            let verdict = self.conform(item, want);
            worst = worst.max(verdict);
            verdict != Verdict::Invalid
        });
        worst.min(Verdict::Mended)
    }

    fn tagged(&mut self, object: &mut Json, tag: &str, variants: &[(&str, Fields)]) -> Verdict {
        let word = object.get(tag).text();
        let is_named = |name: &str| name == word || name == "*" && !word.is_empty();
        match variants.iter().find(|(name, _)| is_named(name)) {
            Some(("*", fields)) => self.fields(object, fields),
            Some((_, fields)) => self.record(object, fields, Some(tag)),
            None => {
                self.blame(tag);
                Verdict::Invalid
            }
        }
    }

    fn record(&mut self, object: &mut Json, fields: Fields, tag: Option<&str>) -> Verdict {
        let verdict = self.fields(object, fields);
        let is_known = |name: &str| {
            let mut keys = fields.iter().map(|(key, _)| key.trim_end_matches('?'));
            !self.is_closed || Some(name) == tag || keys.any(|key| key == name)
        };
        let Some((unknown, _)) = object.entries().iter().find(|(name, _)| !is_known(name)) else {
            return verdict;
        };
        let unknown = unknown.clone();
        object.retain(is_known);
        self.blame(&unknown);
        verdict.max(Verdict::Mended)
    }

    fn fields(&mut self, object: &mut Json, fields: Fields) -> Verdict {
        if !object.is_object() {
            return Verdict::Invalid;
        }
        let each = fields
            .iter()
            .map(|(key, want)| self.field(object, key, *want));
        each.max().unwrap_or(Verdict::Valid)
    }

    fn field(&mut self, object: &mut Json, key: &str, want: Want) -> Verdict {
        let (key, is_optional) = key
            .strip_suffix('?')
            .map_or((key, false), |key| (key, true));
        let verdict = match object.get_mut(key) {
            Some(value) => self.conform(value, want),
            None if is_optional => Verdict::Valid,
            None => {
                let mut supplied = Json::ABSENT;
                let verdict = self.conform(&mut supplied, want);
                if verdict == Verdict::Mended {
                    object.put(key, supplied);
                }
                verdict
            }
        };
        if verdict != Verdict::Valid {
            self.blame(key);
        }
        if verdict == Verdict::Invalid && is_optional {
            object.remove(key);
            return Verdict::Mended;
        }
        verdict
    }

    fn blame(&mut self, key: &str) {
        self.culprit.get_or_insert_with(|| key.to_owned());
    }
}

/// Looks inside an object or a list. One that was not opened stays so, unless it changes.
fn within(value: &mut Json, conform: impl FnOnce(&mut Json) -> Verdict) -> Verdict {
    let Some(mut opened) = value.opened() else {
        return conform(value);
    };
    let verdict = conform(&mut opened);
    if verdict == Verdict::Mended {
        *value = opened;
    }
    verdict
}
