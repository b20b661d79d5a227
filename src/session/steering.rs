//! What the user's directives add up to: the kept messages, and the notes that stand.

use std::collections::{BTreeMap, BTreeSet};

use super::node::{Id, Node};
use crate::model::{Directive, Seq};

#[derive(Default)]
pub(crate) struct Steering {
    kept: BTreeSet<Id>,
    /// The kept messages that another writer has replaced, by the node that stands for them. That node is kept
    /// in their place.
    held: BTreeMap<Seq, Vec<(Seq, Id)>>,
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
                self.held.retain(|_, held| {
                    held.retain(|(_, held)| *held != Id::of(id));
                    !held.is_empty()
                });
            }
            Directive::Note(_) => self.notes.push(Some(seq)),
            Directive::Unnote(number) => {
                if let Some(note) = number.checked_sub(1).and_then(|at| self.notes.get_mut(at)) {
                    *note = None;
                }
            }
        }
    }

    /// Notes that `replacement` has taken the place of the `shadowed` nodes.
    pub(super) fn replace<'a>(
        &mut self,
        replacement: &Node,
        shadowed: impl Iterator<Item = &'a Node>,
    ) {
        if self.kept.is_empty() {
            return;
        }
        let mut held = Vec::new();
        for node in shadowed {
            held.extend(self.held.remove(&node.seq).into_iter().flatten());
            // A shortened result has its original's id, and so is kept itself.
            if self.kept.contains(&node.id) && node.id != replacement.id {
                held.push((node.seq, node.id));
            }
        }
        if !held.is_empty() {
            self.held.insert(replacement.seq, held);
        }
    }

    /// Whether no fold may take the node.
    pub fn keeps(&self, node: &Node) -> bool {
        self.has_chosen(node) || self.held.contains_key(&node.seq)
    }

    /// Whether the user has asked to keep this very message.
    pub fn has_chosen(&self, node: &Node) -> bool {
        self.kept.contains(&node.id)
    }

    /// The kept messages that a node has replaced.
    pub fn held_by(&self, node: &Node) -> impl Iterator<Item = Seq> {
        let held = self.held.get(&node.seq).into_iter().flatten();
        held.map(|(seq, _)| *seq)
    }

    /// The number and the event of each note that stands, oldest first.
    pub fn notes(&self) -> impl Iterator<Item = (usize, Seq)> {
        let numbered = (1..).zip(&self.notes);
        numbered.filter_map(|(number, seq)| Some((number, (*seq)?)))
    }
}
