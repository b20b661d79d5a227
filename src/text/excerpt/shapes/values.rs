//! What one column of a table or one field of many records holds, and which of its values stand out.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::text::excerpt::item::{clipped, fading};

/// A field with more different values than this holds names or measures, not categories.
const MOST_CATEGORIES: usize = 40;
/// A value or a type is rare if at most one in this many has it.
const RARE: usize = 50;
/// A number stands out from this many standard deviations on.
const FAR: f64 = 4.0;

/// A value that stands out.
pub(super) struct Outlier {
    /// A byte of its row or record.
    pub at: usize,
    pub why: String,
    pub worth: f32,
}

/// Values that have something in common.
#[derive(Clone)]
struct Tally {
    count: usize,
    first: usize,
    last: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Type {
    Number,
    Text,
    Empty,
}

#[derive(Clone)]
struct Extreme {
    value: f64,
    at: usize,
}

#[derive(Default)]
pub(super) struct Values {
    types: BTreeMap<Type, Tally>,
    categories: BTreeMap<Vec<u8>, Tally>,
    least: Option<Extreme>,
    most: Option<Extreme>,
    sum: f64,
    sum_of_squares: f64,
}

impl Tally {
    fn one(at: usize) -> Self {
        Self {
            count: 1,
            first: at,
            last: at,
        }
    }

    fn absorb(&mut self, other: &Self) {
        self.count += other.count;
        self.first = self.first.min(other.first);
        self.last = self.last.max(other.last);
    }
}

fn tally<Key: Ord>(tallies: &mut BTreeMap<Key, Tally>, key: Key, more: Tally) {
    tallies
        .entry(key)
        .and_modify(|it| it.absorb(&more))
        .or_insert(more);
}

impl Values {
    pub fn add(&mut self, value: &[u8], at: usize) {
        /// Longer values are told apart by their start.
        const CATEGORY_BYTES: usize = 60;
        let number = number(value);
        let kind = match value {
            _ if number.is_some() => Type::Number,
            b"" | b"\"\"" | b"null" | b"NULL" | b"None" | b"NA" | b"NaN" => Type::Empty,
            _ => Type::Text,
        };
        tally(&mut self.types, kind, Tally::one(at));
        if let Some(value) = number {
            self.sum += value;
            self.sum_of_squares += value * value;
            self.widen(Extreme { value, at });
        }
        if self.has_categories() {
            let start = value.get(..=CATEGORY_BYTES).unwrap_or(value);
            match self.categories.get_mut(start) {
                Some(seen) => seen.absorb(&Tally::one(at)),
                None => tally(&mut self.categories, start.to_vec(), Tally::one(at)),
            }
        }
    }

    pub fn absorb(&mut self, other: Self) {
        for (kind, more) in other.types {
            tally(&mut self.types, kind, more);
        }
        for (value, more) in other.categories {
            tally(&mut self.categories, value, more);
        }
        self.sum += other.sum;
        self.sum_of_squares += other.sum_of_squares;
        for extreme in [other.least, other.most].into_iter().flatten() {
            self.widen(extreme);
        }
    }

    pub fn count(&self) -> usize {
        self.types.values().map(|tally| tally.count).sum()
    }

    pub fn is_blank(&self) -> bool {
        self.count_of(Type::Empty) == self.count()
    }

    fn count_of(&self, kind: Type) -> usize {
        self.types.get(&kind).map_or(0, |tally| tally.count)
    }

    fn has_categories(&self) -> bool {
        self.categories.len() <= MOST_CATEGORIES
    }

    /// Whether a few values make up the field.
    fn is_categorical(&self) -> bool {
        self.has_categories() && self.categories.len() * 2 <= self.count()
    }

    fn widen(&mut self, number: Extreme) {
        if self.least.as_ref().is_none_or(|it| number.value < it.value) {
            self.least = Some(number.clone());
        }
        if self.most.as_ref().is_none_or(|it| number.value > it.value) {
            self.most = Some(number);
        }
    }

    /// The range of the numbers, or the most frequent values.
    pub fn describe(&self) -> String {
        const SHOWN: usize = 4;
        let is_numeric = self.count_of(Type::Number) > self.count_of(Type::Text);
        if self.is_categorical() && (!is_numeric || self.categories.len() <= SHOWN) {
            let mut values: Vec<_> = self.categories.iter().collect();
            values.sort_by_key(|(_, tally)| Reverse(tally.count));
            let shown = values.iter().take(SHOWN);
            let shown = shown.map(|(value, tally)| format!("{} ×{}", named(value), tally.count));
            let more = (values.len() > SHOWN).then(|| format!("{} others", values.len() - SHOWN));
            return shown.chain(more).collect::<Vec<_>>().join(", ");
        }
        // Past this, a float no longer holds the digits that were written.
        let is_exact =
            |it: &&Extreme| it.value.abs() < 1e15 && (it.value == 0.0 || it.value.abs() > 1e-9);
        let kind = match [&self.least, &self.most].map(|it| it.as_ref().filter(is_exact)) {
            [Some(least), Some(most)] if is_numeric => format!("{} to {}", least.value, most.value),
            _ if is_numeric => "numbers".into(),
            _ => "text".into(),
        };
        match self.count_of(Type::Empty) {
            0 => kind,
            empty => format!("{kind}, {empty} empty"),
        }
    }

    pub fn outliers(&self, name: &str) -> Vec<Outlier> {
        let mut found = Vec::new();
        let mut add = |tally: &Tally, what: String| {
            let why = format!("{name} is {what} in {} of {}", tally.count, self.count());
            let worth = fading(8.0, tally.count.ilog2() as usize, 4);
            for (at, worth) in [(tally.first, worth), (tally.last, worth / 2.0)] {
                found.push(Outlier {
                    at,
                    why: why.clone(),
                    worth,
                });
            }
        };
        let is_rare = |tally: &Tally| tally.count * RARE <= self.count();
        let rare: Vec<_> = self
            .categories
            .iter()
            .filter(|(_, it)| is_rare(it))
            .collect();
        let rare_count: usize = rare.iter().map(|(_, tally)| tally.count).sum();
        // Where many values are rare, none is special.
        if self.has_categories() && rare_count * 10 <= self.count() {
            rare.into_iter()
                .for_each(|(value, tally)| add(tally, named(value)));
        }
        for (kind, tally) in self.types.iter().filter(|(_, tally)| is_rare(tally)) {
            let what = match kind {
                Type::Number => "a number",
                Type::Text => "text",
                Type::Empty => "empty",
            };
            add(tally, what.into());
        }
        let numbers = self.count_of(Type::Number) as f64;
        let mean = self.sum / numbers;
        let deviation = (self.sum_of_squares / numbers - mean * mean).sqrt();
        for (extreme, word) in [(&self.least, "least"), (&self.most, "greatest")] {
            let is_far =
                |it: &&Extreme| deviation > 0.0 && (it.value - mean).abs() > FAR * deviation;
            found.extend(extreme.iter().filter(is_far).map(|extreme| Outlier {
                at: extreme.at,
                why: format!("the {word} {name}"),
                worth: 7.0,
            }));
        }
        // One odd field must leave room for the next.
        found.sort_by(|one, other| other.worth.total_cmp(&one.worth));
        for (turn, outlier) in found.iter_mut().enumerate() {
            outlier.worth = fading(outlier.worth, turn, 4);
        }
        found
    }
}

pub(super) fn number(value: &[u8]) -> Option<f64> {
    value
        .last()
        .filter(|last| last.is_ascii_digit() && value.len() < 40)?;
    str::from_utf8(value).ok()?.parse().ok()
}

fn named(value: &[u8]) -> String {
    if value.is_empty() {
        "empty".into()
    } else {
        clipped(value, 40)
    }
}
