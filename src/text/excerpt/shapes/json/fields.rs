//! The structure of a JSON text: what is found at each path, over all records.

use std::collections::VecDeque;

use super::super::values::{Outlier, Values};
use crate::text::excerpt::item::{clipped, fading};

/// An object with more keys than this is a map: its keys are data, and its values are alike.
const MOST_KEYS: usize = 150;
/// So is one with this many keys whose values are all objects.
const MOST_KEYS_OF_OBJECTS: usize = 12;

/// All values at one path.
#[derive(Default)]
pub(super) struct Field<'a> {
    count: usize,
    first: usize,
    pub scalars: Values,
    objects: usize,
    /// The least and the most members of its arrays or maps.
    sizes: Option<(usize, usize)>,
    keys: Vec<(&'a [u8], Field<'a>)>,
    /// The members of its arrays or maps.
    members: Option<Box<Field<'a>>>,
    is_map: bool,
}

impl<'a> Field<'a> {
    pub fn found(&mut self, at: usize) {
        self.first = if self.count == 0 { at } else { self.first };
        self.count += 1;
    }

    /// The field of a member: the `nth` of its object, or one of an array if it has no `key`.
    pub fn member(&mut self, key: Option<&'a [u8]>, nth: usize) -> &mut Self {
        if self.keys.len() > MOST_KEYS {
            self.become_map();
        }
        let Some(key) = key.filter(|_| !self.is_map) else {
            return self.members.get_or_insert_default();
        };
        // Records mostly have their keys in one order.
        let usual = self
            .keys
            .get(nth)
            .filter(|(name, _)| *name == key)
            .map(|_| nth);
        let known = usual.or_else(|| self.keys.iter().position(|(name, _)| *name == key));
        let index = known.unwrap_or_else(|| {
            self.keys.push((key, Self::default()));
            self.keys.len() - 1
        });
        match self.keys.get_mut(index) {
            Some((_, field)) => field,
            None => self.members.get_or_insert_default(),
        }
    }

    /// Notes the end of an array or an object of `size` members.
    pub fn closed(&mut self, is_object: bool, size: usize) {
        self.objects += usize::from(is_object);
        let holds_objects = || {
            self.keys
                .iter()
                .all(|(_, field)| field.objects == field.count)
        };
        if self.keys.len() >= MOST_KEYS_OF_OBJECTS && holds_objects() {
            self.become_map();
        }
        self.widen(Some((size, size)));
    }

    fn widen(&mut self, sizes: Option<(usize, usize)>) {
        let both = self.sizes.into_iter().chain(sizes);
        self.sizes = both.reduce(|one, other| (one.0.min(other.0), one.1.max(other.1)));
    }

    fn become_map(&mut self) {
        self.is_map = true;
        for (_, field) in std::mem::take(&mut self.keys) {
            self.members.get_or_insert_default().absorb(field);
        }
    }

    fn absorb(&mut self, other: Self) {
        self.first = if self.count == 0 {
            other.first
        } else {
            self.first
        };
        self.count += other.count;
        self.objects += other.objects;
        self.scalars.absorb(other.scalars);
        self.widen(other.sizes);
        if other.is_map {
            self.become_map();
        }
        for (nth, (key, field)) in other.keys.into_iter().enumerate() {
            self.member(Some(key), nth).absorb(field);
        }
        if let Some(members) = other.members {
            self.member(None, 0).absorb(*members);
        }
    }

    /// Each field with its path, the outer ones first.
    fn paths(&self) -> Vec<(String, &Self)> {
        /// More could not be described in any room.
        const MOST_PATHS: usize = 5000;
        let (mut found, mut queue) = (Vec::new(), VecDeque::from([("$".to_owned(), self)]));
        while let Some((path, field)) = queue.pop_front().filter(|_| found.len() < MOST_PATHS) {
            let members = if field.is_map { ".*" } else { "[]" };
            queue.extend(
                field
                    .members
                    .as_deref()
                    .map(|it| (format!("{path}{members}"), it)),
            );
            queue.extend(
                field
                    .keys
                    .iter()
                    .map(|(key, it)| (format!("{path}.{}", name(key)), it)),
            );
            found.push((path, field));
        }
        found
    }

    /// A line for each kind of object, with an entry for each of its keys. An entry starts with what parts it from the last.
    pub fn structure(&self) -> Vec<String> {
        let mut entries = Vec::new();
        for (path, field) in self.paths() {
            if path.ends_with(['$', ']', '*']) && field.keys.is_empty() {
                entries.push(format!("\n{path}: {}", field.describe()));
            }
            for (nth, (key, member)) in field.keys.iter().enumerate() {
                let start = match (nth, field.objects) {
                    (0, 1) => format!("\n{path}: "),
                    (0, objects) => format!("\n{path} ×{objects}: "),
                    _ => "; ".into(),
                };
                let is_optional = member.count < field.objects;
                let presence = is_optional.then(|| format!(" (in {})", member.count));
                let entry = format!(
                    "{start}{}{} {}",
                    name(key),
                    presence.unwrap_or_default(),
                    member.describe()
                );
                entries.push(entry.trim_end().to_owned());
            }
        }
        entries
    }

    fn describe(&self) -> String {
        let sizes = match self.sizes {
            Some((least, most)) if least < most => format!("{least} to {most}"),
            Some((size, _)) => size.to_string(),
            None if self.count == 1 => return String::new(),
            None => return self.scalars.describe(),
        };
        match self.objects {
            0 => format!("[{sizes} items]"),
            _ if self.is_map => format!("{{{sizes} keys}}"),
            _ => "{}".into(),
        }
    }

    /// The values that stand out, and the keys that few records have.
    pub fn outliers(&self) -> Vec<Outlier> {
        const RARE: usize = 50;
        let mut found = Vec::new();
        for (path, field) in self.paths() {
            found.extend(
                field
                    .scalars
                    .outliers(path.rsplit('.').next().unwrap_or(&path)),
            );
            let rare = field
                .keys
                .iter()
                .filter(|(_, it)| it.count * RARE <= field.objects);
            found.extend(rare.enumerate().map(|(turn, (key, member))| Outlier {
                at: member.first,
                why: format!("{} is in {} of {}", name(key), member.count, field.objects),
                worth: fading(8.0, turn, 2),
            }));
        }
        found
    }
}

fn name(key: &[u8]) -> String {
    clipped(key, 60).trim_matches(['"', '\'']).to_owned()
}
