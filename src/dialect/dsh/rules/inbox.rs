//! The inbox: two lists of messages that wait, which the host rebuilds from their splices each time it loads a log.

use std::collections::BTreeMap;

use super::fault::{Fault, Found};
use crate::dialect::dsh::facts::Splice;
use crate::model::Seq;
use crate::session::Id;

#[derive(Default)]
pub(super) struct Inbox {
    next_turn: Vec<Id>,
    next_step: Vec<Id>,
    /// The faults of messages that reached the surface while they waited. Each stands unless its message leaves later.
    delivered: BTreeMap<Id, Found>,
}

impl Inbox {
    /// Applies a splice, as it would be once mended.
    pub fn splice(&mut self, said: Splice, inserted: &[Id]) -> Option<Fault> {
        let list = self.list(said.is_next_turn);
        let start = said.start.min(list.len());
        let removed = said.removed.min(list.len() - start);
        let gone: Vec<_> = list.drain(start..start + removed).collect();
        for id in gone {
            self.delivered.remove(&id);
        }
        let twice = inserted
            .iter()
            .find_map(|id| Some((*id, self.claim_of(*id)?)));
        self.list(said.is_next_turn)
            .splice(start..start, inserted.iter().copied());

        let due = Splice {
            start,
            removed,
            ..said
        };
        let Some((id, mut claim)) = twice else {
            return (due != said).then_some(Fault::WrongSplice(due));
        };
        // The claim goes before this event, where the list still has what the event removes.
        let is_behind = claim.is_next_turn == said.is_next_turn && claim.start >= start;
        let (now, before) = if is_behind {
            (inserted.len(), removed)
        } else {
            (0, 0)
        };
        self.list(claim.is_next_turn).remove(claim.start + now);
        self.delivered.remove(&id);
        claim.start += before;
        Some(Fault::StillQueued {
            claim,
            is_delivered: false,
        })
    }

    /// Takes note of a message that is appended to the surface.
    pub fn deliver(&mut self, id: Id, row: usize, seq: Seq) {
        if let Some(mut claim) = self.claim_of(id) {
            // Those before it that were delivered too will have been taken out by then.
            let list = if claim.is_next_turn {
                &self.next_turn
            } else {
                &self.next_step
            };
            let before = list.iter().take(claim.start);
            claim.start = before.filter(|id| !self.delivered.contains_key(id)).count();
            let fault = Fault::StillQueued {
                claim,
                is_delivered: true,
            };
            self.delivered.insert(id, Found::new(row, seq, fault));
        }
    }

    pub fn finish(self) -> impl Iterator<Item = Found> {
        self.delivered.into_values()
    }

    fn list(&mut self, is_next_turn: bool) -> &mut Vec<Id> {
        if is_next_turn {
            &mut self.next_turn
        } else {
            &mut self.next_step
        }
    }

    /// The splice that takes a message out, if it waits.
    fn claim_of(&self, id: Id) -> Option<Splice> {
        let lists = [(true, &self.next_turn), (false, &self.next_step)];
        lists.into_iter().find_map(|(is_next_turn, list)| {
            let start = list.iter().position(|waiting| *waiting == id)?;
            Some(Splice {
                is_next_turn,
                start,
                removed: 1,
            })
        })
    }
}
