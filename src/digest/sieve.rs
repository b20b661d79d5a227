//! Which old replies are worth parsing. A long session edits the same few files thousands of times.

use std::collections::BTreeSet;

use memchr::memmem::Finder;

use super::call::{Deed, NEW_TEXT, PATH, relative};
use super::outcome::Outcome;
use super::timeline::Step;

/// Arguments are JSON inside a string, so the quote after one of their keys is escaped once.
const KEY_END: &[u8] = br#"\":"#;
const LONGEST_KEY: usize = 24;
const OTHER_KEYS: [&str; 4] = ["objective", "plan", "todos", "questions"];

/// What newer calls have settled.
pub(super) struct Sieve {
    key_end: Finder<'static>,
    changed: BTreeSet<String>,
    /// The keys of arguments of which only the newest counts.
    superseded: BTreeSet<&'static str>,
}

impl Sieve {
    pub fn new() -> Self {
        Self {
            key_end: Finder::new(KEY_END),
            changed: BTreeSet::new(),
            superseded: BTreeSet::new(),
        }
    }

    pub fn note(&mut self, step: &Step) {
        match (&step.deed, step.outcome) {
            (Deed::Change(path), Outcome::Passed) if !step.is_kept => {
                self.changed.insert(path.clone())
            }
            (Deed::Goal(_), Outcome::Passed) => self.superseded.insert("objective"),
            (Deed::Todos(_), Outcome::Passed) => self.superseded.insert("todos"),
            (Deed::Plan(_), _) => self.superseded.insert("plan"),
            _ => false,
        };
    }

    /// Whether an older reply may change another file, or hold a question or the newest goal, plan or list.
    pub fn passes(&self, event: &[u8], cwd: Option<&str>) -> bool {
        let (mut writes, mut names_new_file) = (false, false);
        for end in self.key_end.find_iter(event) {
            let before = event
                .get(end.saturating_sub(LONGEST_KEY)..end)
                .unwrap_or_default();
            let key = before
                .rsplit(|byte| *byte == b'"')
                .next()
                .and_then(|key| str::from_utf8(key).ok());
            let key = key.unwrap_or_default();
            if PATH.contains(&key) {
                let path = event.get(end + KEY_END.len()..).and_then(plain_value);
                names_new_file |=
                    !path.is_some_and(|path| self.changed.contains(relative(path, cwd)));
            } else if NEW_TEXT.contains(&key) {
                writes = true;
            } else if OTHER_KEYS.contains(&key) && !self.superseded.contains(key) {
                return true;
            }
        }
        writes && names_new_file
    }
}

/// The string after a key, unless it has escapes of its own.
fn plain_value(rest: &[u8]) -> Option<&str> {
    let rest = rest.trim_ascii_start().strip_prefix(b"\\\"")?;
    let (value, after) = rest.split_at_checked(memchr::memchr(b'\\', rest)?)?;
    str::from_utf8(value)
        .ok()
        .filter(|_| after.starts_with(b"\\\""))
}
