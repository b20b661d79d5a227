//! What the user's directives add up to: the kept messages, and the notes that stand.

use std::collections::BTreeSet;

use super::node::{Id, Node};
use crate::model::{Directive, Seq};

#[derive(Default)]
pub(crate) struct Steering {
    kept: BTreeSet<Id>,
    /// The event of each note ever written, until it is taken back.
    notes: Vec<Option<Seq>>,
}

impl Steering {
    pub(super) fn apply(&mut self, seq: Seq, directive: &Directive) {
        match directive {
            Directive::Keep(id) => {
                self.kept.insert(Id::of(id));
            }
            Directive::Unkeep(id) => {
                self.kept.remove(&Id::of(id));
            }
            Directive::Note(_) => self.notes.push(Some(seq)),
            Directive::Unnote(number) => {
                if let Some(note) = number.checked_sub(1).and_then(|at| self.notes.get_mut(at)) {
                    *note = None;
                }
            }
        }
    }

    pub fn keeps(&self, node: &Node) -> bool {
        self.kept.contains(&node.id)
    }

    /// The number and the event of each note that stands, oldest first.
    pub fn notes(&self) -> impl Iterator<Item = (usize, Seq)> {
        let numbered = (1..).zip(&self.notes);
        numbered.filter_map(|(number, seq)| Some((number, (*seq)?)))
    }
}
