//! Which old replies are worth parsing. A long session edits the same few files thousands of times.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::call::{Deed, NEW_TEXT, PATH, relative};
use super::outcome::Outcome;
use super::timeline::Step;
use crate::text::pattern;

/// Arguments are JSON inside a string, so the quote after one of their keys is escaped once.
static KEYS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&format!(r#"(?:{}|{}|objective|plan|todos|questions)\\""#, PATH.join("|"), NEW_TEXT.join("|")))
});

/// What newer calls have settled.
#[derive(Default)]
pub(super) struct Sieve {
    changed: BTreeSet<String>,
    /// The keys of arguments of which only the newest counts.
    superseded: BTreeSet<&'static str>,
}

impl Sieve {
    pub fn note(&mut self, step: &Step) {
        match (&step.deed, step.outcome) {
            (Deed::Change(path), Outcome::Passed) if !step.is_kept => self.changed.insert(path.clone()),
            (Deed::Goal(_), Outcome::Passed) => self.superseded.insert("objective"),
            (Deed::Todos(_), Outcome::Passed) => self.superseded.insert("todos"),
            (Deed::Plan(_), _) => self.superseded.insert("plan"),
            _ => false,
        };
    }

    /// Whether an older reply may change another file, or hold a question or the newest goal, plan or list.
    pub fn passes(&self, event: &[u8], cwd: Option<&str>) -> bool {
        let (mut writes, mut names_new_file) = (false, false);
        for found in KEYS.find_iter(event) {
            let key = str::from_utf8(found.as_bytes()).unwrap_or_default().trim_end_matches(['\\', '"']);
            if PATH.contains(&key) {
                let path = event.get(found.end()..).and_then(plain_value);
                names_new_file |= !path.is_some_and(|path| self.changed.contains(relative(path, cwd)));
            } else if NEW_TEXT.contains(&key) {
                writes = true;
            } else if !self.superseded.contains(key) {
                return true;
            }
        }
        writes && names_new_file
    }
}

/// The string after a key, unless it has escapes of its own.
fn plain_value(rest: &[u8]) -> Option<&str> {
    let rest = rest.strip_prefix(b":")?.trim_ascii_start().strip_prefix(b"\\\"")?;
    let (value, after) = rest.split_at_checked(memchr::memchr(b'\\', rest)?)?;
    str::from_utf8(value).ok().filter(|_| after.starts_with(b"\\\""))
}
