//! Which old replies are worth parsing. A long session edits the same few files thousands of times.

use std::collections::BTreeSet;

use super::call::{Deed, NEW_TEXT, PATH, relative};
use super::outcome::Outcome;
use super::timeline::Step;
use crate::model::Seq;
use crate::session::{Argument, History};

const OTHER_KEYS: [&str; 4] = ["objective", "plan", "todos", "questions"];

/// What newer calls have settled.
pub(super) struct Sieve {
    changed: BTreeSet<String>,
    /// The keys of arguments of which only the newest counts.
    superseded: BTreeSet<&'static str>,
}

impl Sieve {
    pub fn new() -> Self {
        Self {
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
    pub fn passes(&self, reply: Seq, history: History) -> bool {
        let cwd = history.session.cwd.as_deref();
        let (mut writes, mut names_new_file) = (false, false);
        history.any_argument(reply, &mut |Argument { key, value }| {
            if PATH.contains(&key) {
                names_new_file |=
                    !value.is_some_and(|path| self.changed.contains(relative(path, cwd)));
            }
            writes |= NEW_TEXT.contains(&key);
            writes && names_new_file || OTHER_KEYS.contains(&key) && !self.superseded.contains(key)
        })
    }
}
